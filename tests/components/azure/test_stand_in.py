"""The stand-in for Azure refuses what Azure does. No server runs here."""

import pytest

from stacks.sandbox.azure import deployments
from stacks.sandbox.azure.aro import Fault
from stacks.sandbox.azure.resources import Resources
from stacks.sandbox.azure.store import AzureError, guid
from stacks.sandbox.home import Home
from tests.components.azure.harness import (
    SUBNETS,
    SUBSCRIPTION,
    TENANT,
    VAULT,
    VNET,
    Arm,
    customers_cluster,
    group_id,
    resource_id,
)

CLUSTER = resource_id("theirs", "RedHatOpenShift/openShiftClusters/dev")
WORKERS = SUBNETS["workerSubnetId"]
GROUP = {"id": resource_id("theirs", "Network/networkSecurityGroups/theirs")}
PRECONFIGURED = {"networkProfile": {"preconfiguredNSG": "Enabled"}}


class InProcess(Arm):
    def __init__(self, home):
        self.resources = Resources(home)

    def put(self, path, location="eastus2", **properties):
        return self.resources.put(path, {"location": location, "properties": properties}, TENANT)

    def refusal(self, path, **properties):
        with pytest.raises(AzureError) as raised:
            self.put(path, **properties)
        return raised.value.code

    def deploy(self, resources, **parameters):
        template = {
            "parameters": {key: {"type": "SecureString"} for key in parameters},
            "resources": resources,
        }
        body = {"properties": {"template": template, "parameters": parameters}}
        return deployments.deploy(
            self.resources, resource_id("theirs", "Resources/deployments/a"), body, TENANT
        )


@pytest.fixture
def azure(tmp_path):
    """A cluster that passes every check fails with `Passed`, as there is no API server to install it on."""
    home = Home(tmp_path)
    home.cluster("dev").mkdir(parents=True)
    home.reserve("azure")
    made = InProcess(home)
    made.make_network()
    made.resources.aro.faults["dev"] = Fault("Passed")
    return made


@pytest.mark.parametrize(
    "changes",
    [
        {"clusterProfile": {"version": "4.9.0"}},
        {"clusterProfile": {"pullSecret": "copied wrongly"}},
        {"masterProfile": {"vmSize": "Standard_D4s_v5"}},
        {"workers": {"vmSize": "Standard_B4ms"}},
        {"workers": {"vmSize": "Standard_D4s_v6"}, "clusterProfile": {"version": "4.18.1"}},
        {"workers": {"diskSizeGB": 64}},
    ],
)
def test_a_bad_request_leaves_no_cluster(azure, changes):
    assert azure.refusal(CLUSTER, **customers_cluster(**changes)) == "InvalidParameter"
    assert CLUSTER not in azure.resources.store


@pytest.mark.parametrize(
    ("subnets", "properties", "changes", "code"),
    [
        ([WORKERS], {"networkSecurityGroup": GROUP}, {}, "InvalidLinkedVNet"),
        ([WORKERS], {"networkSecurityGroup": GROUP}, PRECONFIGURED, "InvalidLinkedVNet"),
        (SUBNETS.values(), {"networkSecurityGroup": GROUP}, PRECONFIGURED, "Passed"),
        ([WORKERS], {"addressPrefix": "10.0.0.0/28"}, {}, "InvalidLinkedVNet"),
        ([WORKERS], {"addressPrefix": "10.0.0.0/27"}, {}, "Passed"),
    ],
)
def test_subnets_must_suit_the_cluster(azure, subnets, properties, changes, code):
    azure.grant(group_id("theirs"))
    for each in subnets:
        azure.put(each, **properties)
    assert azure.refusal(CLUSTER, **customers_cluster(**changes)) == code


def test_a_route_table_needs_the_roles_too_and_the_failed_cluster_can_only_be_deleted(azure):
    azure.grant(VNET)
    azure.put(WORKERS, routeTable={"id": resource_id("theirs", "Network/routeTables/out")})
    assert azure.refusal(CLUSTER, **customers_cluster()) == "InvalidResourceProviderPermissions"
    assert azure.refusal(CLUSTER, **customers_cluster()) == "RequestNotAllowed"


@pytest.mark.parametrize(
    ("lacking", "code"),
    [
        (None, "Passed"),
        ("ingress", "InvalidWorkloadIdentityPermissions"),
        ("image-registry", "InvalidWorkloadIdentityPermissions"),
        ("cluster", "InvalidClusterMSIPermissions"),
    ],
)
def test_each_managed_identity_needs_a_role(azure, lacking, code):
    names = "cluster aro-operator cloud-controller-manager cloud-network-config disk-csi-driver"
    names += " file-csi-driver image-registry ingress machine-api"
    ids = {
        each: resource_id("theirs", f"ManagedIdentity/userAssignedIdentities/{each}")
        for each in names.split()
    }
    contributor = "b24988ac-6180-42a0-ab88-20f7382dd24c"
    for name, each in ids.items():
        principal = azure.put(each)["properties"]["principalId"]
        azure.grant(group_id("theirs"), guid("another") if name == lacking else contributor, principal)
    identity = {"userAssignedIdentities": {ids.pop("cluster"): {}}}
    operators = {"platformWorkloadIdentities": {name: {"resourceId": each} for name, each in ids.items()}}
    body = {"identity": identity, "properties": customers_cluster(platformWorkloadIdentityProfile=operators)}
    with pytest.raises(AzureError) as raised:
        azure.resources.put(CLUSTER, body, TENANT)
    assert raised.value.code == code


def test_a_subnet_in_use_keeps_its_range(azure):
    azure.put(WORKERS, addressPrefixes=["10.0.0.0/24"])
    azure.put(resource_id("theirs", "Network/privateEndpoints/one"), subnet={"id": WORKERS})
    azure.put(WORKERS, addressPrefix="10.0.0.0/24", serviceEndpoints=[])
    assert azure.refusal(WORKERS, addressPrefixes=["10.0.0.0/23"]) == "InUseSubnetCannotBeUpdated"


def test_a_deleted_vault_keeps_its_name_everywhere_until_it_is_recovered_or_purged(azure):
    azure.put(VAULT)
    azure.put(f"{VAULT}/secrets/one", value="kept")
    azure.resources.delete(group_id("theirs"))
    azure.put(group_id("theirs"))
    assert azure.refusal(VAULT, location="westus") == "VaultAlreadyExists"
    assert azure.refusal(VAULT, location="westus", createMode="recover") == "ResourceNotFound"

    azure.put(VAULT, createMode="recover")
    assert azure.resources.secret("theirs", "one") == "kept"

    azure.resources.delete(VAULT)
    place = f"/subscriptions/{SUBSCRIPTION}/providers/Microsoft.KeyVault/locations/eastus2"
    azure.resources.vaults.purge(f"{place}/deletedVaults/theirs")
    azure.put(VAULT, location="westus")
    assert azure.resources.secret("theirs", "one") is None


def test_no_secret_is_made_up_in_a_group_that_the_sandbox_has(azure):
    with pytest.raises(AzureError, match="has no"):
        azure.deploy([], pull={"reference": {"keyVault": {"id": VAULT}, "secretName": "pull"}})


def test_a_failed_deployment_names_no_resources(azure):
    cluster = {"type": "Microsoft.RedHatOpenShift/openShiftClusters", "name": "dev"}
    properties = azure.deploy([cluster | {"properties": customers_cluster()}])["properties"]
    assert properties["provisioningState"] == "Failed"
    assert "outputResources" not in properties
