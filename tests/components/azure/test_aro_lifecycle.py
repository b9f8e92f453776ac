"""A cluster's bad days, and the last release's cluster under this one, with the real providers."""

import base64
import json
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from bridge.toolchain import with_scripts_on_path
from tests.components.azure.harness import (
    ACCOUNT,
    CLIENT,
    SUBNETS,
    TENANT,
    VAULT,
    VNET,
    Arm,
    Tofu,
    customers_cluster,
    group_id,
    resource_id,
)
from tests.support.module import for_plain_tofu

pytestmark = [pytest.mark.slow, pytest.mark.long]

CLUSTER = resource_id("theirs", "RedHatOpenShift/openShiftClusters/dev")
DEPLOYMENT = "azurerm_resource_group_template_deployment.cluster[0]"
IN_THEIR_GROUP = {**ACCOUNT, "location": "eastus2", "resourceGroup": {"existing": "theirs"}}


def configure(project, azure, **more):
    project.configure({"dev": {"sandbox": True, "azure": IN_THEIR_GROUP | azure, **more}})


def started(project):
    project.run("sandbox", "up")
    arm = Arm(project.sandbox)
    arm.make_network()
    return arm


def with_a_service_principal(project, **aro):
    """In the customer's network, and with nothing else that the provider would wait for."""
    principal = {
        "clientId": CLIENT,
        "secret": {"name": "sp", "vaultId": resource_id("far", "KeyVault/vaults/far")},
    }
    azure = {"network": SUBNETS, "aro": {"servicePrincipal": principal, **aro}}
    configure(project, azure, gitops={"engine": "none"})


def test_a_failed_creation_is_retried_and_destroy_needs_no_deployment(project):
    with_a_service_principal(project, protect=True)
    arm = started(project)
    arm.next_creation("dev", error="QuotaExceeded")
    assert "QuotaExceeded" in project.run("up", status=1).output
    assert arm.get(CLUSTER)["properties"]["provisioningState"] == "Failed"

    with_a_service_principal(project, protect=True, workers={"count": 2})
    retry = project.run("up", "--json")
    assert ("terraform_data.creation[0]", "replace") in retry.changes(module="cluster")
    assert "a cluster that failed to be made is deleted first" in retry.output
    properties = arm.get(CLUSTER)["properties"]
    assert (properties["provisioningState"], properties["workerProfiles"][0]["count"]) == ("Succeeded", 2)

    arm.prune_deployments("theirs")
    project.run("drift")
    arm.call("PATCH", CLUSTER, {"properties": {"servicePrincipalProfile": {"clientId": "another"}}})
    assert "cluster.client_id" in project.run("drift", status=2).output
    project.run("up", "--refresh")
    project.run("drift")

    assert "protected" in project.run("destroy", "--yes", status=1).output
    with_a_service_principal(project, workers={"count": 2})
    project.run("destroy", "--yes", "--unprotect")
    assert arm.get(CLUSTER) is None


def test_a_creation_that_did_not_finish_cannot_be_called_existing_and_its_removal_is_named(project):
    with_a_service_principal(project)
    arm = started(project)
    arm.next_creation("dev", error="QuotaExceeded")
    project.run("up", status=1)

    configure(project, {"aro": {"existing": "dev"}}, gitops={"engine": "none"})
    assert "cannot switch between" in " ".join(project.run("up", "--yes", status=1).output.split())
    assert arm.get(CLUSTER)
    configure(project, {"keyVault": {}})
    assert "deletes the ARO cluster" in project.run("preview").output


def test_a_failed_creation_is_destroyed(project):
    configure(project, {"network": SUBNETS, "aro": {}}, addons={"externalSecrets": True})
    arm = started(project)
    arm.put(SUBNETS["workerSubnetId"], networkSecurityGroup={"id": "unlisted"})
    said = project.run("up", status=1).output
    assert "outside the sandbox, pullSecret is required" in said
    assert "preconfiguredNSG" in said
    assert arm.get(CLUSTER)

    assert "deletes the ARO cluster" in project.run("destroy", "--yes").output

    assert [each["id"] for each in arm.list(f"{group_id('theirs')}/resources")] == [VNET]


