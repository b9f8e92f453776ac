"""Ids to write settings with, and a customer's way into the stand-in for Azure."""

import os
import shutil

import requests

from bridge.toolchain import TOFU, require
from components.azure.modules import MODULES
from stacks.sandbox.azure.aro_rules import NETWORK_CONTRIBUTOR
from stacks.sandbox.azure.environment import CLIENT_ID
from stacks.sandbox.azure.store import guid
from stacks.sandbox.environment import is_users_own
from tests.support.module import for_plain_tofu
from tests.support.programs import run

TENANT = "11111111-1111-4111-8111-111111111111"
SUBSCRIPTION = "22222222-2222-4222-8222-222222222222"
CLIENT = "33333333-3333-4333-8333-333333333333"
ACCOUNT = {"tenantId": TENANT, "subscriptionId": SUBSCRIPTION}


def group_id(name):
    return f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{name}"


def resource_id(group, path):
    return f"{group_id(group)}/providers/Microsoft.{path}"


VNET = resource_id("theirs", "Network/virtualNetworks/shared")
VAULT = resource_id("theirs", "KeyVault/vaults/theirs")
SUBNETS = {"controlPlaneSubnetId": f"{VNET}/subnets/a", "workerSubnetId": f"{VNET}/subnets/b"}


class Arm:
    def __init__(self, sandbox):
        self.environ = sandbox.environ(os.environ)
        self.url = f"https://{self.environ['ARM_METADATA_HOSTNAME']}"
        self._session = requests.Session()
        self._session.trust_env, self._session.verify = False, self.environ["SSL_CERT_FILE"]
        reply = self._session.post(f"{self.url}/{TENANT}/oauth2/v2.0/token", data={"client_id": CLIENT_ID})
        self._session.headers["Authorization"] = f"Bearer {reply.json()['access_token']}"

    def call(self, method, path, body=None):
        """None if there is no such thing."""
        reply = self._session.request(method, self.url + path, json=body)
        assert reply.status_code in (200, 201, 202, 404), reply.text
        return reply.json() if reply.content and reply.ok else None

    def get(self, path):
        return self.call("GET", path)

    def put(self, path, **properties):
        return self.call("PUT", path, {"location": "eastus2", "properties": properties})

    def list(self, path):
        return self.get(path)["value"]

    def make_network(self):
        self.put(group_id("theirs"))
        for each in (VNET, *SUBNETS.values()):
            self.put(each)

    def grant(self, scope, role=NETWORK_CONTRIBUTOR, principal=CLIENT):
        path = f"{scope}/providers/Microsoft.Authorization/roleAssignments/{guid(scope, role, principal)}"
        return self.put(path, roleDefinitionId=role, principalId=principal)["id"]

    def next_creation(self, name, **fault):
        """With an `error` code it fails, and it takes `seconds`."""
        self.call("PUT", f"/sandbox/faults/{name}", fault)

    def deployments(self, group):
        return self.list(resource_id(group, "Resources/deployments"))

    def prune_deployments(self, group):
        for each in self.deployments(group):
            self.call("DELETE", each["id"])


def customers_cluster(**changes):
    """The properties of one with a service principal. It needs `make_network`, and a `grant` on the VNet."""
    workers = {"count": 3, "diskSizeGB": 128, "vmSize": "Standard_D4s_v5"}
    properties = {
        "clusterProfile": {"domain": "theirs", "resourceGroupId": group_id("their-nodes")},
        "servicePrincipalProfile": {"clientId": CLIENT, "clientSecret": "theirs"},
        "masterProfile": {"subnetId": SUBNETS["controlPlaneSubnetId"], "vmSize": "Standard_D8s_v5"},
        "workerProfiles": [{"subnetId": SUBNETS["workerSubnetId"], **workers, **changes.pop("workers", {})}],
        "apiserverProfile": {},
        "ingressProfiles": [{"name": "default"}],
    }
    return properties | {key: properties.get(key, {}) | each for key, each in changes.items()}


class Tofu:
    """One of our modules as a root of its own, in a copy."""

    def __init__(self, folder, module, providers):
        shutil.copytree(MODULES, folder / "modules")
        self.folder = folder / "modules" / module
        clean = {name: value for name, value in os.environ.items() if not is_users_own(name)}
        self.environ = clean | for_plain_tofu(providers)
        self("init")

    def __call__(self, command, *arguments):
        return run(require(TOFU), command, "-no-color", *arguments, env=self.environ, cwd=self.folder)
