"""PUT, GET, DELETE and lists, with what Azure adds to each kind of resource."""

import re

from stacks.sandbox.azure.aks import AKS_CLUSTER, AksService
from stacks.sandbox.azure.aro import CLUSTER, AroService
from stacks.sandbox.azure.aro_rules import ranges_of
from stacks.sandbox.azure.store import AzureError, Resource, Store, guid, parent_of, type_of
from stacks.sandbox.azure.vaults import DELETED_VAULT, VAULT, VaultService
from stacks.sandbox.home import Home

SUBNET = "microsoft.network/virtualnetworks/subnets"
SECRET = "microsoft.keyvault/vaults/secrets"
DEPLOYMENT = "microsoft.resources/deployments"

_SOA = {"host": "ns1.sandbox.invalid.", "email": "sandbox.invalid", "serialNumber": 1, "minimumTTL": 300}


class Resources:
    def __init__(self, home: Home) -> None:
        self.home, self.store = home, Store()
        self.aro, self.aks = AroService(home, self.store), AksService(home, self.store)
        self.vaults = VaultService(self.store)

    def put(self, resource_id: str, body: Resource, tenant: str) -> Resource:
        resource = self.store.draft(resource_id, body)
        properties = resource["properties"]
        match resource["type"]:
            case "microsoft.managedidentity/userassignedidentities":
                ids = {key: guid(resource_id, key) for key in ("clientId", "principalId")}
                properties |= {**ids, "tenantId": tenant}
            case "microsoft.authorization/roleassignments":
                properties["scope"] = parent_of(resource_id)
            case "microsoft.network/virtualnetworks/subnets" if resource_id in self.store:
                if ranges_of(resource) != ranges_of(self.store.get(resource_id)):
                    self._refuse_if_in_use(resource_id, "InUseSubnetCannotBeUpdated")
            case "microsoft.keyvault/vaults":
                self.vaults.put(resource)
                properties["vaultUri"] = f"https://{self.home.address('azure')}/vaults/{resource['name']}/"
            case "microsoft.network/dnszones":
                properties["nameServers"] = [_SOA["host"]]
            case "microsoft.network/privateendpoints":
                for connection in properties.get("privateLinkServiceConnections") or ():
                    connection["properties"]["privateLinkServiceConnectionState"] = {"status": "Approved"}
            case "microsoft.redhatopenshift/openshiftclusters":
                self.aro.create(resource, tenant)
            case "microsoft.containerservice/managedclusters":
                self.aks.put(resource, tenant)
        self.store.put(resource)
        if resource["type"].endswith("dnszones"):
            key = "soaRecord" if "private" in resource["type"] else "SOARecord"
            self.store.put(self.store.draft(f"{resource_id}/SOA/@", {"properties": {key: _SOA}}))
        return self.get(resource_id)

    def get(self, resource_id: str) -> Resource:
        if type_of(resource_id) == DELETED_VAULT:
            return self.vaults.deleted(resource_id)
        resource = self.store.get(resource_id)
        properties = dict(resource["properties"])
        if self.aro.is_creating(resource_id):
            properties["provisioningState"] = "Creating"
        if resource["type"] == "microsoft.network/virtualnetworks":
            properties["subnets"] = self.store.under(resource_id, SUBNET)
        if resource["type"] == SECRET:
            del properties["value"]
        return {**resource, "properties": properties}

    def delete(self, resource_id: str) -> None:
        if type_of(resource_id) == SUBNET:
            self._refuse_if_in_use(resource_id, "InUseSubnetCannotBeDeleted")
        if type_of(resource_id) == CLUSTER:
            self.aro.delete(self.store.get(resource_id))
        if type_of(resource_id) == AKS_CLUSTER:
            self.aks.delete(self.store.get(resource_id))
        for each in (self.store.get(resource_id), *self.store.under(resource_id)):
            if each["type"] == VAULT:
                self.vaults.delete(each)
        self.store.delete(resource_id)

    def children(self, path: str) -> list[Resource]:
        return [
            self.get(each["id"])
            for each in self.store.under(path)
            if each["id"].count("/") == path.count("/") + 1
        ]

    def search(self, scope: str, odata_filter: str) -> list[Resource]:
        """Top-level resources, as `/resources` lists them."""
        wanted = dict(re.findall(r"(\w+) eq '([^']*)'", odata_filter.lower()))
        return [
            {key: value for key, value in each.items() if key != "properties"}
            for each in self.store.under(scope, wanted.get("resourcetype", ""))
            if each["id"].count("/") == 8
            and each["type"] not in (DEPLOYMENT, "microsoft.authorization/roleassignments")
            and wanted.get("name") in (None, each["name"].lower())
        ]

    def secret(self, vault_name: str, name: str) -> str | None:
        ending = f"/vaults/{vault_name}/secrets/{name}".lower()
        found = [each for each in self.store.under("", SECRET) if each["id"].lower().endswith(ending)]
        return found[0]["properties"]["value"] if found else None

    def _refuse_if_in_use(self, subnet_id: str, code: str) -> None:
        endpoints = (
            each["id"]
            for each in self.store.under("", "microsoft.network/privateendpoints")
            if each["properties"].get("subnet", {}).get("id", "").lower() == subnet_id.lower()
        )
        if user := self.aro.user_of(subnet_id) or next(endpoints, None):
            raise AzureError(400, code, f"{subnet_id} is in use by {user}.")
