"""The Terraform modules and Helm charts in the package are well formed."""

import json
import os
import shutil
import subprocess

import pytest

from bridge.terraform.interface import inspect
from bridge.toolchain import HELM, require
from tests.support.module import tofu
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

PACKAGES = ("components", "gitops", "stacks")
MODULES = sorted({file.parent for file in ROOT.glob("components/**/*.tf")})
CHARTS = sorted(file.parent for package in PACKAGES for file in (ROOT / package).rglob("Chart.yaml"))
REQUIRED_VALUES = {
    # As the first release wrote them, so that the chart goes on taking those.
    "chart-of-charts": ["--values", ROOT / "tests/compat/1/demo-values.yaml"],
    "chart": ["--values", ROOT / "examples/operator/values.yaml"],
    "cluster-issuer": ["--set", "name=public,ingressClass=nginx"],
}


def test_every_terraform_file_is_formatted():
    for folder in (*PACKAGES, "examples", "benchmarks"):
        tofu(ROOT / folder, "fmt", "-check", "-recursive", "-diff", environ=os.environ)


@pytest.mark.parametrize(
    "component", sorted({module.parent for module in MODULES}), ids=lambda path: path.parent.name
)
def test_every_module_is_valid(component, tmp_path):
    """Those of one component in one root, so that a large provider is loaded once."""
    shutil.copytree(component, tmp_path / "modules")
    calls, providers = {}, set()
    for module in (each for each in MODULES if each.parent == component):
        interface = inspect(module)
        providers |= interface["providers"].keys()
        required = (name for name, variable in interface["variables"].items() if variable["required"])
        calls[module.name] = {
            "source": f"./modules/{module.name}",
            **dict.fromkeys(required, "${var.unknown}"),
        }
    (tmp_path / "main.tf.json").write_text(json.dumps({"variable": {"unknown": {}}, "module": calls}))
    tofu(tmp_path, "init", environ=os.environ, providers=providers)
    assert json.loads(tofu(tmp_path, "validate", "-json", environ=os.environ))["diagnostics"] == []


@pytest.mark.parametrize("chart", CHARTS, ids=lambda path: path.name)
def test_every_chart_lints(chart):
    linted = subprocess.run(
        [require(HELM), "lint", "--strict", chart, *REQUIRED_VALUES.get(chart.name, ())],
        capture_output=True,
        text=True,
        check=False,
    )
    assert linted.returncode == 0, linted.stdout
