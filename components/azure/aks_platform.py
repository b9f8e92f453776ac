"""`azure.aks` in stacks.yaml, as a `Platform`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from bridge.errors import Problem
from bridge.settings import Deferred
from bridge.values import Keys
from components.azure.addon_checks import azure_addon_problems, handed_over
from components.azure.aks_checks import aks_problems, with_the_clusters_group
from components.azure.platform import AzurePlatform
from components.azure.settings import AksSettings, AzureSettings
from components.catalog.selection import EnabledAddon, enabled_addons
from components.platform import BuildContext, ClusterEntry, DeclaredCluster, Platform, UniqueName

_ALWAYS_HANDED_OVER = (
    *("tenantId", "subscriptionId", "resourceGroup", "location"),
    *("clusterName", "clusterId", "oidcIssuer"),
)


class AksPlatform(AzurePlatform):
    has_api = True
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

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        yield from super().problems(fleet)
        yield from aks_problems(self.azure, self.aks)
        at_fault = self.entry.addons.keys() - self.sort_addons()[1].keys()
        facts = self._facts
        facts["azure"]["nodeResourceGroup"] = Deferred()
        yield from azure_addon_problems(self._addons, self.azure, facts, skip=at_fault)

    def unique_names(self) -> Iterator[UniqueName]:
        yield from super().unique_names()
        name, group = self.aks.existing, self.aks.resource_group or self.azure.resource_group.existing
        if isinstance(name, str) and isinstance(group, str):
            yield UniqueName(("azure", "aks"), f"the AKS cluster {group}/{name}", self.subscription)

    def handoff_keys(self) -> Mapping[Keys, Collection[str]]:
        return handed_over(self._addons, self._facts)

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
        return DeclaredCluster(cluster, list(addons))

    @property
    def _addons(self) -> list[EnabledAddon]:
        return enabled_addons(self.entry.addons, self.entry.catalog, self.cloud)

    @property
    def _facts(self) -> dict[str, dict[str, object]]:
        """The keys that `AksCluster.facts` will have."""
        keys = [*_ALWAYS_HANDED_OVER, *(("keyVaultId", "keyVaultUrl") if self.azure.key_vault else ())]
        return {
            "cluster": dict.fromkeys(("name", "kubernetesVersion", "endpoint"), Deferred()),
            "azure": dict.fromkeys(keys, Deferred()),
        }
