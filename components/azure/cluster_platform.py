"""What the platforms for ARO and AKS share: addons with workload identity, and the keys they hand over."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from bridge.errors import Problem
from bridge.settings import Deferred
from bridge.values import Keys
from components.azure.addon_checks import azure_addon_problems, handed_over
from components.azure.platform import AzurePlatform
from components.catalog.selection import EnabledAddon, enabled_addons


class AzureClusterPlatform(AzurePlatform):
    has_api = True

    @property
    def azure_keys(self) -> list[str]:
        """Those that the handoff will have under `azure`."""
        raise NotImplementedError

    def handoff_keys(self) -> Mapping[Keys, Collection[str]]:
        return handed_over(self._addons, self._facts())

    def identity_problems(self, *also_known: str) -> Iterator[Problem]:
        """`also_known` are keys under `azure` that an addon may use, though they are not handed over."""
        at_fault = self.entry.addons.keys() - self.sorted_addons[1].keys()
        return azure_addon_problems(self._addons, self.azure, self._facts(*also_known), skip=at_fault)

    @cached_property
    def _addons(self) -> list[EnabledAddon]:
        return enabled_addons(self.entry.addons, self.entry.catalog, self.cloud)

    def _facts(self, *also_known: str) -> dict[str, dict[str, object]]:
        return {
            "cluster": dict.fromkeys(("name", "kubernetesVersion", "endpoint"), Deferred()),
            "azure": dict.fromkeys((*self.azure_keys, *also_known), Deferred()),
        }
