"""What an addon needs from Azure, as data."""

from typing import Annotated, Any

from bridge.settings import Later, Settings, matching

Uuid = Annotated[str, matching(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "a GUID")]

ZONE_FACTS = ("zoneIds", "domainFilters", "zoneSubscriptionId", "zoneResourceGroup", "nameServers")


class Role(Settings):
    id: Uuid
    """The role's definition."""
    scope: Later[str]
    """A resource id: `<<azure.keyVaultId>>` in a definition, or `${{ azure.keyVaultId }}` for an app."""


class Zones(Settings):
    """Public DNS zones whose records the identity may change. Each is a placeholder for a list."""

    names: str | None = None
    """Zones to make."""
    ids: str | None = None
    """Zones that exist."""
    lists_them: bool = False
    """It finds them by listing their resource group, so they must share one, which it may read."""


class AzureNeeds(Settings):
    roles: list[Role] = []
    """With any, the first service account gets a workload identity, whose `clientId` is handed over."""
    zones: Zones | None = None
    """With any, it gets an identity too, and the zones' ids, names and resource group are handed over."""
    identity_secret: str | None = None
    """A Secret that gets `client-id` and `tenant-id`, which are otherwise the account's annotations."""
    reads_workers: bool = False
    """The chart gets `workers`: what a MachineSet must have in common with the installer's."""
    values: dict[str, Any] = {}
    identity_values: dict[str, Any] = {}
    """More values, for when it gets an identity."""

    @property
    def may_have_identity(self) -> bool:
        return bool(self.roles or self.zones)

    @property
    def uses_vault(self) -> bool:
        return any("azure.keyVaultId" in role.scope for role in self.roles if isinstance(role.scope, str))

    @property
    def facts(self) -> tuple[str, ...]:
        """What its module adds to the addon's section of the handoff."""
        if self.may_have_identity:
            return ("clientId", *(ZONE_FACTS if self.zones else ()))
        return ("infrastructureName", "zones") if self.reads_workers else ()
