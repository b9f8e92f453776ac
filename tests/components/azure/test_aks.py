"""AKS without an engine: its settings, its addons' modules, and their values in the real charts."""

import base64
import json

import pulumi
import pytest

from bridge.terraform.outline import Outline
from bridge.values import leaves
from components import AksAddons, AksCluster
from components.azure.aks_cluster import AksMakers
from tests.components.aws.harness import render
from tests.components.azure.engine import run
from tests.components.azure.harness import ACCOUNT, CLIENT, SUBSCRIPTION, TENANT, VAULT, group_id, resource_id
from tests.support.config import mistakes_in

ZONE = resource_id("dns", "Network/dnsZones/example.com")
AZURE = {**ACCOUNT, "aks": {"existing": "prod", "resourceGroup": "platform"}}
AKS = "azurerm_kubernetes_cluster"
RUNNING = {
    "id": "a",
    "kubernetes_version": "1.34",
    "oidc_issuer_enabled": True,
    "oidc_issuer_url": "https://i",
}
ADDONS = {
    "externalDns": {"zones": ["example.com"]},
    "certManager": {"zoneIds": [ZONE]},
    "externalSecrets": {},
    "clusterSecretStore": {},
    "velero": {"storageAccount": "backups"},
}


def cluster(addons=None, **azure):
    return {"azure": AZURE | azure, "addons": addons or {}, "gitops": {"repo": "https://git.invalid/a.git"}}


def declared(addons):
    """The modules' variables, and each addon's facts and main chart."""

    def program():
        made = AksCluster("prod", azure=AZURE | {"keyVault": {"id": VAULT}})
        return {
            each.name: {"facts": dict(each.facts), "chart": vars(each.charts[0])}
            for each in AksAddons("prod", cluster=made, addons=addons)
        }

    engine, found = run(program)
    return {name.removeprefix("prod."): each["vars"] for name, each in engine.modules.items()}, found


def test_all_the_addons_are_accepted(tmp_path):
    assert mistakes_in(tmp_path, prod=cluster(ADDONS, keyVault={"id": VAULT})) == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (cluster(aks={"resourceGroup": "a"}), "existing is required"),
        (cluster(aks={"existing": "a"}), "resourceGroup is required"),
        (cluster(dnsZone={"id": ZONE}), "use addons.externalDns.zones"),
        (cluster({"externalDns": True}), "externalDns needs `zones` or `zoneIds`"),
        (cluster({"externalDns": {"zoneIds": ["Z123"]}}), "by resource id"),
        (cluster({"externalSecrets": True}), "needs azure.keyVault"),
        (cluster({"velero": True}), "velero needs `storageAccount`"),
        (cluster({"velero": {"storageAccount": "abc", "forceDestroy": True}}), "no meaning on this kind"),
        (cluster({"openshiftLogging": True}), "needs an ARO cluster"),
        (cluster({"karpenter": True}), "needs an EKS cluster"),
        (
            cluster({"certManager": True}) | {"handoff": {"a": "${{ addons.certManager.clientId }}"}},
            'no "clientId"',
        ),
        (cluster() | {"handoff": {"a": "${{ azure.consoleUrl }}"}}, 'azure hands over no "consoleUrl"'),
    ],
)
def test_a_mistake_is_found_before_any_run(tmp_path, settings, said):
    (mistake,) = mistakes_in(tmp_path, prod=settings)
    assert said in mistake


def test_two_entries_cannot_be_one_cluster(tmp_path):
    (mistake,) = mistakes_in(tmp_path, a=cluster(), b=cluster())
    assert "the AKS cluster platform/prod is taken by a.azure.aks" in mistake


def test_an_addon_of_the_users_for_azure_runs_on_aks_too(tmp_path):
    role = {"id": CLIENT, "scope": "<<azure.clusterId>>"}
    own = {"chart": "c", "repo": "https://c.invalid", "version": "1", "namespace": "c", "clouds": ["azure"]}
    own |= {"serviceAccounts": [{"name": "c"}], "azure": {"roles": [role]}}
    assert mistakes_in(tmp_path, prod=cluster({"own": True}) | {"catalog": {"own": own}}) == []


