"""What EKS fills in when a cluster or one of its parts is created, and the rules for changing them."""

import hashlib
import uuid
from dataclasses import dataclass
from typing import Any

from stacks.sandbox.aws.backend import Caller, query

Record = dict[str, Any]

VERSIONS = [f"1.{minor}" for minor in range(28, 37)]
DEFAULT_VERSION = "1.34"
LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")


@dataclass
class EksError(Exception):
    status: int
    code: str
    message: str


def invalid(message: str) -> EksError:
    return EksError(400, "InvalidParameterException", message)


async def cluster(caller: Caller, asked: Record) -> Record:
    name, vpc = asked["name"], asked["resourcesVpcConfig"]
    subnets = {f"SubnetId.{number}": subnet for number, subnet in enumerate(vpc.get("subnetIds", []), 1)}
    vpc_id = (await query(caller, "ec2:DescribeSubnets", **subnets)).findtext(".//{*}vpcId") or "vpc-00000000"
    group = await query(
        caller,
        "ec2:CreateSecurityGroup",
        GroupName=f"eks-cluster-sg-{name}",
        GroupDescription=name,
        VpcId=vpc_id,
    )
    tag = {"Tag.1.Key": f"kubernetes.io/cluster/{name}", "Tag.1.Value": "owned"}
    tag |= {"Tag.2.Key": "aws:eks:cluster-name", "Tag.2.Value": name}
    await query(caller, "ec2:CreateTags", **{"ResourceId.1": group.findtext(".//{*}groupId") or ""}, **tag)
    # Under .invalid, so that whoever follows these URLs reaches no real host.
    unique = hashlib.sha256(f"{caller.account} {caller.region} {name}".encode()).hexdigest()[:32].upper()
    return {
        "version": DEFAULT_VERSION,
        "upgradePolicy": {"supportType": "EXTENDED"},
        "deletionProtection": False,
        **asked,
        "platformVersion": "eks.1",
        "endpoint": f"https://{unique}.eks.{caller.region}.sandbox.invalid",
        "identity": {"oidc": {"issuer": f"https://oidc.eks.{caller.region}.sandbox.invalid/id/{unique}"}},
        "accessConfig": {
            "authenticationMode": asked.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
        },
        "logging": logging({}, asked.get("logging", {})),
        "kubernetesNetworkConfig": {
            "ipFamily": "ipv4",
            "serviceIpv4Cidr": "172.20.0.0/16",
            "elasticLoadBalancing": {"enabled": False},
            **asked.get("kubernetesNetworkConfig", {}),
        },
        "resourcesVpcConfig": {
            "endpointPublicAccess": True,
            "endpointPrivateAccess": False,
            **vpc,
            "publicAccessCidrs": vpc.get("publicAccessCidrs") or ["0.0.0.0/0"],
            "vpcId": vpc_id,
            "clusterSecurityGroupId": group.findtext(".//{*}groupId"),
        },
    }


def logging(current: Record, asked: Record) -> Record:
    """EKS lists every type, as enabled or not."""
    setups = [*current.get("clusterLogging", []), *asked.get("clusterLogging", [])]
    enabled = {kind: setup.get("enabled", False) for setup in setups for kind in setup.get("types", [])}
    groups = {
        state: [kind for kind in LOG_TYPES if enabled.get(kind, False) == state] for state in (True, False)
    }
    return {
        "clusterLogging": [{"types": kinds, "enabled": state} for state, kinds in groups.items() if kinds]
    }


def configure_cluster(record: Record, asked: Record) -> None:
    for key, value in asked.items():
        if key == "logging":
            record[key] = logging(record[key], value)
        else:
            record[key] = record.get(key, {}) | value if isinstance(value, dict) else value


def upgrade_cluster(record: Record, version: str) -> None:
    if _minor(version) != _minor(record["version"]) + 1:
        raise invalid(f"Unsupported Kubernetes minor version update from {record['version']} to {version}")
    record["version"] = version


async def node_group(caller: Caller, parent: Record, asked: Record) -> Record:
    without_template = {} if "launchTemplate" in asked else {"diskSize": 20, "instanceTypes": ["t3.medium"]}
    versions = await node_versions(caller, parent, asked)
    return {
        "amiType": "AL2023_x86_64_STANDARD",
        "capacityType": "ON_DEMAND",
        "scalingConfig": {"minSize": 1, "maxSize": 2, "desiredSize": 2},
        "updateConfig": {"maxUnavailable": 1},
        "resources": {
            "autoScalingGroups": [
                {"name": await _scaling_group(caller, parent["name"], asked["nodegroupName"])}
            ]
        },
        **without_template,
        **asked,
        **versions,
    }


