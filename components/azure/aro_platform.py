"""`azure.aro` in stacks.yaml, as a `Platform`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bridge.changes import Change
from bridge.errors import Problem, did_you_mean
from components.azure import names
from components.azure.addon_scope import WORKLOAD_PROJECT, has_projects
from components.azure.checks import cluster_problems, engine_problems
from components.azure.cluster_platform import AzureClusterPlatform
from components.azure.day2 import is_the_clusters_own
from components.azure.settings import GITOPS_NAMESPACE, AroSettings, AzureSettings
from components.platform import BuildContext, ClusterEntry, DeclaredCluster, Platform, UniqueName
from components.versions import ClusterVersions, VersionSetting

if TYPE_CHECKING:
    import pulumi

    from components.gitops import GitOpsSettings
    from components.gitops.handoff import Bootstrap
    from components.parts import Cluster

_NO_PULL_SECRET = "pullSecret is required: without it there is no GitOps operator to install."
_ARO = ("azure", "aro")
_THE_CLUSTER = ("terraform_data.cluster[0]", "azurerm_resource_group_template_deployment.cluster[0]")
"""A teardown runs the module as it was last applied, which may have been by an earlier release."""
_ALWAYS_HANDED_OVER = (
    *("tenantId", "subscriptionId", "resourceGroup", "location", "clusterName", "clusterId", "consoleUrl"),
    *("vnetId", "controlPlaneSubnetId", "workerSubnetId"),
)


class AroPlatform(AzureClusterPlatform):
    def __init__(self, entry: ClusterEntry, azure: AzureSettings, aro: AroSettings) -> None:
        super().__init__(entry, azure)
        self.aro = aro

    @property
    def upstream(self) -> set[str]:
        return {self.aro.acm.hub} if self.aro.acm else set()

    @property
    def name_in_cloud(self) -> Any:
        name = names.aro_name(self.entry.id, self.aro)
        return name if isinstance(name, str) else self.entry.id

    @property
    def engine_namespace(self) -> str | None:
        return (self.entry.gitops.namespace or GITOPS_NAMESPACE) if self._has_operator else None

    @property
    def versions(self) -> ClusterVersions:
        why = "azure.aro.version counts only at creation, and OpenShift upgrades itself"
        installed = VersionSetting("openshift", self.aro.version, why_fixed=why)
        return ClusterVersions([installed], has_engine_chart=not self._has_operator)

    @property
    def azure_keys(self) -> list[str]:
        zone = self.azure.dns_zone
        has_vault = self.azure.key_vault or "workloads" in names.new_vaults(self.entry.id, self.azure)
        return [
            *_ALWAYS_HANDED_OVER,
            *(("keyVaultId", "keyVaultUrl") if has_vault else ()),
            *(("dnsZoneId",) if zone else ()),
            *(("nameServers",) if zone and zone.name else ()),
            *(() if self.aro.service_principal else ("oidcIssuer",)),
        ]

    def default_project(self) -> str | None:
        return WORKLOAD_PROJECT if has_projects(self.entry.addons) else None

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        yield from super().problems(fleet)
        yield from cluster_problems(self.entry.id, self.azure, self.aro)
        yield from self.identity_problems()
        yield from self._gitops_problems()
        yield from self._acm_problems(fleet)

    def unique_names(self) -> Iterator[UniqueName]:
        yield from super().unique_names()
        cluster_id, azure, aro, network = self.entry.id, self.azure, self.aro, self.azure.network
        name, group = names.aro_name(cluster_id, aro), names.resource_group(cluster_id, azure)
        if isinstance(name, str) and isinstance(group, str):
            yield UniqueName(_ARO, f"the cluster {group}/{name}", self.subscription)
        if not aro.is_new:
            return
        if isinstance(domain := names.domain(cluster_id, azure, aro), str):
            yield UniqueName((*_ARO, "domain"), f"the domain {domain}", "." in domain or azure.location)
        subnets = (network.control_plane_subnet_id, network.worker_subnet_id) if network else ()
        given = list({each.lower(): each for each in subnets if isinstance(each, str)}.values())
        for subnet in given:
            yield UniqueName(("azure", "network"), f"the subnet {subnet}", None)
        if given and aro.grant_resource_provider:
            advice = (
                "Either's destroy would revoke it: grant it yourself, and set grantResourceProvider: false."
            )
            yield UniqueName(_ARO, f"the ARO service's role on {names.vnet_of(given[0])}", None, advice)

    def build(self, context: BuildContext) -> DeclaredCluster:
        from bridge.kube.target import Target
        from components.azure import AcmRegistration, AroAddons, AroCluster

        name = self.entry.id
        # Only a warning, since `init` writes a sandbox cluster without one.
        if self.entry.sandbox and self._lacks_a_pull_secret:
            context.warn(f"outside the sandbox, {_NO_PULL_SECRET}")
        # The service's kubeconfig has no CA, so the stand-in's has none either.
        ca_data = context.sandbox_ca_data or self.entry.ca_data(context.project_dir)
        cluster = AroCluster(name, azure=self.azure, proxy_url=self.entry.proxy_url, ca_data=ca_data)
        addons = AroAddons(name, cluster=cluster, **self.addon_arguments(context))
        if acm := self.aro.acm:
            hub = context.stack_output(acm.hub, "gitops").apply(lambda text: Target.parse(text).connection)
            registration = AcmRegistration(
                name, cluster=cluster, hub=hub, cluster_set=acm.cluster_set, labels=acm.labels
            )
            cluster.resources = [*cluster.resources, *registration.resources]
        return self.with_apps(cluster, addons)

    def teardown_hazard(self, changes: Sequence[Change]) -> str | None:
        deleted = {each.address for each in changes if (each.module, each.action) == ("cluster", "delete")}
        if self.aro.is_new and "terraform_data.made_with" in deleted and deleted.isdisjoint(_THE_CLUSTER):
            return (
                "this would take its identities from the ARO cluster and leave it running, as Azure has "
                "pruned the deployment that stood for it. Run `up` first."
            )
        return None

    def plan_warnings(self, changes: Sequence[Change]) -> Iterator[str]:
        yield from super().plan_warnings(changes)
        for change in changes:
            match change.address, change.action:
                case 'azurerm_subnet.cluster["workers"]', "update":
                    if any(each.top_level == "address_prefixes" for each in change.attributes):
                        yield "Azure cannot move a subnet that a cluster is in. Put `network.cidr` back."
                case "terraform_data.creation[0]", "replace":
                    yield "the creation is tried again: a cluster that failed to be made is deleted first."
                case "terraform_data.name_servers[0]", "create" | "update":
                    servers = [e.after for e in change.attributes if e.top_level == "input" and e.after]
                    if servers and (zone := self.azure.dns_zone):
                        yield (
                            f"unless you have, delegate {zone.name} to {', '.join(servers)} now. "
                            "The bootstrap finds the cluster's API through that zone."
                        )

    def bootstrap(
        self, cluster: Cluster, gitops: GitOpsSettings, spokes: Sequence[Platform]
    ) -> tuple[Bootstrap, Sequence[pulumi.Resource]]:
        if not self._has_operator:
            return super().bootstrap(cluster, gitops, spokes)
        from components.azure import AroCluster, OpenShiftGitOps

        assert isinstance(cluster, AroCluster)
        # Without the chart's version and repository that the lock file and the sandbox have added.
        written = gitops.model_copy(update={"bootstrap": self.entry.gitops.bootstrap})
        return OpenShiftGitOps(self.entry.id, cluster=cluster, gitops=written), ()

    @property
    def _has_operator(self) -> bool:
        """On OpenShift, Argo CD comes from an operator and not from its chart."""
        return self.entry.gitops.engine == "argocd"

    def _gitops_problems(self) -> Iterator[Problem]:
        entry, gitops = self.entry, self.entry.gitops
        if not (self._has_operator and gitops.hub in (None, entry.name)):
            if (admin := entry.addons.get("openshiftGitops")) and admin.enabled:
                yield Problem(("addons", "openshiftGitops"), "this cluster runs no Argo CD of its own.")
            return
        yield from engine_problems(gitops)
        if has_projects(entry.addons):
            yield from self._project_problems()
        if self._lacks_a_pull_secret and not entry.sandbox:
            yield Problem(_ARO, _NO_PULL_SECRET)

    @property
    def _lacks_a_pull_secret(self) -> bool:
        gitops = self.entry.gitops
        installs = self._has_operator and gitops.install and gitops.hub in (None, self.entry.name)
        from_red_hat = installs and self.aro.gitops_operator.source == "redhat-operators"
        return from_red_hat and self.aro.is_new and self.aro.pull_secret is None

    def _project_problems(self) -> Iterator[Problem]:
        if (self.entry.addons["openshiftGitops"].namespace or GITOPS_NAMESPACE) != self.engine_namespace:
            message = f"its namespace must be Argo CD's, {self.engine_namespace}."
            yield Problem(("addons", "openshiftGitops"), message)
        for name, app in self.entry.apps.items():
            namespace = app.namespace or name
            if app.enabled and app.project is None and is_the_clusters_own(namespace):
                message = f"the workloads project refuses {namespace}. Set `project: platform`."
                yield Problem(("apps", name), message)

    def _acm_problems(self, fleet: Mapping[str, Platform]) -> Iterator[Problem]:
        if self.aro.acm is None:
            return
        name, at = self.aro.acm.hub, (*_ARO, "acm", "hub")
        if (hub := fleet.get(name)) is None:
            yield Problem(at, f'no cluster named "{name}".{did_you_mean(name, fleet)}')
        elif hub is self:
            yield Problem(at, "a hub manages itself as local-cluster. Leave acm out here.")
        elif not hub.has_api:
            yield Problem(at, f"{name} cannot be a hub: it has no Kubernetes API.")
        elif self.entry.sandbox and not hub.entry.sandbox:
            yield Problem(at, "a sandbox cluster cannot register with a real hub.")
