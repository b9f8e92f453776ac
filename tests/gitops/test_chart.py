"""The chart-of-charts and the values file, as the real Helm reads them."""

import base64
import json
import subprocess

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bridge.toolchain import HELM, require
from gitops import CHART_OF_CHARTS
from gitops.text import to_json, to_yaml
from tests.support.deployment import plan

DIALECTS = [
    "012345678901",
    "374e949253",
    "1e3",
    "Y",
    "no",
    "1.30",
    "0o17",
    "1_000",
    "~",
    "",
    "12:30",
    "2001-01-01",
]
TEXTS = st.text(st.characters(codec="utf-8"), max_size=12)


def helm(*arguments, values):
    command = [require(HELM), *arguments, "--values=-"]
    return subprocess.run(command, input=values.encode(), capture_output=True, check=False)


def applications(values):
    reply = helm("template", CHART_OF_CHARTS, values=to_yaml(values))
    assert reply.returncode == 0, reply.stderr
    return [each for each in yaml.safe_load_all(reply.stdout) if each]


@pytest.fixture(scope="module")
def read_by_helm(tmp_path_factory):
    chart = tmp_path_factory.mktemp("echo")
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (chart / "templates").mkdir()
    (chart / "templates" / "echo.yaml").write_text("json: {{ .Values | toJson | b64enc }}")

    def read(text):
        reply = helm("template", chart, values=text)
        assert reply.returncode == 0, reply.stderr
        return json.loads(base64.b64decode(yaml.safe_load(reply.stdout)["json"]))

    return read


@settings(max_examples=5)
@given(st.lists(TEXTS, min_size=20, max_size=40))
@example([*DIALECTS, "a\n", "{{ .x }}", "\x7f\x85\u2028", "🙂", "<<", "a: b", "- a", "#"])
def test_strings_stay_strings_in_the_file_and_in_the_annotation(read_by_helm, texts):
    document = {"list": texts, "keys": dict.fromkeys(texts, 1)}

    assert read_by_helm(to_yaml(document)) == document
    assert read_by_helm(to_json(document)) == document


def test_an_apps_values_pass_through_its_application_unchanged(read_by_helm):
    values = {
        "texts": [*DIALECTS, "{{ .x }}", "🙂"],
        "port": 443,
        "size": 10000000,
        "unset": None,
        "z": "line\n",
    }

    (application,) = applications(plan(values=values).values)

    source = application["spec"]["source"]
    assert read_by_helm(source["helm"]["values"]) == values
    assert "size: 10000000\n" in source["helm"]["values"]
    assert (source["repoURL"], source["chart"]) == ("public.ecr.aws/karpenter", "karpenter")
    assert "finalizers" not in application["metadata"]


def test_only_enabled_apps_are_rendered():
    values = plan().values

    assert applications({**values, "gitops": {**values["gitops"], "enabled": []}}) == []


@pytest.mark.parametrize(
    ("broken", "named"),
    [
        ({"apps": None}, "apps"),
        ({"gitops": None}, "gitops"),
        ({"aws": {"accountId": 12345678901}}, "accountId"),
    ],
)
def test_a_broken_document_renders_nothing(broken, named):
    reply = helm("template", CHART_OF_CHARTS, values=to_yaml({**plan().values, **broken}))

    assert (reply.returncode, reply.stdout) == (1, b"")
    assert named in reply.stderr.decode()


def test_the_chart_passes_helm_lint():
    reply = helm("lint", "--strict", CHART_OF_CHARTS, values=to_yaml(plan().values))

    assert reply.returncode == 0, reply.stdout
