"""Everything about one cluster's `aws:` block and addons that can be checked without credentials."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.errors import Problem
from components.aws.addon_checks import aws_addon_problems
from components.aws.addon_vars import AwsAddon, defaults_for
from components.aws.checks import Path, account_problems, eks_problems, network_problems
from components.aws.cluster_vars import eks_name, oidc_provider, role_names
from components.aws.names import partition_of
from components.aws.settings import AwsSettings, EksSettings
from components.catalog.checks import placeholder_problems
from components.catalog.definition import AddonDefinition
from components.catalog.selection import enabled_addons
from components.catalog.settings import AddonSettings
from components.catalog.templates import PlaceholderError, Scope
from components.platform import UniqueName


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    names: list[UniqueName] = field(default_factory=list)
    fields: dict[str, set[str]] = field(default_factory=dict)
    """By addon, the keys that it will have in the handoff."""


def examine(
    cluster_id: str,
    aws: AwsSettings,
    addons: Mapping[str, AddonSettings],
    catalog: Mapping[str, AddonDefinition],
) -> Findings:
    """`addons` must be free of the problems that `components.catalog.checks` finds."""
    if aws.region is None:
        return Findings([Problem(("aws",), "`region` is required.")])
    findings = Findings([*account_problems(aws), *_layout_problems(aws)])
    if aws.eks is None:
        return findings
    findings.problems += eks_problems(cluster_id, aws, aws.eks)
    here = ("aws", "eks")
    findings.names += [
        _unique(aws, "role", name, None, here) for name in role_names(cluster_id, aws.eks).values()
    ]
    if aws.eks.is_new:
        findings.names.append(_unique(aws, "EKS cluster", eks_name(cluster_id, aws.eks), aws.region, here))
    facts = sample_facts(cluster_id, aws, aws.eks)
    for addon in enabled_addons(addons, catalog, "aws"):
        try:
            planned = AwsAddon(addon, cluster_id, aws, addon.scope(facts))
            findings.problems += aws_addon_problems(planned)
            findings.names += _names(aws, planned)
            findings.fields[addon.name] = {
                *planned.scope["addon"],
                *planned.outputs,
                *addon.definition.handoff,
            }
            findings.problems += placeholder_problems(
                addon, planned.scope, planned.outputs, planned.needs.values
            )
        except PlaceholderError as error:
            findings.problems.append(Problem(("catalog", addon.name), str(error)))
    return findings


def sample_facts(cluster_id: str, aws: AwsSettings, eks: EksSettings) -> Scope:
    """The cluster's facts, with ids of the real length in place of those that AWS will choose."""
    name = eks_name(cluster_id, eks)
    name = name if isinstance(name, str) else "x" * 100
    region, account = aws.region or "ap-southeast-1", aws.account_id or "0" * 12
    partition, issuer = partition_of(region), f"oidc.eks.{region}.amazonaws.com/id/{'0' * 32}"
    provider = f"arn:{partition}:iam::{account}:oidc-provider/{issuer}"
    return {
        "cluster": {
            "name": cluster_id,
            "kubernetesVersion": eks.version or "1.00",
            "endpoint": "https://eks.invalid",
        },
        "aws": {
            "accountId": account,
            "partition": partition,
            "region": region,
            "clusterName": name,
            "clusterArn": f"arn:{partition}:eks:{region}:{account}:cluster/{name}",
            "vpcId": f"vpc-{'0' * 17}",
            "privateSubnetIds": [f"subnet-{digit * 17}" for digit in "012"],
            "publicSubnetIds": [f"subnet-{digit * 17}" for digit in "345"],
            "clusterSecurityGroupId": f"sg-{'0' * 17}",
            "nodeSecurityGroupIds": [f"sg-{'0' * 17}"],
            "oidcIssuer": f"https://{issuer}",
            "oidcProviderArn": None if oidc_provider(aws, eks) == "none" else provider,
            "fargateRoleName": role_names(cluster_id, eks).get("fargate"),
            **defaults_for(aws, eks.is_new),
        },
    }


def _layout_problems(aws: AwsSettings) -> Iterator[Problem]:
    if aws.network:
        yield from network_problems(aws.region, aws.network)
    if aws.eks and aws.eks.is_new and aws.network is None:
        yield Problem(("aws",), "a new cluster needs a `network`, such as {cidr: 10.0.0.0/16}.")
    if aws.eks and not aws.eks.is_new and aws.network and aws.network.cidr:
        message = (
            "an existing cluster has its VPC already. Set `network: null`, or name that VPC and its subnets."
        )
        yield Problem(("aws", "network", "cidr"), message)


def _unique(aws: AwsSettings, kind: str, name: str, region: str | None, path: Path) -> UniqueName:
    """With no `region`, the name is unique across the account."""
    return UniqueName(path, f'the {kind} name "{name}"', (account_of(aws), region))


def account_of(aws: AwsSettings) -> object:
    """Equal for two clusters that are sure to be in one account."""
    return aws.known_account_id or ("profile", aws.profile)


def _names(aws: AwsSettings, planned: AwsAddon) -> Iterator[UniqueName]:
    variables, region = planned.variables, planned.aws.region
    queue = variables.get("queue", {})
    wanted: list[tuple[str, Any, str | None]] = [
        ("role", variables.get("role_name"), None),
        ("role", variables.get("node_role", {}).get("name"), None),
        ("queue", queue.get("name"), region),
        ("log group", variables.get("log_group", {}).get("name"), region),
        *(("rule", rule["name"], region) for rule in queue.get("rules", {}).values()),
    ]
    for kind, name, place in wanted:
        if isinstance(name, str):
            yield _unique(aws, kind, name, place, ("addons", planned.addon.name))
