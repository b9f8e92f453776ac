"""`azure.aks` in stacks.yaml, as a `Platform`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bridge.errors import Problem
from components.azure.aks_checks import aks_problems, with_the_clusters_group
from components.azure.cluster_platform import AzureClusterPlatform
from components.azure.settings import AksSettings, AzureSettings
from components.platform import BuildContext, ClusterEntry, DeclaredCluster, Platform, UniqueName

_ALWAYS_HANDED_OVER = (
    *("tenantId", "subscriptionId", "resourceGroup", "location"),
    *("clusterName", "clusterId", "oidcIssuer"),
)


class AksPlatform(AzureClusterPlatform):
    cloud = "aks"

    def __init__(self, entry: ClusterEntry, azure: AzureSettings, aks: AksSettings) -> None:
        super().__init__(entry, with_the_clusters_group(azure))
        self.aks = aks

    @property
    def modules(self) -> list[str]:
        return (
            ["network", "cluster"] if self.azure.key_vault or self.azure.resource_group.name else ["cluster"]
        )

    @property
    def reserved_names(self) -> set[str]:
        return set(self.modules)

    @property
    def name_in_cloud(self) -> Any:
        return self.aks.existing or self.entry.id

    @property
    def azure_keys(self) -> list[str]:
        return [*_ALWAYS_HANDED_OVER, *(("keyVaultId", "keyVaultUrl") if self.azure.key_vault else ())]

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        yield from super().problems(fleet)
        yield from aks_problems(self.azure, self.aks)
        yield from self.identity_problems("nodeResourceGroup")

    def unique_names(self) -> Iterator[UniqueName]:
        yield from super().unique_names()
        name, group = self.aks.existing, self.aks.resource_group or self.azure.resource_group.existing
        if isinstance(name, str) and isinstance(group, str):
            yield UniqueName(("azure", "aks"), f"the AKS cluster {group}/{name}", self.subscription)

    def build(self, context: BuildContext) -> DeclaredCluster:
        import pulumi

        from components.azure import AksAddons, AksCluster

        cluster = AksCluster(
            self.entry.id,
            azure=self.azure,
            proxy_url=self.entry.proxy_url,
            ca_data=self.entry.ca_data(context.project_dir),
            opts=pulumi.ResourceOptions(depends_on=list(context.earlier_modules.values())),
        )
        addons = AksAddons(self.entry.id, cluster=cluster, **self.addon_arguments(context))
        return self.with_apps(cluster, addons)
