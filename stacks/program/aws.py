"""The `aws:` block of stacks.yaml: which components it stands for, and what is wrong with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from ipaddress import IPv4Network
from typing import TYPE_CHECKING

from bridge.errors import Problem, did_you_mean
from bridge.values import Keys, dotted
from components.aws.preflight import Findings, examine
from components.aws.settings import AwsSettings, NetworkSettings
from components.catalog.checks import addon_problems, cloudless_problems
from components.catalog.definition import CloudName
from stacks.config.graph import references_in_use
from stacks.config.references import Template

if TYPE_CHECKING:
    import pulumi

    from bridge import TerraformModule
    from bridge.terraform.outline import Outline
    from components.parts import Cloud
    from stacks.config.model import ClusterConfig
    from stacks.program.context import ProgramContext

USE_THE_OUTPUT = "set aws.eks.existing to its output, such as ${{ modules.eks.cluster_name }}"


def build(cluster: ClusterConfig, context: ProgramContext, before: Sequence[pulumi.Resource]) -> Cloud:
    """The network, the EKS cluster and its addons; or, with no `eks`, a network for others to share."""
    # These import Pulumi, which `preflight` does without.
    import pulumi

    from components.aws import AwsNetwork, EksAddons, EksCluster
    from components.aws.account import AwsAccount
    from components.parts import Cloud

    aws = cluster.aws
    assert aws is not None
    given = aws.network or NetworkSettings()
    made = AwsNetwork(cluster.id, aws=aws) if given.cidr else None
    if aws.eks is None:
        return Cloud(made or AwsAccount(cluster.id, aws))
    network = made or given
    eks = EksCluster(
        cluster.id,
        vpc_id=network.vpc_id,
        subnet_ids=network.private_subnet_ids,
        public_subnet_ids=network.public_subnet_ids,
        aws=aws,
        proxy_url=cluster.access_in_use.proxy_url,
        ca_data=cluster.access_in_use.ca_data(context.project_dir),
        opts=None if aws.eks.is_new else pulumi.ResourceOptions(depends_on=list(before)),
    )
    addons = EksAddons(
        cluster.id,
        cluster=eks,
        addons=cluster.addons,
        catalog=cluster.catalog,
        chart_repo=context.sandbox.chart_repo_url if context.sandbox else None,
        chart_versions=context.chart_versions,
    )
    for each in addons._warnings:
        each.apply(lambda texts: list(map(context.warn, texts)))
    return Cloud(eks, list(addons))


def warn_of_unlinked_makers(
    cluster: ClusterConfig, context: ProgramContext, modules: Mapping[str, TerraformModule]
) -> None:
    """A cluster that is `existing` by name counts as someone else's, even if a module here makes it."""
    eks = cluster.aws and cluster.aws.eks
    if not (eks and isinstance(eks.existing, str)):
        return

    def look(name: str, outline: Outline) -> None:
        if "aws_eks_cluster" in outline.types:
            context.warn(
                f"if the module {name} makes {eks.existing}, {USE_THE_OUTPUT}. Until then the handoff "
                "does not follow it, and `destroy` does not wait for its load balancers."
            )

    for name, module in modules.items():
        module._outline.apply(partial(look, name))


def preflight(clusters: Mapping[str, ClusterConfig]) -> Iterable[Problem]:
    """What would fail halfway through a run, in any cluster's `aws`, `addons` or `catalog`."""
    findings = {name: _examine(cluster) for name, cluster in clusters.items()}
    holders: dict[tuple[object, ...], str] = {}
    for name, cluster in clusters.items():
        problems = [
            *findings[name].problems,
            *_network_problems(cluster, clusters),
            *_taken_names(cluster, findings[name], holders),
            *_missing_fields(cluster, findings),
        ]
        yield from (Problem(("clusters", name, *each.path), each.message) for each in problems)


