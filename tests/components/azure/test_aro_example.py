"""examples/aro with the real providers and Argo CD, and a cluster of the customer's as its ACM hub.

The tests share one deployment, and the last ones change and destroy it.
"""

import base64
import json
import shutil
import subprocess
from collections import Counter

import pytest
import yaml

from bridge.kube.kubeconfig import locate
from bridge.toolchain import install
from components.azure.identity import caller
from components.azure.settings import AzureSettings
from stacks.sandbox.azure.environment import CLIENT_ID
from stacks.sandbox.environment import KUBECTL
from tests.components.azure.harness import (
    ACCOUNT,
    SUBNETS,
    TENANT,
    VNET,
    Arm,
    customers_cluster,
    group_id,
    resource_id,
)
from tests.components.azure.sdk import mismatches
from tests.support.paths import ROOT
from tests.support.programs import run
from tests.support.project import Project
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "aro"
CLUSTER = resource_id("aro", "RedHatOpenShift/openShiftClusters/aro")
HUB = resource_id("theirs", "RedHatOpenShift/openShiftClusters/hub")
ZONE = resource_id("aro", "Network/dnsZones/openshift.example.com")
PRIVATE_ZONE = resource_id("aro", "Network/privateDnsZones/privatelink.vaultcore.azure.net")
TAGS = {"note": "[resourceGroup().id] ${x}"}


class Deployment:
    def __init__(self, project):
        self.project = project
        project.run("sandbox", "up")
        self.arm = Arm(project.sandbox)
        self._make_the_customers_hub()
        self.theirs = self.arm.list(f"{group_id('theirs')}/resources"), self.arm.get(HUB)
        self.up = project.run("up", "--json", "-v")
        self.handoff = project.handoff("aro")
        self.aro, self.hub = Kube(project.sandbox, "aro"), Kube(project.sandbox, "hub")

    def _make_the_customers_hub(self):
        self.arm.make_network()
        self.arm.grant(VNET)
        self.arm.put(HUB, **customers_cluster())

    def of_kind(self, path):
        return self.arm.list(resource_id("aro", path))

    def roles_on(self, scope):
        assignments = self.arm.list(f"{scope}/providers/Microsoft.Authorization/roleAssignments")
        return {
            each["properties"]["principalId"]: each["properties"]["roleDefinitionId"][-36:]
            for each in assignments
        }

    def connection_detail(self, key):
        (vault,) = (each for each in self.of_kind("KeyVault/vaults") if "-admin-" in each["name"])
        return self.arm.get(f"/vaults/{vault['name']}/secrets/aro-{key}")["value"]


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("aro") / "my project")
    shutil.copytree(EXAMPLE / "apps", project.path / "apps")
    document = yaml.safe_load((EXAMPLE / "stacks.yaml").read_text())
    azure = document["clusters"]["aro"]["azure"]
    azure["tags"], azure["aro"]["acm"] = TAGS, {"hub": "hub", "labels": {"tier": "1"}}
    document["clusters"]["hub"] = {
        "sandbox": True,
        "approvePlan": "auto",
        "azure": {**ACCOUNT, "resourceGroup": {"existing": "theirs"}, "aro": {"existing": "hub"}},
        "gitops": {"engine": "none"},
    }
    project.write("stacks.yaml", yaml.safe_dump(document))
    try:
        yield Deployment(project)
    finally:
        project.sandbox.down()


def test_the_handoff_has_what_azure_made(deployed):
    azure, cluster = deployed.handoff["azure"], deployed.arm.get(CLUSTER)
    assert azure["tenantId"] == TENANT
    assert azure["oidcIssuer"] == cluster["properties"]["clusterProfile"]["oidcIssuer"]
    assert azure["keyVaultUrl"] == deployed.arm.get(azure["keyVaultId"])["properties"]["vaultUri"]
    assert cluster["tags"].items() > TAGS.items()
    records = {each["name"]: each["properties"]["ARecords"] for each in deployed.arm.list(f"{ZONE}/A")}
    assert records == {
        "api.aro": [{"ipv4Address": "192.0.2.10"}],
        "*.apps.aro": [{"ipv4Address": "192.0.2.20"}],
    }


def test_an_existing_cluster_with_a_service_principal_hands_over_no_issuer(deployed):
    azure = deployed.project.handoff("hub")["azure"]
    assert (azure["clusterId"], azure["workerSubnetId"]) == (HUB, SUBNETS["workerSubnetId"])
    assert "oidcIssuer" not in azure


