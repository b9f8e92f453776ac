"""What AWS would refuse halfway through a network or a cluster. Paths start at the cluster."""

import re
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Network
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from bridge.errors import Problem
from components.aws.names import partition_of
from components.aws.settings import AwsSettings, EksSettings, NetworkSettings

Path = tuple[str | int, ...]

_PRIVATE_RANGES = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_MAX_TAGS = 50


def network_problems(
    region: str | None, network: NetworkSettings, *, must_be_new: bool = False
) -> Iterator[Problem]:
    here = ("aws", "network")
    yield from mixed_alternatives(here, network)
    if network.cidr:
        if not 16 <= IPv4Network(network.cidr).prefixlen <= 22:
            yield Problem((*here, "cidr"), "a VPC's range must be from /16 to /22, to hold its subnets.")
        zones = network.availability_zones or []
        for index, zone in enumerate(zones):
            if region and not re.fullmatch(f"{region}[a-z]", zone):
                yield Problem((*here, "availabilityZones", index), f"{zone} is not a zone of {region}.")
        if len(set(zones)) < len(zones):
            yield Problem((*here, "availabilityZones"), "a zone is listed twice.")
    elif must_be_new:
        yield Problem(here, "a new network needs `cidr`.")
    elif network.vpc_id is None or network.private_subnet_ids is None:
        yield Problem(
            here, "give `cidr` for a new VPC, or `vpcId` and `privateSubnetIds` for one that exists."
        )
    elif isinstance(network.private_subnet_ids, list) and len(network.private_subnet_ids) < 2:
        yield Problem((*here, "privateSubnetIds"), "EKS needs subnets in at least two zones.")


def eks_problems(cluster_id: str, aws: AwsSettings, eks: EksSettings) -> Iterator[Problem]:
    here = ("aws", "eks")
    yield from mixed_alternatives(here, eks)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", cluster_id):
        yield Problem(
            ("id",), f'AWS cannot name things after "{cluster_id}": use up to 100 letters, digits, - and _.'
        )
    if eks.service_cidr:
        services = IPv4Network(eks.service_cidr)
        if not 12 <= services.prefixlen <= 24 or not any(map(services.subnet_of, _PRIVATE_RANGES)):
            yield Problem((*here, "serviceCidr"), "EKS needs a private range from /12 to /24.")
    for index, cidr in enumerate(eks.public_access_cidrs):
        if any(map(IPv4Network(cidr).subnet_of, _PRIVATE_RANGES)):
            advice = "List it under `privateAccessCidrs`."
            yield Problem((*here, "publicAccessCidrs", index), f"{cidr} is a private range. {advice}")
    if eks.node_security_group_ids is not None and eks.is_new:
        yield Problem((*here, "nodeSecurityGroupIds"), "this is for a cluster that is `existing`.")
    if eks.kms_key_arn is not None and not eks.encrypt_secrets:
        yield Problem((*here, "kmsKeyArn"), "the key is not used while `encryptSecrets` is false.")
    yield from _role_problems(aws, eks)
    yield from _compute_problems(eks)
    yield from _access_problems(aws, eks)


def account_problems(aws: AwsSettings) -> Iterator[Problem]:
    if aws.account_id and aws.assume_role and (found := aws.assume_role.arn.split(":")[4]) != aws.account_id:
        message = f"the role is in account {found}, but `accountId` is {aws.account_id}."
        yield Problem(("aws", "assumeRole", "arn"), message)
    yield from tag_problems(("aws", "tags"), aws.tags)
    if aws.region:
        yield from foreign_arns(("aws",), aws, aws.region)


def tag_problems(path: Path, tags: Mapping[str, Any]) -> Iterator[Problem]:
    if len(tags) >= _MAX_TAGS:
        yield Problem(path, f"AWS allows {_MAX_TAGS} tags on a resource, and one is ours.")


