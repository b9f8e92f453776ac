"""Stand-in charts, fetched from the sandbox's repository and rendered by Helm."""

import json

import pytest

from stacks.sandbox import SandboxError, ServiceAccount, StandIn
from tests.support.programs import helm_template

pytestmark = pytest.mark.slow

CONTROLLER = ServiceAccount(
    ("controller", "account", "name"), ("controller", "account", "annotations"), "ctl"
)


@pytest.fixture
def render(emulator):
    def render(stand_in, values):
        emulator.sandbox.up(stand_ins=[stand_in])
        flags = (
            f"--version={stand_in.version}",
            f"--repo={emulator.sandbox.chart_repo_url}",
            "--include-crds",
        )
        documents = helm_template("release", stand_in.chart, values, *flags, env=emulator.environ)
        return {(each["kind"], each["metadata"]["name"]): each for each in documents}

    return render


def test_it_reads_service_accounts_at_their_paths_and_shows_all_values(render):
    annotations = {"eks.amazonaws.com/role-arn": "arn:aws:iam::012345678901:role/x", "flag": "no"}
    values = {
        "controller": {"account": {"name": "named", "annotations": annotations}},
        "text": '{{ .Values }} ${x} <&> "é"\n',
        "accountId": "012345678901",
    }

    objects = render(StandIn("paths", "1.0.0", (CONTROLLER, ServiceAccount())), values)

    assert objects["ServiceAccount", "named"]["metadata"]["annotations"] == annotations
    assert "annotations" not in objects["ServiceAccount", "release"]["metadata"]
    assert json.loads(objects["ConfigMap", "release-values"]["data"]["values.json"]) == values


def test_values_at_another_path_are_not_read(render):
    objects = render(
        StandIn("paths", "1.0.0", (CONTROLLER,)), {"controller": "x", "serviceAccount": {"name": "y"}}
    )

    assert [name for kind, name in objects if kind == "ServiceAccount"] == ["ctl"]


@pytest.mark.parametrize(
    ("asked", "served"),
    [("v1.2.3", "v1.2.3"), ("2.0.0-rc.1", "2.0.0-rc.1"), ("3.4.x", "3.4.0"), ("^5", "5.0.0")],
)
def test_any_version_is_served(render, asked, served):
    objects = render(StandIn("versions", asked), {})

    assert objects["ConfigMap", "release-values"]["data"]["version"] == served


def test_a_chart_name_is_no_path(emulator):
    with pytest.raises(SandboxError, match="no chart name"):
        emulator.sandbox.up(stand_ins=[StandIn("../secrets", "1.0.0")])
