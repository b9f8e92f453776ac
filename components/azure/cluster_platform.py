"""What the platforms for ARO and AKS share: addons with workload identity, and the keys they hand over."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from bridge.errors import Problem
from bridge.settings import Deferred
from bridge.values import Keys
from components.azure.addon_checks import azure_addon_problems, handed_over
from components.azure.app_checks import APP_FACTS, azure_app_problems
from components.azure.platform import AzurePlatform
from components.catalog.selection import EnabledAddon, enabled_addons
from components.platform import DeclaredCluster

if TYPE_CHECKING:
    from components.azure import AksCluster, AroCluster
    from components.parts import Addon


class AzureClusterPlatform(AzurePlatform):
    has_api = True

    @property
    def azure_keys(self) -> list[str]:
        """Those that the handoff will have under `azure`."""
        raise NotImplementedError

    def handoff_keys(self) -> Mapping[Keys, Collection[str]]:
        of_apps: dict[Keys, set[str]] = {("apps", name): set(APP_FACTS) for name in self.apps_in_cloud}
        return {**handed_over(self._addons, self._facts()), **of_apps}

    def identity_problems(self, *also_known: str) -> Iterator[Problem]:
        """`also_known` are keys under `azure` that an addon may use, though they are not handed over."""
        at_fault = self.entry.addons.keys() - self.sorted_addons[1].keys()
        yield from azure_addon_problems(self._addons, self.azure, self._facts(*also_known), skip=at_fault)
        yield from azure_app_problems(self.apps_in_cloud, self.azure_keys)

    def with_apps(self, cluster: "AroCluster | AksCluster", addons: Iterable["Addon"]) -> DeclaredCluster:
        from components.azure import AzureApps

        apps = (
            AzureApps(self.entry.id, cluster=cluster, apps=self.apps_in_cloud) if self.apps_in_cloud else ()
        )
        return DeclaredCluster(cluster, list(addons), identities=list(apps))

    @cached_property
    def _addons(self) -> list[EnabledAddon]:
        return enabled_addons(self.entry.addons, self.entry.catalog, self.cloud)

    def _facts(self, *also_known: str) -> dict[str, dict[str, object]]:
        return {
            "cluster": dict.fromkeys(("name", "kubernetesVersion", "endpoint"), Deferred()),
            "azure": dict.fromkeys((*self.azure_keys, *also_known), Deferred()),
        }