def foreign_arns(path: Path, value: Any, region: str) -> Iterator[Problem]:
    """ARNs, at any depth, that belong to another partition than the region's."""
    if isinstance(value, str):
        if value.startswith("arn:aws") and value.split(":")[1] != (partition := partition_of(region)):
            yield Problem(
                path, f"{region} is in the partition {partition}, so ARNs start with arn:{partition}:."
            )
    elif isinstance(value, BaseModel):
        for name in sorted(value.model_fields_set):
            field = type(value).model_fields.get(name)
            key = (field.alias or to_camel(name)) if field else name
            yield from foreign_arns((*path, key), getattr(value, name), region)
    elif isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from foreign_arns((*path, part), item, region)


def mixed_alternatives(path: Path, settings: Any) -> Iterator[Problem]:
    given = {to_camel(name) for name in settings.model_fields_set}
    chosen = [min(group & given) for group in settings.alternatives if group & given]
    if len(chosen) > 1:
        yield Problem(path, f"`{chosen[0]}` and `{chosen[1]}` exclude each other.")


def _role_problems(aws: AwsSettings, eks: EksSettings) -> Iterator[Problem]:
    """IAM passes a service no role of another account."""
    account = aws.known_account_id or "[0-9]+"
    roles: dict[Path, object] = {
        ("nodeGroups", key): it.role_arn for key, it in eks.all_node_groups().items()
    }
    for path, arn in {(): eks.role_arn, **roles}.items():
        if isinstance(arn, str) and not re.match(rf"arn:[^:]+:iam::{account}:role/", arn):
            yield Problem(("aws", "eks", *path, "roleArn"), "this is not a role of the cluster's account.")


def _compute_problems(eks: EksSettings) -> Iterator[Problem]:
    groups = eks.all_node_groups()
    for section, entries in (("nodeGroups", groups), ("fargateProfiles", eks.fargate_profiles)):
        for key in entries:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", key):
                yield Problem(("aws", "eks", section, key), "a name has up to 63 letters, digits, - and _.")
    for key, group in groups.items():
        here = ("aws", "eks", "nodeGroups", key)
        if group.min_size > group.max_size:
            yield Problem(here, f"minSize ({group.min_size}) is above maxSize ({group.max_size}).")
        # Bottlerocket numbers its releases by itself.
        release = group.release_version if group.ami_type.startswith(("AL2", "WINDOWS")) else None
        if release and eks.version and not re.match(rf"{re.escape(eks.version)}[.-]", release):
            message = f"{release} is not a release for Kubernetes {eks.version}. Change them together."
            yield Problem((*here, "releaseVersion"), message)
        for kind in group.instance_types:
            if bool(re.match(r"[a-z]+\d+g[a-z]*\.|a1\.", kind)) != ("ARM_64" in group.ami_type):
                yield Problem(here, f"{kind} cannot run the image {group.ami_type}. Set `amiType` to match.")
    has_compute = eks.fargate_profiles or any(group.min_size for group in groups.values())
    if eks.is_new and not has_compute and "coredns" in eks.all_managed_addons():
        message = "CoreDNS would have nowhere to run. Give a node group a minSize, or add a Fargate profile."
        yield Problem(("aws", "eks", "nodeGroups"), message)


def _access_problems(aws: AwsSettings, eks: EksSettings) -> Iterator[Problem]:
    holders = {aws.assume_role.arn: "it creates the cluster"} if aws.assume_role and eks.is_new else {}
    for key, entry in eks.access_entries.items():
        here = ("aws", "eks", "accessEntries", key)
        if entry.namespaces and entry.policy is None:
            yield Problem(here, "`namespaces` limit a `policy`, and there is none.")
        if isinstance(entry.principal_arn, str):
            if reason := holders.get(entry.principal_arn):
                yield Problem(here, f"this principal has an access entry already: {reason}.")
            holders[entry.principal_arn] = f'see "{key}"'
