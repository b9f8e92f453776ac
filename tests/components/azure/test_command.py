"""`stacks-aro` signs in as the provider does, and fails in one line."""

import json
import subprocess

import pytest
from azure import identity

from bridge import entra
from bridge.kube.kubeconfig import locate
from components.azure.command import sign_in
from components.azure.identity import caller
from components.azure.settings import AzureSettings
from components.caller import CredentialsError
from stacks.sandbox import Sandbox
from tests.components.azure.harness import ACCOUNT, CLIENT, TENANT, VNET, Arm, customers_cluster, resource_id

GONE = (
    f"--cluster-id={resource_id('none', 'RedHatOpenShift/openShiftClusters/gone')}",
    f"--tenant-id={TENANT}",
)


@pytest.mark.parametrize(
    ("environ", "kind"),
    [
        ({}, identity.AzureCliCredential),
        ({"ARM_CLIENT_ID": CLIENT, "ARM_USE_MSI": "false"}, identity.AzureCliCredential),
        ({"ARM_CLIENT_ID": CLIENT, "ARM_USE_OIDC": "true"}, identity.ClientAssertionCredential),
        (
            {"ARM_CLIENT_ID": CLIENT, "ARM_USE_OIDC": "1", "ARM_CLIENT_SECRET": "s"},
            identity.ClientSecretCredential,
        ),
    ],
)
def test_the_providers_variables_choose_the_credential(environ, kind):
    assert type(entra.credential(TENANT, None, "https://login.invalid", environ)) is kind


def test_a_government_cluster_has_its_own_endpoints():
    assert sign_in.endpoints("usgovernment", {}).resource_manager == "https://management.usgovcloudapi.net"


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    made = Sandbox(tmp_path_factory.mktemp("azure"))
    try:
        made.up(kubernetes=["plain"], azure=True)
        yield made
    finally:
        made.down()


def command(sandbox, *words, **variables):
    environ = Arm(sandbox).environ | variables
    return subprocess.run(
        [locate("stacks-aro"), *words], env=environ, capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_a_clusters_own_application_signs_in_with_a_token_file(sandbox, tmp_path):
    (tmp_path / "token").write_text("federated\n")
    oidc = {"ARM_CLIENT_SECRET": "", "ARM_USE_OIDC": "true"}
    azure, environ = (
        AzureSettings.model_validate({**ACCOUNT, "clientId": CLIENT}),
        Arm(sandbox).environ | oidc,
    )
    assert caller(azure, environ | {"ARM_OIDC_TOKEN_FILE_PATH": str(tmp_path / "token")}) == CLIENT
    without = {name: value for name, value in environ.items() if "ID_TOKEN" not in name}
    with pytest.raises(CredentialsError, match="there is no ARM_OIDC_TOKEN"):
        caller(azure, without)


@pytest.mark.slow
def test_a_cluster_that_is_gone_has_no_token_and_empty_facts(sandbox):
    token = command(sandbox, "token", *GONE)
    assert (token.returncode, token.stdout) == (1, "")
    assert token.stderr.startswith("stacks-aro: (ResourceNotFound)")
    assert len(token.stderr.splitlines()) == 1
    assert set(json.loads(command(sandbox, "describe", *GONE).stdout).values()) == {""}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "said"),
    [
        (
            ("wait-for-gitops", "--timeout=0"),
            "has not brought its CRDs (Application, ApplicationSet, AppProject)",
        ),
        (("workers",), "none of the installer's worker MachineSets"),
    ],
)
def test_what_a_cluster_lacks_is_named(sandbox, words, said):
    connection = json.dumps({"kubeconfig": str(sandbox.kubeconfig), "context": "plain"})
    done = command(sandbox, *words, f"--connection={connection}")
    assert done.returncode == 1
    assert said in done.stderr


@pytest.mark.slow
@pytest.mark.long
def test_a_creation_under_way_is_awaited_and_anothers_cluster_is_left_alone(project):
    sandbox, cluster = project.sandbox, resource_id("theirs", "RedHatOpenShift/openShiftClusters/slow")
    sandbox.up(kubernetes=["slow"], azure=True)
    arm, flags = Arm(sandbox), (f"--cluster-id={cluster}", f"--tenant-id={TENANT}")
    arm.make_network()
    arm.grant(VNET)
    arm.next_creation("slow", seconds=15)
    tags = {"gitops-bridge-stack": "test/ours"}
    public, private = (customers_cluster(apiserverProfile={"visibility": e}) for e in ("Public", "Private"))
    arm.call("PUT", cluster, {"location": "eastus2", "tags": tags, "properties": public})
    assert arm.get(cluster)["properties"]["provisioningState"] == "Creating"

    def create(properties):
        deployment = json.dumps({"template": {"resources": [{"properties": properties}]}})
        return command(sandbox, "create", "--owner=test/ours", *flags, DEPLOYMENT=deployment).stderr

    assert create(public) == ""
    assert arm.get(cluster)["properties"]["provisioningState"] == "Succeeded"
    assert "cannot change apiVisibility (is Public)" in create(private)

    for action in ("create", "delete"):
        assert (
            "is left alone" in command(sandbox, action, "--owner=test/other", *flags, DEPLOYMENT="{}").stderr
        )
    assert arm.get(cluster)
    for _ in range(2):
        assert command(sandbox, "delete", "--owner=test/ours", *flags).returncode == 0
        assert arm.get(cluster) is None