def test_each_identity_has_its_roles_and_no_more():
    modules, addons = declared(ADDONS)
    account = resource_id("platform", "Storage/storageAccounts/backups")
    assert [each["scope"] for each in modules["velero"]["roles"]] == [
        account,
        account,
        *[group_id("MC_nodes")] * 2,
    ]
    assert [each["scope"] for each in modules["externalSecrets"]["roles"]] == [VAULT]
    assert modules["externalDns"]["zones"] == {"names": ["example.com"], "lists_them": True}
    assert modules["certManager"]["zones"] == {"names": None, "ids": [ZONE], "lists_them": False}
    assert modules["externalDns"]["roles"] == modules["certManager"]["roles"] == []
    assert addons["clusterSecretStore"]["chart"]["namespace"] == "external-secrets"


def test_cert_manager_without_zones_gets_no_identity():
    modules, addons = declared({"certManager": True})
    assert "certManager" not in modules
    assert "azure" not in json.dumps(addons)


@pytest.mark.parametrize(
    ("planned", "is_pending", "version"),
    [
        (None, False, None),
        ({}, True, None),
        ({AKS: [RUNNING | {"id": None}]}, True, "1.34"),
        ({AKS: [RUNNING | {"oidc_issuer_url": ""}]}, True, "1.34"),
        ({AKS: [RUNNING]}, False, "1.34"),
        ({AKS: [RUNNING], "azapi_update_resource": [{}]}, False, pulumi.UNKNOWN),
    ],
)
def test_what_a_preview_may_believe_of_a_cluster_whose_module_changes(planned, is_pending, version):
    makers = AksMakers([Outline(planned=planned)])
    assert (makers.is_pending, makers.version) == (is_pending, version)


def rendered(real_charts, name, **overrides):
    modules, addons = declared(ADDONS | {name: ADDONS[name] | overrides})
    chart = type("Chart", (), addons[name]["chart"])
    return modules[name]["service_account"], render(real_charts / chart.chart, chart)


def secret_text(objects, key):
    (text,) = (each["data"][key] for each in objects if each["kind"] == "Secret" and key in each["data"])
    return base64.b64decode(text).decode()


@pytest.mark.parametrize("overrides", [{}, {"namespace": "elsewhere", "serviceAccount": "renamed"}])
@pytest.mark.parametrize("name", ["externalDns", "certManager", "externalSecrets", "velero"])
def test_the_real_chart_runs_as_the_account_that_the_identity_trusts(real_charts, name, overrides):
    trusted, objects = rendered(real_charts, name, **overrides)
    (account,) = (
        each["metadata"]
        for each in objects
        if each["kind"] == "ServiceAccount" and each["metadata"]["name"] == trusted["name"]
    )
    (pod,) = (
        each["spec"]["template"]
        for each in objects
        if each["kind"] == "Deployment"
        and each["spec"]["template"]["spec"]["serviceAccountName"] == trusted["name"]
    )
    assert account["namespace"] == trusted["namespace"]
    # External Secrets asks for its own token, and refuses an id that is both here and in its Secret.
    by_webhook = name != "externalSecrets"
    assert (account.get("annotations") or {}).get("azure.workload.identity/client-id") == (
        CLIENT if by_webhook else None
    )
    assert pod["metadata"]["labels"].get("azure.workload.identity/use") == ("true" if by_webhook else None)


def test_the_real_external_dns_finds_its_zones(real_charts):
    _, objects = rendered(real_charts, "externalDns")
    assert json.loads(secret_text(objects, "azure.json")) == {
        "cloud": "AzurePublicCloud",
        "tenantId": TENANT,
        "subscriptionId": "zone_subscription_id",
        "resourceGroup": "zone_resource_group",
        "useWorkloadIdentityExtension": True,
    }
    found = [value for _, value in leaves(objects)]
    assert {
        "--provider=azure",
        "--domain-filter=example.com",
        "--txt-owner-id=platform-prod",
        "/etc/kubernetes",
    } <= {*found}


def test_the_real_velero_is_told_of_the_node_resource_group_and_no_key(real_charts):
    _, objects = rendered(real_charts, "velero")
    assert secret_text(objects, "cloud").split() == [
        f"AZURE_SUBSCRIPTION_ID={SUBSCRIPTION}",
        "AZURE_RESOURCE_GROUP=MC_nodes",
        "AZURE_CLOUD_NAME=AzurePublicCloud",
    ]
    (location,) = (each["spec"] for each in objects if each["kind"] == "BackupStorageLocation")
    assert (location["provider"], location["objectStorage"]) == (
        "azure",
        {"bucket": "velero", "prefix": "platform-prod"},
    )
    assert location["config"] == {
        "useAAD": "true",
        "subscriptionId": SUBSCRIPTION,
        "resourceGroup": "platform",
        "storageAccount": "backups",
    }