def test_the_user_is_told_to_delegate_how_to_upgrade_and_of_a_deletion_by_hand(project):
    azure = {"network": SUBNETS, "dnsZone": {"name": "example.com"}, "aro": {}}
    configure(project, azure, gitops={"engine": "none"})
    arm = started(project)
    arm.next_creation("dev", error="QuotaExceeded")
    assert "delegate example.com to ns1.sandbox.invalid." in project.run("up", status=1).output
    project.run("up")

    configure(project, azure | {"aro": {"version": "4.22.0"}}, gitops={"engine": "none"})
    advice = " ".join(project.run("preview", status=1).output.split())
    assert "--upgradeable-to" in advice and "oc adm upgrade channel" in advice

    configure(project, azure, gitops={"engine": "none"})
    arm.call("DELETE", CLUSTER)

    assert "deleted outside this stack" in project.run("drift", status=1).output
    project.run("destroy", "--yes", "--skip-unreachable")

    assert [each["id"] for each in arm.list(f"{group_id('theirs')}/resources")] == [VNET]


@pytest.mark.parametrize("pruned", [False, True])
def test_the_last_releases_cluster_is_taken_over_as_it_is(project, release, pruned):
    network, aro = SUBNETS | {"protect": True}, {"protect": True}
    azure = {"network": network, "dnsZone": {"name": "example.com"}, "aro": aro}
    configure(project, azure, addons={"externalSecrets": True})
    arm = started(project)
    project.run("up", environ=release)
    # A running cluster whose last update failed must not be taken for a failed creation.
    arm.call("PATCH", CLUSTER, {"properties": {"provisioningState": "Failed"}})
    if pruned:
        arm.prune_deployments("theirs")

    def in_azure():
        password = arm.call("POST", f"{CLUSTER}/listCredentials")
        return arm.list(f"{group_id('theirs')}/resources"), arm.deployments("theirs"), password

    before = in_azure()
    changes = project.run("up", "--json").changes()

    assert [each for each in changes if each[2] not in ("create", "update")] == [
        ("cluster", DEPLOYMENT, "forget")
    ]
    assert [each for each in changes if each[1].startswith("azurerm") and each[1] != DEPLOYMENT] == []
    assert in_azure() == before
    project.run("destroy", "--yes", "--unprotect")
    assert arm.get(CLUSTER) is None


def test_a_vault_keeps_the_last_releases_name_and_another_location_gets_another(project, release):
    def vault_in(location, **run):
        configure(project, {"keyVault": {}, "location": location})
        project.run("up", **run)
        (vault,) = arm.list(resource_id("theirs", "KeyVault/vaults"))
        return vault

    configure(project, {"keyVault": {}})
    arm = started(project)
    first = vault_in("eastus2", environ=release)
    arm.put(f"{first['id']}/secrets/one", value="kept")
    assert project.run("up", "--json").changes() == []
    project.run("destroy", "--yes")

    assert vault_in("westus2")["name"] != first["name"]

    assert vault_in("eastus2")["name"] == first["name"]
    assert arm.get(f"/vaults/{first['name']}/secrets/one") == {"value": "kept"}


def renew_the_administrators_certificate(tls):
    old = x509.load_pem_x509_certificate((tls / "admin.crt").read_bytes())
    ends = old.not_valid_after_utc + timedelta(days=90)
    new = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 2, old.not_valid_before_utc, ends, list(old.extensions)
    ).sign(serialization.load_pem_private_key((tls / "admin.key").read_bytes(), None), hashes.SHA256())
    (tls / "admin.crt").write_bytes(pem := new.public_bytes(serialization.Encoding.PEM))
    return base64.b64encode(pem).decode()


def test_the_stored_kubeconfig_follows_a_renewed_certificate(project, tmp_path):
    project.sandbox.up(kubernetes=["dev"], azure=True)
    arm = Arm(project.sandbox)
    arm.make_network()
    arm.grant(VNET)
    arm.put(VAULT)
    arm.put(CLUSTER, **customers_cluster())
    tofu = Tofu(tmp_path, "connection", ["external"])
    tofu.environ = with_scripts_on_path(arm.environ | for_plain_tofu(["external"]))
    given = {"cluster_id": CLUSTER, "api_url": "", "vault_id": VAULT, "sign_in": [f"--tenant-id={TENANT}"]}
    (tofu.folder / "terraform.tfvars.json").write_text(json.dumps(given))
    tofu("apply", "-auto-approve")
    tofu("plan", "-detailed-exitcode")
    renewed = renew_the_administrators_certificate(Path(arm.environ["SSL_CERT_FILE"]).parent)

    tofu("apply", "-auto-approve")

    stored = json.loads(arm.get("/vaults/theirs/secrets/dev-kubeconfig")["value"])
    assert stored["users"][0]["user"]["client-certificate-data"] == renewed


def test_a_teardown_is_refused_if_the_last_releases_module_would_leave_the_cluster(project, release):
    with_a_service_principal(project)
    arm = started(project)
    project.run("up", environ=release)
    arm.prune_deployments("theirs")

    assert "leave it running" in project.run("destroy", "--yes", status=1).output
    assert project.handoff()["azure"]["clusterName"] == "dev"
