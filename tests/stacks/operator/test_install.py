"""The chart, the health check and the command line, with no cluster."""

import json
import os
import sys
from datetime import UTC, datetime

import pytest
import yaml

from bridge.toolchain import install
from stacks.operator.controller import status
from stacks.operator.controller.decide import Due, Held, Idle
from stacks.operator.policy import Policy
from stacks.operator.protocol import Report
from stacks.operator.resource import API_VERSION, KIND, ClusterStack, Run, Status
from stacks.operator.schemas import generated_files
from stacks.sandbox.services import ARGOCD
from tests.stacks.operator.harness import stacks
from tests.support.paths import ROOT
from tests.support.programs import run

NOW = datetime(2026, 1, 1, tzinfo=UTC)
EXAMPLE = ROOT / "examples/operator/values.yaml"


def test_the_generated_files_are_current():
    for path, text in generated_files().items():
        assert path.read_text() == text, "Run: python -m stacks.operator.schemas"


def test_the_controller_loads_no_engine_and_no_cloud():
    script = "import sys, stacks.cli.operator, stacks.operator.controller.main; print(*sys.modules)"
    loaded = {each.partition(".")[0] for each in run(sys.executable, "-c", script, env=os.environ).split()}
    assert "kopf" in loaded
    assert not loaded & {"pulumi", "grpc", "botocore", "azure", "components"}


def test_the_controller_reads_the_values_as_they_were_given(tmp_path):
    rendered = yaml.safe_load_all(stacks("operator", "manifests", "-f", EXAMPLE, "--set", "maxJobs=3"))
    (settings,) = (each["data"]["settings.yaml"] for each in rendered if each["kind"] == "ConfigMap")
    (tmp_path / "settings.yaml").write_text(settings)
    expected = Policy.read(EXAMPLE).model_copy(update={"max_jobs": 3})
    assert Policy.read(tmp_path / "settings.yaml").model_dump() == expected.model_dump()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["manifests"], "image"),
        (["manifests", "-f", EXAMPLE, "--set", "maxJob=3"], "maxJob"),
        (
            ["manifests", "-f", EXAMPLE, "--set", "namespaces.infra.sources={https://*.example.com}"],
            "sources",
        ),
        (["manifests", "-f", EXAMPLE, "-n", "infra"], "own namespace"),
    ],
)
def test_bad_values_are_refused(project, arguments, message):
    assert message in project.run("operator", *arguments, status=1).stderr


def test_bad_settings_are_refused(project):
    file = project.write("settings.yaml", "image: i\nnamespaces: {infra: {sources: ['*']}}\n")
    assert (
        "namespaces.infra.serviceAccounts"
        in project.run("operator", "run", "--config", file, status=1).stderr
    )


def described(result, verdict, generation=1):
    metadata = {"namespace": "n", "name": "a", "uid": "u", "resourceVersion": 1, "generation": 1}
    state = Status(active_run=Run(job="j", action="reconcile", inputs="i", started_at=NOW))
    state = status.after_run(state, Report(result=result, message="why"), NOW)
    stack = ClusterStack(metadata=metadata, spec={}, status=state)
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {"name": "a", "generation": generation},
        "status": status.described(stack, verdict, NOW).as_json(),
    }


@pytest.fixture(scope="module")
def argocd_cm(tmp_path_factory):
    file = tmp_path_factory.mktemp("argocd") / "argocd-cm.json"
    patch = yaml.safe_load(stacks("operator", "health-check"))
    file.write_text(
        json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, **patch})
    )
    return file


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stack", "health"),
    [
        (
            {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": "a", "generation": 1}},
            "Progressing",
        ),
        (described("changed", Idle(NOW)), "Healthy"),
        (described("changed", Idle(NOW), generation=2), "Progressing"),
        (described("unchanged", Due("reconcile", None, "i", routine=True)), "Healthy"),
        (described("changed", Due("reconcile", None, "new", routine=False)), "Progressing"),
        (described("pending", Idle(NOW)), "Suspended"),
        (described("drifted", Idle(NOW)), "Degraded"),
        (described("failed", Due("reconcile", None, "i", routine=True)), "Degraded"),
        (described("changed", Held("DependencyNotReady", "why")), "Progressing"),
        (described("changed", Held("NotAllowed", "why", stalled=True)), "Degraded"),
    ],
)
def test_argo_cd_reads_the_health(argocd_cm, tmp_path, stack, health):
    (tmp_path / "stack.json").write_text(json.dumps(stack))
    command = [install(ARGOCD) / "bin/argocd", "admin", "settings", "resource-overrides", "health"]
    said = run(*command, tmp_path / "stack.json", "--argocd-cm-path", argocd_cm, env={"HOME": str(tmp_path)})
    assert f"STATUS: {health}\n" in said