def _examine(cluster: ClusterConfig) -> Findings:
    """What shows in one cluster alone."""
    aws = cluster.aws
    cloud: CloudName | None = "aws" if aws and aws.eks else "azure" if cluster.azure else None
    problems = list(addon_problems(cluster.addons, cluster.catalog, cloud))
    at_fault = {problem.path[1] for problem in problems}
    sound = {name: settings for name, settings in cluster.addons.items() if name not in at_fault}
    if cloud is None:
        problems += cloudless_problems(sound, cluster.catalog)
    findings = examine(cluster.id, aws, sound, cluster.catalog) if aws else Findings()
    findings.problems += problems
    return findings


def _taken_names(
    cluster: ClusterConfig, findings: Findings, holders: dict[tuple[object, ...], str]
) -> Iterator[Problem]:
    account = cluster.aws and _account(cluster.aws)
    for claim in findings.claims:
        key = (cluster.sandbox, account, claim.region, claim.kind, claim.name.lower())
        if key in holders:
            yield Problem(claim.path, f'the {claim.kind} name "{claim.name}" is taken by {holders[key]}.')
        holders.setdefault(key, dotted((cluster.name, *claim.path)))


def _missing_fields(cluster: ClusterConfig, findings: Mapping[str, Findings]) -> Iterator[Problem]:
    """References to what an addon will not hand over, such as the role of one that has none."""
    for at, reference in references_in_use(cluster):
        keys = [str(key) for key in reference.keys]
        owner, path = (keys[1], keys[2:]) if keys[0] == "clusters" and keys[1:] else (cluster.name, keys)
        if owner in findings and path[:1] == ["addons"] and len(path) > 2:
            fields = findings[owner].fields.get(path[1])
            if fields and path[2] not in fields:
                advice = did_you_mean(path[2], fields) or f" It has {', '.join(sorted(fields))}."
                yield Problem(at, f'{reference}: {path[1]} hands over no "{path[2]}".{advice}')


def _account(aws: AwsSettings) -> object:
    """Equal for two clusters that are sure to be in one account."""
    return aws.account_id or (
        aws.assume_role.arn.split(":")[4] if aws.assume_role else ("profile", aws.profile)
    )


def _network_problems(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> Iterator[Problem]:
    yield from _overlaps(cluster, clusters)
    maker = _network_maker(cluster, clusters)
    if cluster.aws and maker.aws and maker.aws.region != cluster.aws.region:
        yield Problem(("aws", "region"), f"the network of {maker.name} is in {maker.aws.region}.")


def _overlaps(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> Iterator[Problem]:
    """Ranges that must be routed to each other. VPCs that never meet may well share one."""
    eks, (owner, vpc) = cluster.aws and cluster.aws.eks, _vpc(cluster, clusters)
    if not eks or vpc is None:
        return
    if eks.service_cidr and vpc.overlaps(IPv4Network(eks.service_cidr)):
        yield Problem(("aws", "eks", "serviceCidr"), f"{eks.service_cidr} overlaps the VPC's range, {vpc}.")
    if (hub := clusters.get(cluster.gitops.hub or "")) and not eks.public_access_cidrs:
        hub_owner, hub_vpc = _vpc(hub, clusters)
        if hub_vpc and hub_owner != owner and hub_vpc.overlaps(vpc):
            message = (
                f"{vpc} overlaps the hub's {hub_vpc}, so {hub.name} could not reach this private endpoint."
            )
            yield Problem(("aws", "network"), message)


def _vpc(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> tuple[str, IPv4Network | None]:
    """The entry that makes the cluster's VPC, and its range, where stacks.yaml tells."""
    maker = _network_maker(cluster, clusters)
    network = maker.aws and maker.aws.network
    return maker.name, IPv4Network(network.cidr) if network and network.cidr else None


def _network_maker(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> ClusterConfig:
    vpc_id = cluster.aws and cluster.aws.network and cluster.aws.network.vpc_id
    keys: Keys = vpc_id.lone.keys if isinstance(vpc_id, Template) and vpc_id.lone else ()
    is_shared = [*keys[:1], *keys[2:]] == ["clusters", "aws", "vpcId"]
    return clusters.get(str(keys[1]), cluster) if is_shared else cluster
