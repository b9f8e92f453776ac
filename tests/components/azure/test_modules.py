"""The modules' input cases, under `tofu test` with mocked providers."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from components import AroCluster
from tests.components.azure.engine import run
from tests.components.azure.harness import ACCOUNT, CLIENT, SUBNETS, VAULT, Tofu
from tests.components.azure.sdk import mismatches

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

CASES = Path(__file__).parent / "terraform"


@pytest.mark.parametrize("module", ["cluster", "identity", "infrastructure"])
def test_the_cases_of(module, tmp_path):
    tofu = Tofu(tmp_path, module, ["azuread", "azurerm", "external"])
    # Provisioners run even with mocked providers.
    (tmp_path / "stacks-aro").symlink_to(shutil.which("true"))
    tofu.environ["PATH"] = f"{tmp_path}{os.pathsep}{tofu.environ['PATH']}"
    cases = shutil.copy(CASES / f"{module}.tftest.hcl", tofu.folder)
    runs = len(re.findall(r"(?m)^run ", Path(cases).read_text()))
    assert f"{runs} passed, 0 failed" in tofu("test")


def test_a_service_principals_request_fits_the_sdks_model(tmp_path):
    settings = {
        "servicePrincipal": {"clientId": CLIENT, "secret": {"name": "sp"}},
        "pullSecret": {"name": "pull"},
        "version": "4.19.20",
        "outbound": "userDefinedRouting",
        "fips": True,
        "encryptionAtHost": True,
    }
    network = SUBNETS | {"attachedIds": [VAULT.replace("KeyVault/vaults", "Network/networkSecurityGroups")]}
    azure = {**ACCOUNT, "location": "eastus2", "network": network, "keyVault": {"id": VAULT}, "aro": settings}
    engine, _ = run(lambda: AroCluster("prod", azure=azure).facts)
    tofu = Tofu(tmp_path, "cluster", ["azuread", "azurerm", "external"])
    (tofu.folder / "terraform.tfvars.json").write_text(json.dumps(engine.modules["prod.cluster"]["vars"]))
    mocks = (CASES / "cluster.tftest.hcl").read_text().partition("\nvariables {")[0]
    (tofu.folder / "plan.tftest.hcl").write_text(f'{mocks}\nrun "plan" {{ command = plan }}\n')
    events = map(json.loads, tofu("test", "-verbose", "-json").splitlines())
    (changes,) = (each["test_plan"]["resource_changes"] for each in events if each["type"] == "test_plan")
    (creation,) = (each["change"]["after"] for each in changes if each["name"] == "creation")
    (body,) = creation["input"]["template"]["resources"]

    assert mismatches(body) == []
    assert "identity" not in body
    assert body["properties"]["networkProfile"]["preconfiguredNSG"] == "Enabled"
    assert body["properties"]["clusterProfile"]["fipsValidatedModules"] == "Enabled"
    assert body["properties"]["servicePrincipalProfile"]["clientId"] == CLIENT
    body["properties"]["workerProfiles"][0] |= {"diskSizeGb": 1, "count": "3"}
    body["properties"]["apiserverProfile"] |= {"visibility": "private", "ip": "192.0.2.1"}
    assert len(mismatches(body)) == 4
