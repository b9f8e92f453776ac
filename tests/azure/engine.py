"""A program under Pulumi's mocks, in which each of our modules answers with the outputs that it declares."""

import asyncio
import contextvars
import re
from pathlib import Path

import pulumi

from bridge.values import decode, encode
from tests.azure.harness import CLIENT, SUBNETS, VAULT, VNET, group_id, resource_id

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


class Engine(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs, self.modules = {}, {}

    def new_resource(self, args):
        self.inputs[args.name] = args.inputs
        identifier, outputs = _native(args.typ.rpartition(":")[2], args.name)
        if args.typ.endswith(":TerraformModule"):
            module = self.modules[args.name] = {
                key: decode(args.inputs.get(key)) for key in ("vars", "providers")
            }
            text = "\n".join(each.read_text() for each in Path(decode(args.inputs["source"])).glob("*.tf"))
            assert module["vars"].keys() <= set(re.findall(r'(?m)^variable "(\w+)"', text))
            declared = re.findall(r'(?m)^output "(\w+)"', text)
            outputs = {
                "outputs": {name: encode(MODULE_OUTPUTS.get(name, name)) for name in declared},
                "sensitiveNames": [],
            }
        return identifier, args.inputs | outputs

    def call(self, args):
        return {}


def run(program, config=None):
    """The engine's records, and what the program returned, with its Outputs resolved."""
    engine, results = Engine(), []

    def in_a_context_of_its_own():
        asyncio.set_event_loop(asyncio.new_event_loop())
        pulumi.runtime.set_mocks(engine, project="hybrid", stack="prod")
        pulumi.runtime.set_all_config(config or {})
        pulumi.runtime.test(lambda: pulumi.Output.from_input(program()).apply(results.append))()

    contextvars.Context().run(in_a_context_of_its_own)
    return engine, results[0]
