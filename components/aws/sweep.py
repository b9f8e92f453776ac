"""Delete what a deleted EKS cluster has left in its VPC, which could otherwise never be deleted.

The CNI leaks a network interface when its node ends at the wrong moment. That keeps EKS from deleting the
cluster's security group, and so both stay.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from components.aws.credentials import Target

_OWNER_TAGS = ("aws:eks:cluster-name", "elbv2.k8s.aws/cluster")


def swept(target: Target) -> Iterator[str]:
    """A line for each thing. What AWS will not delete is no failure here: the VPC may be meant to stay."""
    if target.cluster in target.client("eks").get_paginator("list_clusters").paginate().search("clusters[]"):
        yield f"a cluster named {target.cluster} exists, so nothing is swept"
        return
    ec2 = target.client("ec2")
    groups = {
        each["GroupId"]
        for tag in _OWNER_TAGS
        for each in _all(ec2, "describe_security_groups", "SecurityGroups", f"tag:{tag}", target.cluster)
    }
    for each in _all(ec2, "describe_network_interfaces", "NetworkInterfaces", "status", "available"):
        is_of_the_cni = each.get("Description", "").startswith("aws-K8S-")
        if is_of_the_cni and groups.intersection(group["GroupId"] for group in each["Groups"]):
            name = each["NetworkInterfaceId"]
            yield _deleted(ec2, name, partial(ec2.delete_network_interface, NetworkInterfaceId=name))
    for name in sorted(groups):
        yield _deleted(ec2, name, partial(ec2.delete_security_group, GroupId=name))


def _all(ec2: Any, call: str, key: str, name: str, value: str) -> list[dict[str, Any]]:
    pages = ec2.get_paginator(call).paginate(Filters=[{"Name": name, "Values": [value]}])
    return list(pages.search(f"{key}[]"))


def _deleted(ec2: Any, name: str, delete: Callable[[], object]) -> str:
    try:
        delete()
    except ec2.exceptions.ClientError as error:
        return f"could not delete {name}: {error}"
    return f"deleted {name}"
