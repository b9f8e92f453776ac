"""The components in a program of one's own, under Pulumi's mocks: what they ask of the engine."""

import json
import runpy

import pulumi
import pytest

from bridge.errors import Refused
from components import AroAddons, AroCluster, AzureInfrastructure, Handoff, OpenShiftGitOps
from components.catalog.checks import SettingsError
from components.gitops import GitOpsSettings, SecretSettings
from tests.components.azure.engine import NATIVE_CLUSTER, run
from tests.components.azure.harness import ACCOUNT, CLIENT, SUBNETS, SUBSCRIPTION, TENANT, VAULT, VNET
from tests.support.paths import ROOT

NEW = {**ACCOUNT, "location": "eastus2", "network": {"cidr": "10.0.0.0/22"}}


def test_a_cluster_takes_one_line_and_is_private_with_managed_identities():
    engine, facts = run(lambda: AroCluster("prod", azure=NEW).facts)
    cluster = engine.modules["prod.cluster"]
    assert engine.modules.keys() == {"prod.network", "prod.cluster", "prod.connection"}
    assert cluster["vars"]["service_principal"] is None
    assert (
        cluster["vars"]["create"]["api_visibility"]
        == cluster["vars"]["create"]["ingress_visibility"]
        == "Private"
    )
    assert (
        engine.modules["prod.connection"]["vars"]["vault_id"]
        == f"{VAULT}-admin"
        != facts["azure"]["keyVaultId"]
    )
    azurerm = cluster["providers"]["azurerm"]
    assert (azurerm["tenant_id"], azurerm["subscription_id"]) == (TENANT, SUBSCRIPTION)
    assert azurerm["features"]["key_vault"] == {"purge_soft_delete_on_destroy": False}


def test_an_existing_cluster_has_one_module_that_makes_nothing():
    azure = {**ACCOUNT, "resourceGroup": {"existing": "theirs"}, "aro": {"existing": "old"}}
    engine, facts = run(lambda: AroCluster("prod", azure=azure).facts)
    assert engine.modules.keys() == {"prod.cluster"}
    assert "create" not in engine.modules["prod.cluster"]["vars"]
    assert (facts["azure"]["clusterName"], facts["azure"]["vnetId"]) == ("old", VNET)


def test_credentials_alone_make_no_resource_group():
    engine, facts = run(lambda: AzureInfrastructure("prod", azure=ACCOUNT).facts)
    assert (engine.modules, facts["azure"]) == ({}, ACCOUNT)


def test_an_addon_of_ones_own_gets_a_workload_identity_on_its_service_account():
    role = {"id": CLIENT, "scope": "<<azure.vnetId>>"}
    own = {"chart": "mine", "repo": "https://h.invalid", "version": "1", "namespace": "mine"}
    own |= {"serviceAccounts": [{"name": "reader"}], "azure": {"roles": [role]}}

    def program():
        cluster = AroCluster("prod", azure=NEW)
        return (
            AroAddons("prod", cluster=cluster, addons={"mine": True}, catalog={"mine": own})["mine"]
            .charts[0]
            .values
        )

    engine, values = run(program)
    assert engine.modules["prod.mine"]["vars"]["roles"] == [{"id": CLIENT, "scope": VNET}]
    assert values["serviceAccount"]["annotations"]["azure.workload.identity/client-id"] == CLIENT


def test_the_store_follows_a_renamed_service_account_and_namespace():
    def program():
        moved = {"namespace": "secrets", "serviceAccount": "reader"}
        chosen = {"externalSecrets": moved, "clusterSecretStore": True}
        addons = AroAddons("prod", cluster=AroCluster("prod", azure=NEW), addons=chosen)
        return [addons[name].charts[0].values for name in chosen]

    engine, (operator, store) = run(program)
    assert engine.modules["prod.externalSecrets"]["vars"]["service_account"] == {
        "namespace": "secrets",
        "name": "reader",
    }
    assert operator["serviceAccount"] == {"name": "reader"}
    assert (store["identity"]["namespace"], store["identity"]["serviceAccount"]) == ("secrets", "reader")


