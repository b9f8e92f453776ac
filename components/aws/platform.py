"""The `aws:` section of stacks.yaml, as a `CloudAccount` and a `Platform`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from ipaddress import IPv4Network
from typing import TYPE_CHECKING, Any

from bridge.errors import Problem
from bridge.settings import Deferred
from bridge.values import Keys
from components.aws.app_checks import aws_app_problems, unique_names
from components.aws.app_vars import AwsApp
from components.aws.compute_checks import addons_without_nodes, homeless
from components.aws.preflight import Findings, account_of, examine, sample_facts
from components.aws.settings import AwsSettings, EksSettings, NetworkSettings
from components.aws.versions import EksVersions
from components.caller import ask
from components.catalog.selection import enabled_addons
from components.platform import (
    BuildContext,
    CloudAccount,
    ClusterEntry,
    DeclaredCluster,
    Platform,
    SandboxNeeds,
    ServiceAccount,
    Trust,
    UniqueName,
    keys_in,
)

if TYPE_CHECKING:
    import pulumi

    from bridge import TerraformModule
    from bridge.changes import Change
    from bridge.terraform.outline import Outline
    from components.gitops import GitOpsSettings, Hub
    from components.gitops.handoff import Bootstrap
    from components.parts import Cluster

_OWN_LOGIN = {"profile", "assume_role", "assume_role_with_web_identity", "access_key"}
_PUBLIC_ACCESS = "vpc_config[0].endpoint_public_access"
_USE_THE_OUTPUT = "set aws.eks.existing to its output, such as ${{ modules.eks.cluster_name }}"


def platform(entry: ClusterEntry, aws: AwsSettings) -> Platform:
    return EksPlatform(entry, aws, aws.eks) if aws.eks else AwsPlatform(entry, aws)


class AwsAccount(CloudAccount):
    section = "aws"
    login_advice = "Log in (`aws sso login`), or check aws.profile, aws.assumeRole and aws.accountId."

    def __init__(self, aws: AwsSettings) -> None:
        self._aws = aws

    @property
    def sandbox(self) -> SandboxNeeds:
        aws = self._aws
        return SandboxNeeds(("aws",), account_id=aws.account_id, region=aws.region, profile=aws.profile)

    def caller(self, environ: Mapping[str, str]) -> str:
        from components.aws.identity import caller  # Slow to import.

        return caller(self._aws, environ)

    def signed_in(self, environ: Mapping[str, str]) -> str:
        return AwsAccount(AwsSettings(region=self._aws.region, profile=self._aws.profile)).caller(environ)

    def providers(self) -> dict[str, dict[str, Any]]:
        return {"aws": self._aws.provider()}

    def root_providers(self) -> dict[str, dict[str, Any]]:
        return {"aws": {"allowed_account_ids": [self._aws.account_id]}} if self._aws.account_id else {}

    def for_alias(self, implied: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """An alias with credentials of its own is how a module reaches another account."""
        return {
            key: each for key, each in implied.items() if key == "region" or not given.keys() & _OWN_LOGIN
        }


class AwsPlatform(Platform):
    """An entry with no `eks`: credentials for its modules, and perhaps a network for others to share."""

    def __init__(self, entry: ClusterEntry, aws: AwsSettings) -> None:
        super().__init__(entry)
        self.aws, self.account = aws, AwsAccount(aws)
        self.network = aws.network or NetworkSettings()

    @property
    def modules(self) -> list[str]:
        return ["network"] if self.network.cidr else [] if self.aws.account_id else ["account"]

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        return [*self._findings.problems, *super().problems(fleet), *self._region_problems(fleet)]

    def unique_names(self) -> Iterable[UniqueName]:
        return self._findings.names

    def build(self, context: BuildContext) -> DeclaredCluster:
        from components.aws import AwsNetwork
        from components.aws.account import AccountFacts

        name, aws = self.entry.id, self.aws
        return DeclaredCluster(AwsNetwork(name, aws=aws) if self.network.cidr else AccountFacts(name, aws))

    def quota_warnings(
        self, changes: Iterable[Change], fleet: Iterable[Platform], environ: Mapping[str, str]
    ) -> Iterable[str]:
        if not any(each.action == "create" and each.address.startswith("aws_eip.nat[") for each in changes):
            return ()
        from components.aws.elastic_ips import shortage  # Slow to import.

        neighbours = (each for each in fleet if isinstance(each, AwsPlatform) and each._place == self._place)
        return shortage(self.aws, {it.entry.id: it.network for it in neighbours if it.network.cidr}, environ)

    @property
    def _place(self) -> object:
        return self.entry.sandbox, account_of(self.aws), self.aws.region

    def network_maker(self, fleet: Mapping[str, Platform]) -> AwsPlatform:
        """The entry whose VPC this one refers to, or else this one."""
        vpc_id: object = self.network.vpc_id
        keys = vpc_id.lone_keys if isinstance(vpc_id, Deferred) else ()
        is_shared = [*keys[:1], *keys[2:]] == ["clusters", "aws", "vpcId"]
        maker = fleet.get(str(keys[1])) if is_shared else None
        return maker if isinstance(maker, AwsPlatform) else self

    @cached_property
    def _findings(self) -> Findings:
        return examine(self.entry.id, self.aws, self.sorted_addons[1], self.entry.catalog)

    def _region_problems(self, fleet: Mapping[str, Platform]) -> Iterator[Problem]:
        maker = self.network_maker(fleet)
        if maker.aws.region != self.aws.region:
            yield Problem(("aws", "region"), f"the network of {maker.entry.name} is in {maker.aws.region}.")


class EksPlatform(AwsPlatform):
    has_api = True
    cloud = "aws"

    def __init__(self, entry: ClusterEntry, aws: AwsSettings, eks: EksSettings) -> None:
        super().__init__(entry, aws)
        self.eks = eks

    @property
    def modules(self) -> list[str]:
        return ["network", "cluster"] if self.network.cidr else ["cluster"]

    @property
    def name_in_cloud(self) -> Any:
        return self.eks.existing or self.eks.name or self.entry.id

    @property
    def versions(self) -> EksVersions:
        return EksVersions(self.aws, self.eks, self.entry.addons)

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        own = [*self._findings.problems, *self.sorted_addons[0]]
        own += [problem for each in self._apps.items() for problem in aws_app_problems(*each)]
        # Any of these may have given a running cluster other nodes. For a new one, its plan warns.
        if not (self.entry.enabled_modules or self.entry.apps or "karpenter" in self.entry.addons):
            own += [Problem(("aws", "eks"), each) for each in homeless(self.eks, self.entry)]
            own += self._addons_without_nodes()
        return [*own, *self._overlaps(fleet), *self._region_problems(fleet)]

    def handoff_keys(self) -> Mapping[Keys, Collection[str]]:
        keys: dict[Keys, Collection[str]] = {("addons", name): e for name, e in self._findings.fields.items()}
        for name, app in self._apps.items():
            keys |= keys_in(("apps", name), app.facts(lambda *_: ""))
        return keys

    def unique_names(self) -> Iterable[UniqueName]:
        return [*super().unique_names(), *(one for each in self._apps.items() for one in unique_names(*each))]

    @cached_property
    def _apps(self) -> dict[str, AwsApp]:
        facts = sample_facts(self.entry.id, self.aws, self.eks) if self.apps_in_cloud else {}
        return {
            name: AwsApp.of(name, app, self.entry.id, self.aws, facts)
            for name, app in self.apps_in_cloud.items()
        }

    def build(self, context: BuildContext) -> DeclaredCluster:
        import pulumi

        from components.aws import AwsNetwork, EksAddons, EksApps, EksCluster

        name, earlier = self.entry.id, list(context.earlier_modules.values())
        network = AwsNetwork(name, aws=self.aws) if self.network.cidr else self.network
        cluster = EksCluster(
            name,
            vpc_id=network.vpc_id,
            subnet_ids=network.private_subnet_ids,
            public_subnet_ids=network.public_subnet_ids,
            aws=self.aws,
            proxy_url=self.entry.proxy_url,
            ca_data=self.entry.ca_data(context.project_dir),
            opts=None if self.eks.is_new else pulumi.ResourceOptions(depends_on=earlier),
        )
        addons = EksAddons(name, cluster=cluster, **self.addon_arguments(context))
        for each in addons._warnings:
            each.apply(lambda texts: list(map(context.warn, texts)))
        apps = EksApps(name, cluster=cluster, apps=self.apps_in_cloud) if self.apps_in_cloud else ()
        return DeclaredCluster(cluster, list(addons), identities=list(apps))

    def review_modules(self, modules: Mapping[str, TerraformModule], warn: Callable[[str], None]) -> None:
        """A cluster that is `existing` by name counts as someone else's, even if a module here makes it."""

        def look(name: str, outline: Outline) -> None:
            if "aws_eks_cluster" in outline.types:
                warn(
                    f"if the module {name} makes {self.eks.existing}, {_USE_THE_OUTPUT}. Until then the "
                    "handoff does not follow it, and `destroy` does not wait for its load balancers."
                )

        for name, module in modules.items() if isinstance(self.eks.existing, str) else ():
            module._outline.apply(partial(look, name))

    def bootstrap(
        self, cluster: Cluster, gitops: GitOpsSettings, spokes: Sequence[Platform]
    ) -> tuple[Bootstrap, Sequence[pulumi.Resource]]:
        """A hub's Argo CD gets an IAM role, if it has spokes that IAM can let it into."""
        if not any(isinstance(each, EksPlatform) for each in spokes):
            return super().bootstrap(cluster, gitops, spokes)
        import pulumi

        from components.aws import EksCluster, HubIdentity
        from components.gitops import GitOpsBootstrap
        from components.gitops.engines import ARGO_SERVICE_ACCOUNTS

        assert isinstance(cluster, EksCluster)
        identity = HubIdentity(
            self.entry.id,
            cluster=cluster,
            namespace=gitops.engine_namespace,
            service_accounts=list(ARGO_SERVICE_ACCOUNTS.values()),
        )
        pulumi.export("hubRoleArn", identity.role_arn)
        engine = GitOpsBootstrap(self.entry.id, cluster=cluster, gitops=gitops, role_arn=identity.role_arn)
        return engine, identity.resources

    def join(
        self, cluster: Cluster, hub: Hub, hubs_platform: Platform, context: BuildContext
    ) -> tuple[Hub, Sequence[pulumi.Resource]]:
        if not isinstance(hubs_platform, EksPlatform):
            return super().join(cluster, hub, hubs_platform, context)
        from components.aws import EksCluster, SpokeAccess

        assert isinstance(cluster, EksCluster)
        hub_role = context.stack_output(hubs_platform.entry.name, "hubRoleArn")
        access = SpokeAccess(self.entry.id, cluster=cluster, hub_role_arn=hub_role)
        config = {
            "awsAuthConfig": {"clusterName": cluster.facts["aws"]["clusterName"], "roleARN": access.role_arn},
            "tlsClientConfig": {"caData": cluster.connection.ca_data},
        }
        return replace(hub, server=cluster.connection.endpoint, config=config), access.resources

    def plan_warnings(self, changes: Sequence[Change]) -> Iterable[str]:
        """Whether our module makes the cluster, or the user's."""
        for change in (each for each in changes if "aws_eks_cluster." in each.address):
            is_private = any((each.path, each.after) == (_PUBLIC_ACCESS, False) for each in change.attributes)
            if change.action == "create" and is_private and not self.entry.has_proxy:
                # Otherwise a hosted CI runner finds out at the bootstrap, once the cluster has been built.
                yield (
                    "the new cluster's API is private, and a run must reach it to install the GitOps "
                    "engine. Run inside its network, set access.proxyUrl, "
                    "or open the endpoint to this machine."
                )
            if change.action == "create":
                yield from homeless(self.eks, self.entry)
                if "karpenter" not in self.entry.addons:
                    yield from (each.message for each in self._addons_without_nodes())
            if change.action == "create" and self.network.nat_gateways == "none":
                yield (
                    "the network has no NAT gateway, so nodes can join only through VPC endpoints or a route "
                    "that you add. Git, the charts and their images must be in reach of the cluster too."
                )
            if change.action == "replace":
                yield (
                    "replacing the cluster ends every workload in it, and leaves their load balancers and "
                    "Karpenter's nodes behind. To have those removed, run `stacks destroy` first."
                )

    def trust(
        self, handoff: Mapping[str, Any], accounts: Sequence[ServiceAccount], environ: Mapping[str, str]
    ) -> Iterable[Trust]:
        from components.aws.trust import answers  # Slow to import.

        associated = [
            name
            for name, each in self.entry.addons.items()
            if (each.identity or self.aws.identity) == "podIdentity"
        ]
        return answers(self.aws, dict(handoff), accounts, associated, environ)

    def left_behind(self, handoff: Mapping[str, Any], environ: Mapping[str, str]) -> Iterable[str]:
        from components.aws.credentials import command  # Slow to import.

        name = handoff.get("aws", {}).get("clusterName") or self.name_in_cloud
        if not isinstance(name, str):
            return []
        words = [*command("stacks-eks-leftovers", name, self.aws.region, self.aws), "--billed"]
        return ask("AWS", words, environ, prefix="stacks-eks-leftovers: ").splitlines()

    def explain(self, module: str, error: str) -> str:
        by_name = module == "cluster" and isinstance(self.eks.existing, str) and self.entry.enabled_modules
        if by_name and "couldn't find resource" in error:
            return f"{error}\nIf one of these modules makes the cluster, {_USE_THE_OUTPUT}."
        if "BucketNotEmpty" in error:
            advice = "Empty it, or put it back and apply `forceDestroy: true` before you remove it again."
            return f"{error}\nThe bucket and its objects are still there. {advice}"
        return error

    def _addons_without_nodes(self) -> Iterator[Problem]:
        return addons_without_nodes(
            self.eks, enabled_addons(self.sorted_addons[1], self.entry.catalog, "aws")
        )

    def _overlaps(self, fleet: Mapping[str, Platform]) -> Iterator[Problem]:
        """Ranges that must be routed to each other. VPCs that never meet may well share one."""
        eks, maker = self.eks, self.network_maker(fleet)
        if not maker.network.cidr:
            return
        vpc = IPv4Network(maker.network.cidr)
        if eks.service_cidr and vpc.overlaps(IPv4Network(eks.service_cidr)):
            yield Problem(
                ("aws", "eks", "serviceCidr"), f"{eks.service_cidr} overlaps the VPC's range, {vpc}."
            )
        hub = fleet.get(self.entry.gitops.hub or "")
        if isinstance(hub, AwsPlatform) and not eks.public_access_cidrs:
            theirs = hub.network_maker(fleet)
            if theirs is not maker and theirs.network.cidr and vpc.overlaps(IPv4Network(theirs.network.cidr)):
                yield Problem(
                    ("aws", "network"),
                    f"{vpc} overlaps the hub's {theirs.network.cidr}, "
                    f"so {hub.entry.name} could not reach this private endpoint.",
                )
