"""Key Vault's names, which all of Azure shares, and which a deleted vault keeps until it is purged."""

from stacks.sandbox.azure.store import AzureError, Resource, Store

VAULT = "microsoft.keyvault/vaults"
DELETED_VAULT = "microsoft.keyvault/locations/deletedvaults"


class VaultService:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._deleted: dict[str, list[Resource]] = {}
        """By name: the vault, and then its secrets."""

    def put(self, vault: Resource) -> None:
        name = vault["name"].lower()
        if vault["properties"].pop("createMode", None) == "recover":
            self.deleted(_deleted_id(vault))
            for secret in self._deleted.pop(name)[1:]:
                self._store.put({**secret, "id": f"{vault['id']}/secrets/{secret['name']}"})
        taken = {*self._deleted, *(each["name"].lower() for each in self._store.under("", VAULT))}
        if name in taken and vault["id"] not in self._store:
            raise AzureError(
                409, "VaultAlreadyExists", f"A vault, perhaps a deleted one, has the name {name}."
            )

    def delete(self, vault: Resource) -> None:
        self._deleted[vault["name"].lower()] = [vault, *self._store.under(vault["id"], f"{VAULT}/secrets")]

    def deleted(self, deleted_id: str) -> Resource:
        """Only its own subscription and location know it."""
        vault, *_ = self._deleted.get(deleted_id.rpartition("/")[2].lower(), [None])
        if vault is None or _deleted_id(vault).lower() != deleted_id.lower():
            raise AzureError(404, "ResourceNotFound", f"The sandbox has no {deleted_id}.")
        properties = {"vaultId": vault["id"], "location": vault["location"]}
        return {"id": deleted_id, "name": vault["name"], "properties": properties}

    def purge(self, deleted_id: str) -> None:
        del self._deleted[self.deleted(deleted_id)["name"].lower()]


def _deleted_id(vault: Resource) -> str:
    subscription = vault["id"].split("/")[2]
    place = f"/subscriptions/{subscription}/providers/Microsoft.KeyVault/locations/{vault['location']}"
    return f"{place}/deletedVaults/{vault['name']}"