def test_the_nine_identities_have_their_roles(deployed):
    cluster, azure = deployed.arm.get(CLUSTER), deployed.handoff["azure"]
    (own,) = (
        deployed.arm.get(each)["properties"]["principalId"]
        for each in cluster["identity"]["userAssignedIdentities"]
    )
    operators = cluster["properties"]["platformWorkloadIdentityProfile"]["platformWorkloadIdentities"]
    names = {
        deployed.arm.get(each["resourceId"])["properties"]["principalId"]: name
        for name, each in operators.items()
    }
    assert len(names) == 8
    for each in operators.values():
        assert deployed.roles_on(each["resourceId"]) == {own: "ef318e2a-8334-4a05-9e4a-295a196c6a6e"}

    def granted(fact):
        return {
            names.get(principal, "the service"): role
            for principal, role in deployed.roles_on(azure[fact]).items()
        }

    on_subnets = {
        "aro-operator": "4436bae4-7702-4c84-919b-c4069ff25ee2",
        "cloud-controller-manager": "a1f96423-95ce-4224-ab27-4e3dc72facd4",
        "ingress": "0336e1d3-7a87-462b-b6db-342b63f7802c",
        "machine-api": "0358943c-7e01-48ba-8889-02cc51d78637",
    }
    assert granted("controlPlaneSubnetId") == granted("workerSubnetId") == on_subnets
    assert granted("vnetId") == {
        "cloud-network-config": "be7a6435-15ae-4171-8f30-4a343eff9e8f",
        "file-csi-driver": "0d7aedc0-15fd-4a67-a412-efad370c947e",
        "image-registry": "8b32b316-c2f5-4ddf-b05b-83dacd2d08b5",
        "the service": "42f3c60f-e7b1-46d7-ba56-6de681664342",
    }


def test_the_request_fits_the_sdks_model_and_has_the_pull_secret_by_reference(deployed):
    (deployment,) = deployed.of_kind("Resources/deployments")
    (body,) = deployment["properties"]["template"]["resources"]
    assert mismatches(body) == []
    assert deployment["properties"]["parameters"]["pullSecret"]["reference"]["secretName"] == "pull-secret"


def test_argo_cd_syncs_a_store_that_leads_to_the_identity(deployed):
    kind = "clustersecretstores.external-secrets.io"
    store = wait_for(lambda: deployed.aro.get(kind, "default"), "the store", 300)
    vault = store["spec"]["provider"]["azurekv"]
    reference, account = vault["authSecretRef"]["clientId"], vault["serviceAccountRef"]
    secret = deployed.aro.get("secret", reference["name"], reference["namespace"])["data"]
    client_id = base64.b64decode(secret[reference["key"]]).decode()
    assert client_id == deployed.handoff["addons"]["externalSecrets"]["clientId"]
    assert base64.b64decode(secret[vault["authSecretRef"]["tenantId"]["key"]]).decode() == TENANT

    identities = deployed.of_kind("ManagedIdentity/userAssignedIdentities")
    (identity,) = (each for each in identities if each["properties"]["clientId"] == client_id)
    (trust,) = (
        each["properties"] for each in deployed.arm.list(f"{identity['id']}/federatedIdentityCredentials")
    )
    assert trust["subject"] == f"system:serviceaccount:{account['namespace']}:{account['name']}"
    assert (trust["issuer"], trust["audiences"]) == (
        deployed.handoff["azure"]["oidcIssuer"],
        ["api://AzureADTokenExchange"],
    )
    roles = {
        each["properties"]["vaultUri"]: deployed.roles_on(each["id"])
        for each in deployed.of_kind("KeyVault/vaults")
    }
    assert roles.pop(vault["vaultUrl"]) == {
        identity["properties"]["principalId"]: "4633458b-17de-408a-b874-0445c86b69e6"
    }
    assert list(roles.values()) == [{}]
    live = wait_for(
        lambda: deployed.aro.get("serviceaccount", account["name"], account["namespace"]), "its account"
    )
    assert "azure.workload.identity/client-id" not in live["metadata"].get("annotations", {})


def test_every_app_syncs_in_its_project(deployed):
    def synced():
        applications = deployed.aro.list("applications", "openshift-gitops")
        return [
            each["spec"]["project"] for each in applications if each["status"]["sync"]["status"] == "Synced"
        ]

    wait_for(lambda: Counter(synced()) == {"default": 2, "platform": 9, "workloads": 1}, "all apps", 300)
    assert (
        deployed.aro.get("configmap", "federation", "storefront")["data"]["issuer"]
        == deployed.handoff["azure"]["oidcIssuer"]
    )
    name = f"{deployed.handoff['addons']['machinePools']['infrastructureName']}-batch-2"
    machine = deployed.aro.get("machineset", name, "openshift-machine-api")["spec"]["template"]["spec"]
    assert (
        machine["providerSpec"]["value"].items() >= {"vnet": "aro", "subnet": "workers", "zone": "2"}.items()
    )


