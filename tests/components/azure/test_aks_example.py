"""examples/aks with the real providers and Argo CD, and with the addons that need what a team has already."""

import shutil

import pytest
import yaml

from tests.components.azure.harness import TENANT, Arm, group_id, resource_id
from tests.support.apps import write_chart
from tests.support.paths import ROOT
from tests.support.sandbox import Kube

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "aks"
CLUSTER = resource_id("dev", "ContainerService/managedClusters/dev")
ZONE = resource_id("dev", "Network/dnsZones/dev.example.com")
VAULT = resource_id("theirs", "KeyVault/vaults/theirs")
BACKUPS = resource_id("theirs", "Storage/storageAccounts/backups")
DNS_ZONE_CONTRIBUTOR, READER, SECRETS_USER = "befefa01", "acdd72a7", "4633458b"
BLOB_CONTRIBUTOR, SNAPSHOT_CONTRIBUTOR, DISK_RESTORER = "ba92f5b4", "7efff54f", "b50d9833"


def grants(arm, scope):
    """(addon, the start of the role's id) pairs."""
    identities = arm.list(resource_id("dev", "ManagedIdentity/userAssignedIdentities"))
    names = {each["properties"]["principalId"]: each["name"].removeprefix("dev-") for each in identities}
    found = (e["properties"] for e in arm.list(f"{scope}/providers/Microsoft.Authorization/roleAssignments"))
    return {(names[each["principalId"]], each["roleDefinitionId"][-36:][:8]) for each in found}


def test_one_run_makes_the_cluster_and_its_addons_identities(project):
    shutil.copytree(EXAMPLE / "modules", project.path / "modules")
    document = yaml.safe_load((EXAMPLE / "stacks.yaml").read_text())
    dev = document["clusters"]["dev"]
    del dev["approvePlan"]
    dev["azure"]["keyVault"] = {"id": VAULT}
    dev["addons"] |= {"externalSecrets": True, "clusterSecretStore": True}
    dev["addons"]["velero"] = {"storageAccount": "backups", "storageResourceGroup": "theirs"}
    dev["addons"]["certManager"]["clusterIssuers"] = {"public": {}}
    reader = {"id": "acdd72a7-3385-48ef-bd42-f606fba81ae7", "scope": "${{ azure.keyVaultId }}"}
    dev["apps"] = {"shop": {"path": "apps/shop", "azure": {"roles": [reader]}}}
    write_chart(project, "apps/shop")
    project.write("stacks.yaml", yaml.safe_dump(document))
    project.run("sandbox", "up")
    arm = Arm(project.sandbox)
    arm.put(group_id("theirs"))
    arm.put(BACKUPS)
    arm.put(VAULT, tenantId=TENANT, sku={"family": "A", "name": "standard"}, enableRbacAuthorization=True)

    planned = project.run("preview", "--json")
    assert ("aks", "azurerm_kubernetes_cluster.this", "create") in planned.changes()
    assert ("externalDns", 'azurerm_dns_zone.this["dev.example.com"]', "create") in planned.changes()
    assert planned.cluster().get("deferred", {}).keys() <= {"bootstrap"}
    project.run("up", "--approve", planned.cluster()["planId"], "--wait")

    handoff, kube = project.handoff(), Kube(project.sandbox, "dev")
    issuer = arm.get(CLUSTER)["properties"]["oidcIssuerProfile"]["issuerURL"]
    assert (handoff["azure"]["clusterId"], handoff["azure"]["oidcIssuer"]) == (CLUSTER, issuer)
    assert handoff["addons"]["externalDns"]["nameServers"] == {"dev.example.com": ["ns1.sandbox.invalid."]}
    assert grants(arm, ZONE) == {("externalDns", DNS_ZONE_CONTRIBUTOR), ("certManager", DNS_ZONE_CONTRIBUTOR)}
    assert grants(arm, group_id("dev")) == {("externalDns", READER)}
    assert grants(arm, VAULT) == {("externalSecrets", SECRETS_USER), ("app-shop", READER)}
    assert grants(arm, BACKUPS) == {("velero", BLOB_CONTRIBUTOR), ("velero", READER)}
    nodes = group_id("MC_dev_dev_eastus2")
    assert grants(arm, nodes) == {("velero", SNAPSHOT_CONTRIBUTOR), ("velero", DISK_RESTORER)}
    addons = {each: handoff["addons"][each] for each in ("externalDns", "certManager", "velero")}
    for name, facts in {**addons, "app-shop": handoff["apps"]["shop"]}.items():
        identity = resource_id("dev", f"ManagedIdentity/userAssignedIdentities/dev-{name}")
        (trust,) = (each["properties"] for each in arm.list(f"{identity}/federatedIdentityCredentials"))
        subject = f"system:serviceaccount:{facts['namespace']}:{facts['serviceAccount']}"
        assert (trust["issuer"], trust["subject"]) == (issuer, subject)
        account = kube.get("serviceaccount", facts["serviceAccount"], facts["namespace"])["metadata"]
        client_id = arm.get(identity)["properties"]["clientId"]
        assert account["annotations"]["azure.workload.identity/client-id"] == client_id
    assert kube.get("clustersecretstore", "default")
    (solver,) = kube.get("clusterissuer", "public")["spec"]["acme"]["solvers"]
    assert solver["dns01"]["azureDNS"] == {
        "hostedZoneName": "dev.example.com",
        "subscriptionID": handoff["azure"]["subscriptionId"],
        "resourceGroupName": "dev",
        "environment": "AzurePublicCloud",
        "managedIdentity": {"clientID": addons["certManager"]["clientId"]},
    }
    assert "kube" not in (
        project.sandbox.state_dir / "terraform/aks-example/dev/dev.cluster.tfstate"
    ).read_text().replace("kubernetes_version", "")

    project.run("drift")
    dev["addons"]["externalDns"] = {"zoneIds": [ZONE]}
    project.write("stacks.yaml", yaml.safe_dump(document))
    zone_is_given = project.run("preview", "--json").changes(module="externalDns")
    assert zone_is_given == [('azurerm_dns_zone.this["dev.example.com"]', "forget")]

    project.run("destroy", "--yes")
    assert kube.list("applications") == []
    assert arm.get(group_id("dev")) is None
    assert arm.get(VAULT) and arm.list(f"{BACKUPS}/providers/Microsoft.Authorization/roleAssignments") == []