def test_a_secret_of_the_users_cannot_hide_the_identitys():
    def program():
        cluster = AroCluster("prod", azure=NEW)
        addons = AroAddons("prod", cluster=cluster, addons={"externalSecrets": True})
        theirs = {"external-secrets-azure-identity": SecretSettings(namespace="a", data={})}
        with pytest.raises(Refused, match="externalSecrets has a Secret named"):
            Handoff("prod", cluster=cluster, addons=addons, secrets=theirs)

    run(program)


def test_bad_settings_are_refused_before_anything_is_declared():
    def program():
        with pytest.raises(SettingsError, match=r"prod: azure.aro.podCidr: it must be /18 or larger"):
            AroCluster("prod", azure={**NEW, "aro": {"podCidr": "10.128.0.0/24"}})

    assert run(program)[0].inputs == {}


@pytest.mark.slow
def test_the_hybrid_example_hands_over_native_and_terraform_outputs():
    config = {f"azure-native:{key}": value for key, value in {**ACCOUNT, "location": "eastus2"}.items()}
    config |= {"hybrid:pullSecretVaultId": f"{VAULT}2", "hybrid:repo": "https://git.invalid/p"}
    example = ROOT / "examples" / "hybrid-azure" / "__main__.py"
    engine, document = run(lambda: runpy.run_path(str(example))["handoff"].document, config)
    handoff = json.loads(document)
    assert handoff["custom"] == {"vnetName": "shared"}
    assert handoff["azure"]["clusterId"].endswith(
        "/prod1a2b/providers/Microsoft.RedHatOpenShift/openShiftClusters/prod"
    )
    assert handoff["addons"]["externalSecrets"]["clientId"] == CLIENT
    network = engine.modules["prod.network"]["vars"]
    assert (network["resource_group"], network["cidr"]) == ({"name": "prod1a2b", "create": False}, None)
    assert engine.modules["prod.cluster"]["vars"]["create"]["worker_subnet_id"] == f"{VNET}/subnets/workers"
    assert engine.modules["prod.externalSecrets"]["vars"]["roles"][0]["scope"] == VAULT
    assert json.loads(engine.inputs["prod.drain"]["target"])["namespace"] == "openshift-gitops"


@pytest.mark.slow
def test_a_native_cluster_is_wrapped_and_its_pull_secret_stays_out_of_the_handoff():
    from pulumi_azure_native import redhatopenshift

    def program():
        native = redhatopenshift.OpenShiftCluster(
            "native",
            resource_group_name="native",
            location="westeurope",
            cluster_profile={"version": "4.19.20", "pull_secret": pulumi.Output.secret("red-hat")},
            master_profile={"subnet_id": SUBNETS["controlPlaneSubnetId"]},
            worker_profiles=[{"subnet_id": SUBNETS["workerSubnetId"]}],
        )
        cluster = AroCluster.from_azure_native("prod", native, azure=ACCOUNT)
        with pytest.raises(SettingsError, match="has no OIDC issuer"):
            AroAddons("prod", cluster=cluster, addons={"externalSecrets": True})
        addons = AroAddons("prod", cluster=cluster, addons={"openshiftMonitoring": True})
        operator = OpenShiftGitOps(
            "prod", cluster=cluster, gitops=GitOpsSettings(repo="https://git.invalid/p")
        )
        return Handoff(
            "prod", cluster=cluster, addons=addons, gitops=operator.gitops, bootstrap=operator
        ).document

    engine, document = run(program)
    handoff = json.loads(document)
    assert engine.modules.keys() == {"prod.bootstrap"}
    assert NATIVE_CLUSTER in json.loads(engine.modules["prod.bootstrap"]["vars"]["reach"])["token_command"]
    assert handoff["cluster"] == {
        "name": "prod",
        "endpoint": "https://api.invalid:6443",
        "kubernetesVersion": "1.32",
    }
    assert (handoff["azure"]["resourceGroup"], handoff["azure"]["location"]) == ("native", "westeurope")
    assert "red-hat" not in document