def test_the_hub_gets_the_cluster_and_a_way_in_that_verifies_tls(deployed, tmp_path):
    assert deployed.hub.get("managedcluster", "aro")["metadata"]["labels"]["tier"] == "1"
    assert deployed.hub.get("klusterletaddonconfig", "aro", "aro")
    imported = base64.b64decode(deployed.hub.get("secret", "auto-import-secret", "aro")["data"]["kubeconfig"])
    assert who(imported.decode(), deployed, tmp_path) == "system:admin"


def test_both_kubeconfigs_work_and_the_printed_one_holds_no_credential(deployed, tmp_path):
    printed = deployed.project.run("kubeconfig", "aro").stdout
    assert list(yaml.safe_load(printed)["users"][0]["user"]) == ["exec"]
    assert (
        who(printed, deployed, tmp_path)
        == who(deployed.connection_detail("kubeconfig"), deployed, tmp_path)
        == "system:admin"
    )
    assert caller(AzureSettings.model_validate(ACCOUNT), deployed.arm.environ) == CLIENT_ID


def who(kubeconfig, deployed, folder):
    assert "insecure" not in kubeconfig
    (folder / "kubeconfig").write_text(kubeconfig)
    words = (
        f"--kubeconfig={folder / 'kubeconfig'}",
        f"--cache-dir={folder}",
        "auth",
        "whoami",
        "--output=json",
    )
    reply = run(install(KUBECTL) / "bin" / "kubectl", *words, env=deployed.arm.environ)
    return json.loads(reply)["status"]["userInfo"]["username"]


def test_a_certificate_that_cannot_be_verified_stops_the_bootstrap_with_advice(deployed):
    token_command = ["stacks-aro", "token", f"--cluster-id={CLUSTER}", f"--tenant-id={TENANT}"]
    connection = json.dumps({"endpoint": deployed.aro.endpoint, "token_command": token_command})
    environ = {name: value for name, value in deployed.arm.environ.items() if name != "SSL_CERT_FILE"}
    words = [locate("stacks-aro"), "wait-for-api", f"--connection={connection}"]
    done = subprocess.run(words, env=environ, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("give its CA as access.caFile.\n")


def test_no_credential_or_path_is_in_any_output_log_or_state(deployed):
    password = deployed.connection_detail("kubeadmin-password")
    assert password == deployed.arm.call("POST", f"{CLUSTER}/listCredentials")["kubeadminPassword"]
    key = json.loads(deployed.connection_detail("kubeconfig"))["users"][0]["user"]["client-key-data"]
    home = deployed.project.path
    states = [
        each for each in deployed.project.sandbox.state_dir.rglob("*") if each.suffix in (".json", ".tfstate")
    ]
    files = [*states, *home.glob(".stacks/logs/*"), *home.glob("gitops/values/*")]
    assert sum(each.suffix == ".tfstate" for each in states) == 8
    for text in (deployed.up.output, *(each.read_text() for each in files)):
        assert not any(each in text for each in (password, key, "PRIVATE KEY"))
    assert [each.name for each in states if str(home) in each.read_text()] == []


def test_a_second_plan_has_what_was_changed_by_hand_and_nothing_else(deployed):
    deployed.arm.call("DELETE", f"{ZONE}/A/api.aro")
    # Without it, the provider also does without the two minutes that it waits after deleting one.
    deployed.arm.call("DELETE", f"{PRIVATE_ZONE}/virtualNetworkLinks/aro")
    deployed.arm.call("PATCH", deployed.handoff["azure"]["vnetId"], {"tags": {"by": "hand"}})
    drift = deployed.project.run("drift", "aro", "--json", status=2)
    assert sorted(drift.changes()) == [
        ("cluster", 'azurerm_dns_a_record.this["api"]', "create"),
        ("network", "azurerm_private_dns_zone_virtual_network_link.vaults[0]", "create"),
        ("network", "azurerm_virtual_network.this[0]", "update"),
    ]


@pytest.mark.long
def test_destroy_removes_all_that_is_ours_and_nothing_of_the_customers(deployed):
    deployed.project.run("destroy", "--yes")
    assert deployed.arm.get(group_id("aro")) is None
    assert deployed.hub.get("managedcluster", "aro") is None
    assert deployed.aro.list("applications") == []
    assert (deployed.arm.list(f"{group_id('theirs')}/resources"), deployed.arm.get(HUB)) == deployed.theirs
