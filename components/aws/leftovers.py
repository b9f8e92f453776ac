"""`stacks-eks-leftovers`: what a cluster's controllers have made in AWS and not yet removed.

Teardown waits until this prints nothing. Otherwise these would outlive the cluster, and block its VPC.
With `--billed` it lists volumes and snapshots too, and with `--sweep` it clears up after a deleted cluster.
"""

from collections.abc import Iterator
from typing import Any

from components.aws.credentials import Target, parser, run
from components.aws.sweep import swept

Tags = list[dict[str, str]]

_TAG_BATCH = 20


def main() -> None:
    flags = parser("List the load balancers and Karpenter nodes that an EKS cluster holds.")
    modes = flags.add_mutually_exclusive_group()
    modes.add_argument(
        "--only", choices=["load-balancers", "nodes"], help="the load balancer controller's, or Karpenter's"
    )
    modes.add_argument("--billed", action="store_true", help="its volumes and snapshots too")
    modes.add_argument(
        "--sweep",
        action="store_true",
        help="once it is deleted: delete the network interfaces and security groups that it has left",
    )
    run(flags, _print_all)


def _print_all(target: Target, only: str | None, billed: bool, sweep: bool) -> None:
    if target.account_id:
        target.caller()  # Another account would have nothing to list, and teardown would go on.
    controllers = {"Key": "elbv2.k8s.aws/cluster", "Value": target.cluster}
    kubernetes = {"Key": f"kubernetes.io/cluster/{target.cluster}", "Value": "owned"}
    if sweep:
        lines = [*swept(target)]
    elif only == "load-balancers":
        lines = [*_load_balancers(target, [controllers])]
    elif only == "nodes":
        lines = [*_karpenter_nodes(target)]
    else:
        tags = [controllers, kubernetes]
        lines = [
            *_load_balancers(target, tags),
            *_classic_load_balancers(target, tags),
            *_karpenter_nodes(target),
            *(_storage(target) if billed else ()),
        ]
    for line in lines:
        print(line)


def _load_balancers(target: Target, tags: Tags) -> Iterator[str]:
    elb = target.client("elbv2")
    for arns in _batches(elb, "LoadBalancers[].LoadBalancerArn"):
        for found in elb.describe_tags(ResourceArns=arns)["TagDescriptions"]:
            if any(tag in tags for tag in found.get("Tags", [])):
                yield f"load balancer {found['ResourceArn']}"


def _classic_load_balancers(target: Target, tags: Tags) -> Iterator[str]:
    elb = target.client("elb")
    for names in _batches(elb, "LoadBalancerDescriptions[].LoadBalancerName"):
        for found in elb.describe_tags(LoadBalancerNames=names)["TagDescriptions"]:
            if any(tag in tags for tag in found.get("Tags", [])):
                yield f"classic load balancer {found['LoadBalancerName']}"


def _karpenter_nodes(target: Target) -> Iterator[str]:
    filters = [
        {"Name": f"tag:kubernetes.io/cluster/{target.cluster}", "Values": ["owned"]},
        {"Name": "tag-key", "Values": ["karpenter.sh/nodepool"]},
        {
            "Name": "instance-state-name",
            "Values": ["pending", "running", "shutting-down", "stopping", "stopped"],
        },
    ]
    pages = target.client("ec2").get_paginator("describe_instances").paginate(Filters=filters)
    for instance in pages.search("Reservations[].Instances[].InstanceId"):
        yield f"Karpenter node {instance}"


def _storage(target: Target) -> Iterator[str]:
    ec2 = target.client("ec2")
    filters = [{"Name": f"tag:kubernetes.io/cluster/{target.cluster}", "Values": ["owned"]}]
    for volume in ec2.get_paginator("describe_volumes").paginate(Filters=filters).search("Volumes[]"):
        # One that is attached belongs to a node or a pod of a cluster that stays.
        if volume["State"] == "available":
            tags = {each["Key"]: each["Value"] for each in volume["Tags"]}
            claim = [tags.get(f"kubernetes.io/created-for/pvc/{part}") for part in ("namespace", "name")]
            of_claim = f", for the claim {claim[0]}/{claim[1]}" if all(claim) else ""
            yield f"volume {volume['VolumeId']} ({volume['Size']} GiB{of_claim})"
    pages = ec2.get_paginator("describe_snapshots").paginate(OwnerIds=["self"], Filters=filters)
    yield from (f"snapshot {each}" for each in pages.search("Snapshots[].SnapshotId"))


def _batches(elb: Any, path: str) -> Iterator[list[str]]:
    found = list(filter(None, elb.get_paginator("describe_load_balancers").paginate().search(path)))
    return (found[start : start + _TAG_BATCH] for start in range(0, len(found), _TAG_BATCH))