async def _scaling_group(caller: Caller, cluster_name: str, node_group_name: str) -> str:
    """An empty one, for tags and lifecycle hooks to attach to."""
    name = f"eks-{node_group_name}-{uuid.uuid4()}"
    tags = {"Tags.member.1.Key": "eks:cluster-name", "Tags.member.1.Value": cluster_name}
    await query(caller, "autoscaling:CreateAutoScalingGroup", AutoScalingGroupName=name, **tags)
    return name


async def release(caller: Caller, record: Record) -> None:
    """Delete what EKS made for the record in other services."""
    if group := record.get("resourcesVpcConfig", {}).get("clusterSecurityGroupId"):
        await query(caller, "ec2:DeleteSecurityGroup", GroupId=group)
    for group in record.get("resources", {}).get("autoScalingGroups", []):
        await query(caller, "autoscaling:DeleteAutoScalingGroup", AutoScalingGroupName=group["name"])


async def node_versions(caller: Caller, parent: Record, asked: Record) -> Record:
    version: str = asked.get("version") or parent["version"]
    if _minor(version) > _minor(parent["version"]):
        raise invalid(f"Nodegroup version {version} is newer than the cluster's, {parent['version']}")
    versions: Record = {
        "version": version,
        "releaseVersion": asked.get("releaseVersion", f"{version}.0-20260101"),
    }
    if template := asked.get("launchTemplate"):
        by = (
            {"LaunchTemplateId.1": template["id"]}
            if "id" in template
            else {"LaunchTemplateName.1": template["name"]}
        )
        found = await query(caller, "ec2:DescribeLaunchTemplates", **by)
        if found.find(".//{*}launchTemplateId") is None:
            raise invalid("Launch template could not be found")
        default, latest = (found.findtext(f".//{{*}}{which}VersionNumber") for which in ("default", "latest"))
        number = template.get("version", "$Default")
        versions["launchTemplate"] = {
            "id": found.findtext(".//{*}launchTemplateId"),
            "name": found.findtext(".//{*}launchTemplateName"),
            "version": {"$Default": default, "$Latest": latest}.get(number, number),
        }
    return versions


def configure_node_group(record: Record, asked: Record) -> None:
    labels, taints = asked.pop("labels", {}), asked.pop("taints", {})
    kept = {
        key: value
        for key, value in record.get("labels", {}).items()
        if key not in labels.get("removeLabels", [])
    }
    added = taints.get("addOrUpdateTaints", [])
    dropped = {(taint["key"], taint["effect"]) for taint in [*added, *taints.get("removeTaints", [])]}
    record.update(
        asked,
        scalingConfig=record["scalingConfig"] | asked.get("scalingConfig", {}),
        labels=kept | labels.get("addOrUpdateLabels", {}),
        taints=[each for each in record.get("taints", []) if (each["key"], each["effect"]) not in dropped]
        + added,
    )


def addon_version(kubernetes_version: str) -> str:
    """A made-up version that moves with Kubernetes, as the real defaults do."""
    return f"v{kubernetes_version}.0-eksbuild.1"


def addon_versions(name: str, kubernetes_version: str | None) -> Record:
    versions = [
        {
            "addonVersion": addon_version(version),
            "architecture": ["amd64", "arm64"],
            "compatibilities": [{"clusterVersion": version, "defaultVersion": True}],
        }
        for version in ([kubernetes_version] if kubernetes_version else reversed(VERSIONS))
    ]
    return {"addons": [{"addonName": name, "owner": "aws", "publisher": "eks", "addonVersions": versions}]}


def access_entry(asked: Record) -> Record:
    kind = asked.get("type", "STANDARD")
    if kind == "STANDARD":
        return {"username": asked["principalArn"], "kubernetesGroups": [], "type": kind, **asked}
    return {**asked, "username": "system:node:{{EC2PrivateDNSName}}", "kubernetesGroups": ["system:nodes"]}


def _minor(version: str) -> int:
    if version not in VERSIONS:
        raise invalid(f"Unsupported Kubernetes version {version}")
    return int(version.partition(".")[2])
