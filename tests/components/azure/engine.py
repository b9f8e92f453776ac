"""What our Azure modules and pulumi_azure_native's resources answer under Pulumi's mocks."""

from tests.components.azure.harness import CLIENT, SUBNETS, VAULT, VNET, group_id, resource_id
from tests.support.mocked import Engine

WORKERS = {
    "infrastructureName": "prod-x7k2p",
    "zones": ["1", "2", "3"],
    "providerSpec": {
        "kind": "AzureMachineProviderSpec",
        "image": {"publisher": "azureopenshift", "offer": "aro4", "sku": "aro_419"},
        "osDisk": {"diskSizeGB": 128, "osType": "Linux"},
        "subnet": "workers",
    },
}
MODULE_OUTPUTS = {
    "subnet_ids": {"control-plane": SUBNETS["controlPlaneSubnetId"], "workers": SUBNETS["workerSubnetId"]},
    "vault_ids": {"workloads": VAULT, "connection": f"{VAULT}-admin"},
    "key_vault_url": "https://theirs.vault.azure.net/",
    "key_vault_has_rbac": True,
    "api_url": "https://api.invalid:6443",
    "console_url": "https://console.invalid/",
    "location": "eastus2",
    "control_plane_subnet_id": SUBNETS["controlPlaneSubnetId"],
    "worker_subnet_id": SUBNETS["workerSubnetId"],
    "oidc_issuer": "https://issuer.invalid/one",
    "client_id": CLIENT,
    "workers": WORKERS,
    "endpoint": "https://api.invalid",
    "ca_data": "",
    "node_resource_group": "MC_nodes",
    "domain_filters": ["example.com"],
}
NATIVE_CLUSTER = resource_id("native", "RedHatOpenShift/openShiftClusters/prod1a2b")


def _native(kind, name):
    """The id and the outputs of a resource of pulumi_azure_native."""
    match kind:
        case "ResourceGroup":
            return group_id("prod1a2b"), {"name": "prod1a2b"}
        case "VirtualNetwork":
            return VNET, {"name": "shared"}
        case "Subnet":
            return f"{VNET}/subnets/{name}", {}
        case "Vault":
            return VAULT, {}
        case "OpenShiftCluster":
            return NATIVE_CLUSTER, {
                "name": "prod1a2b",
                "apiserverProfile": {"url": "https://api.invalid:6443/", "ip": "192.0.2.1"},
                "consoleProfile": {"url": "https://console.invalid/"},
            }
    return name, {}


class AzureEngine(Engine):
    def native(self, args):
        return _native(args.typ.rpartition(":")[2], args.name)

    def module_outputs(self, variables):
        return MODULE_OUTPUTS


run = AzureEngine.run
