"""The `azure:` section of stacks.yaml, as a `CloudAccount`, and as a `Platform` when it has no cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bridge.changes import Change
from bridge.errors import Problem
from components.azure import names
from components.azure.checks import infrastructure_problems
from components.azure.settings import AzureSettings
from components.catalog.definition import CloudName
from components.platform import (
    BuildContext,
    CloudAccount,
    ClusterEntry,
    DeclaredCluster,
    Platform,
    SandboxNeeds,
    UniqueName,
)


class AzureSubscription(CloudAccount):
    section = "azure"
    login_advice = "Log in (`az login`), or check azure.tenantId and azure.subscriptionId."

    def __init__(self, azure: AzureSettings) -> None:
        self._azure = azure

    @property
    def sandbox(self) -> SandboxNeeds:
        return SandboxNeeds(("azurerm", "azuread", "external"), services=("azure",))

    def caller(self, environ: Mapping[str, str]) -> str:
        from components.azure.identity import caller

        return caller(self._azure, environ)

    def providers(self) -> dict[str, dict[str, Any]]:
        return {"azurerm": self._azure.provider(), "azuread": self._azure.sign_in()}

    def store_variables(self, store_url: str, environ: Mapping[str, str]) -> dict[str, str]:
        """The providers are given these ids as settings, which the state's backend does not see."""
        azure = self._azure
        if not (store_url.startswith("azblob://") and (azure.client_id or environ.get("ARM_CLIENT_ID"))):
            return {}
        ids = {"ARM_TENANT_ID": azure.tenant_id, "ARM_CLIENT_ID": azure.client_id}
        return {name: value for name, value in ids.items() if value and not environ.get(name)}


class AzurePlatform(Platform):
    """A resource group, a VNet, a DNS zone and a key vault, on which a cluster can stand."""

    cloud: CloudName | None = "aro"

    def __init__(self, entry: ClusterEntry, azure: AzureSettings) -> None:
        super().__init__(entry)
        self.azure, self.account = azure, AzureSubscription(azure)

    @property
    def modules(self) -> list[str]:
        return ["network", "cluster"] if self.has_api else ["network"]

    @property
    def reserved_names(self) -> set[str]:
        return {*self.modules, "connection", "acm"}

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        yield from self.sorted_addons[0]
        yield from infrastructure_problems(self.entry.id, self.azure)
        for name in (name for name, addon in self.entry.addons.items() if addon.enabled and not self.has_api):
            yield Problem(("addons", name), "an addon needs a cluster, and `azure` has no `aro` or `aks`.")

    def unique_names(self) -> Iterator[UniqueName]:
        if names.makes_group(self.entry.id, self.azure):
            yield UniqueName(
                ("azure", "resourceGroup"),
                f"the new resource group {names.resource_group(self.entry.id, self.azure)}",
                self.subscription,
                "Let one make it, and give the other resourceGroup: {existing: NAME}.",
            )
        for name in names.new_vaults(self.entry.id, self.azure).values():
            yield UniqueName(("azure", "keyVault"), f"the new vault {name}", None)

    @property
    def subscription(self) -> str:
        return (self.azure.subscription_id or "").lower()

    def plan_warnings(self, changes: Sequence[Change]) -> Iterator[str]:
        """Here, since the entry may have lost its `aro`."""
        for each in changes:
            if (each.module, each.address, each.action) == ("cluster", "terraform_data.cluster[0]", "delete"):
                yield f"deleting {each.address} deletes the ARO cluster."

    def build(self, context: BuildContext) -> DeclaredCluster:
        from components.azure import AzureInfrastructure

        return DeclaredCluster(AzureInfrastructure(self.entry.id, azure=self.azure))
