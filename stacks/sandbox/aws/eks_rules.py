"""What EKS refuses, as its user guide and its API reference say."""

import re
from collections.abc import Sequence

from stacks.sandbox.aws.backend import Caller, query
from stacks.sandbox.aws.eks_records import EksError, Record, invalid

_AUTHENTICATION_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")
"""A cluster can only move along these."""
_ISSUE = {"code": "InternalFailure", "message": "The sandbox was told to fail this.", "resourceIds": []}
FAILED = {
    "cluster": {"status": "FAILED", "health": {"issues": [_ISSUE]}},
    "nodegroup": {"status": "CREATE_FAILED", "health": {"issues": [_ISSUE]}},
}
"""A failed creation leaves its record, and so its name stays taken."""


def principal(caller: Caller) -> str:
    """The role of a session, or else the caller."""
    return re.sub(r":sts(::\d+:)assumed-role/([^/]+)/.*", r":iam\1role/\2", caller.arn)


async def check_creation(caller: Caller, kind: str, cluster: Record, asked: Record) -> None:
    if kind == "cluster":
        if len(await _zones(caller, asked["resourcesVpcConfig"].get("subnetIds", []))) == 1:
            raise invalid("Subnets specified must be in at least two different AZs")
    elif cluster["status"] != "ACTIVE":
        raise EksError(400, "InvalidRequestException", f"Cluster '{cluster['name']}' is not in ACTIVE status")
    elif kind == "nodegroup":
        check_release(cluster, asked)
    elif kind == "accessEntry" and cluster["accessConfig"]["authenticationMode"] == "CONFIG_MAP":
        message = "The cluster's authentication mode must be API or API_AND_CONFIG_MAP for this operation."
        raise EksError(400, "InvalidRequestException", message)


async def check_configuration(caller: Caller, cluster: Record, asked: Record) -> None:
    if subnets := asked.get("resourcesVpcConfig", {}).get("subnetIds"):
        first = await _zones(caller, cluster["resourcesVpcConfig"]["subnetIds"])
        if await _zones(caller, subnets) != first:
            raise invalid(
                f"The subnets must be in the zones that the cluster was created in: {sorted(first)}"
            )
    if mode := asked.get("accessConfig", {}).get("authenticationMode"):
        now = cluster["accessConfig"]["authenticationMode"]
        if _AUTHENTICATION_MODES.index(mode) != _AUTHENTICATION_MODES.index(now) + 1:
            raise invalid(f"Unsupported authentication mode update from {now} to {mode}")


def check_encryption(cluster: Record) -> None:
    if cluster.get("encryptionConfig"):
        raise invalid("The cluster has an encryption key already, and it cannot be changed")


def check_release(cluster: Record, asked: Record) -> None:
    """Amazon Linux's releases, which end in a date, start with their Kubernetes version."""
    version = asked.get("version") or cluster["version"]
    release = asked.get("releaseVersion", "")
    if re.fullmatch(r"1\.\d+\.\d+-20\d{6}", release) and not release.startswith(f"{version}."):
        raise invalid(f"Requested release version {release} is not valid for kubernetes version {version}")


async def _zones(caller: Caller, subnets: Sequence[str]) -> set[str]:
    """Empty for made-up subnets, which a rehearsal with the ids of a real network has."""
    named = {f"SubnetId.{number}": each for number, each in enumerate(subnets, 1)}
    found = await query(caller, "ec2:DescribeSubnets", **named)
    return {each.text or "" for each in found.iterfind(".//{*}availabilityZone")} if subnets else set()
