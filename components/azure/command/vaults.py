"""Choose a key vault's name, so that none is replaced and a deleted one is recovered."""

from collections.abc import Sequence
from http import HTTPStatus

from azure.core.exceptions import HttpResponseError

from components.azure.command.resource_manager import ResourceManager

VAULT_API = "2023-07-01"
_PROVIDER = "providers/Microsoft.KeyVault"


def name_in_use(manager: ResourceManager, group_id: str, location: str, names: Sequence[str]) -> str:
    """Of these names, one that a vault has in this location, or else a deleted one, or else the first."""
    for name in names:
        vault = manager.find(f"{group_id}/{_PROVIDER}/vaults/{name}", VAULT_API)
        if vault and vault["location"].replace(" ", "").lower() == location:
            return name
    deleted = f"{group_id.rsplit('/', 2)[0]}/{_PROVIDER}/locations/{location}/deletedVaults"
    try:
        return next((name for name in names if manager.find(f"{deleted}/{name}", VAULT_API)), names[0])
    except HttpResponseError as error:
        if error.status_code != HTTPStatus.FORBIDDEN:  # Then the provider would not recover it either.
            raise
        return names[0]
