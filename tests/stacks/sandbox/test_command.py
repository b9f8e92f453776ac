"""`stacks sandbox`, as a user types it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from stacks.sandbox import Sandbox
from tests.support.programs import run

pytestmark = pytest.mark.slow

STACKS = (sys.executable, "-m", "stacks")
STACKS_YAML = """
project: shop
clusters:
  real: {}
  dev:
    sandbox: true
    aws: {region: eu-west-1, accountId: "012345678901"}
"""
WHO_AM_I = """
from botocore.session import Session
sts = Session().create_client("sts")
print(sts.get_caller_identity()["Account"], sts.meta.region_name)
"""
IGNORES_THE_ENDPOINT = """
import urllib.request
try:
    urllib.request.urlopen("https://queue.sandbox.invalid")
except OSError as error:
    print(error.reason)
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "it's my $project"
    folder.mkdir()
    (folder / "stacks.yaml").write_text(STACKS_YAML)
    yield folder
    Sandbox(folder).down()


def stacks(project, *arguments):
    return subprocess.run([*STACKS, "sandbox", *arguments], cwd=project, capture_output=True, text=True)


def test_a_shell_that_loads_env_reaches_the_clusters_account_until_down(project):
    started = json.loads(stacks(project, "up", "--json").stdout)
    assert json.loads(stacks(project, "env", "--json").stdout)["AWS_ENDPOINT_URL"] == started["aws"]

    script = 'eval "$("$0" -m stacks sandbox env)" && test -f "$KUBECONFIG" && "$0" -c "$1"'
    environ = os.environ | {"AWS_PROFILE": "production"}
    answer = run("sh", "-c", script, sys.executable, WHO_AM_I, env=environ, cwd=project)
    assert answer == "012345678901 eu-west-1\n"

    (project / "stacks.yaml").write_text("clusters: [broken")
    assert stacks(project, "down").stdout == "Stopped the sandbox.\n"
    assert not Sandbox(project).running


def test_in_that_shell_no_tool_reaches_a_real_cloud_and_tofu_is_at_hand(project, tmp_path):
    stacks(project, "up")
    (aws := tmp_path / "aws").write_text('#!/bin/sh\necho "$@"\n')
    aws.chmod(0o755)
    # Twice, as in a shell that is in use. The host is under .invalid, should the proxy not be heeded.
    load = 'eval "$("$0" -m stacks sandbox env)"'
    script = f'{load} && {load} && aws sqs list-queues && tofu version && "$0" -c "$1"'
    environ = os.environ | {"PATH": f"{tmp_path}:{os.defpath}"}
    lines = run(
        "sh", "-c", script, sys.executable, IGNORES_THE_ENDPOINT, env=environ, cwd=project
    ).splitlines()

    assert lines[0] == f"--endpoint-url {Sandbox(project).aws_url} sqs list-queues"
    assert lines[1].startswith("OpenTofu v")
    assert lines[-1] == "Tunnel connection failed: 403 Forbidden"


@pytest.mark.long
def test_env_puts_kubectl_on_the_cluster_that_it_is_given(project):
    clusters = dict.fromkeys(("blue", "green"), "{sandbox: true, kubernetes: {}}")
    lines = "".join(f"  {name}: {entry}\n" for name, entry in clusters.items())
    (project / "stacks.yaml").write_text(f"project: shop\nclusters:\n{lines}")
    stacks(project, "up", "blue")
    early = stacks(project, "env", "green", "--json")
    assert "stacks sandbox up green" in early.stderr
    assert json.loads(Path(json.loads(early.stdout)["KUBECONFIG"]).read_text())["contexts"] == []

    stacks(project, "up")
    for name in clusters:
        file = Path(json.loads(stacks(project, "env", name, "--json").stdout)["KUBECONFIG"])
        config = json.loads(file.read_text())
        assert (config["current-context"], len(config["contexts"])) == (name, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["env"], "The sandbox is not running. Start it with `stacks sandbox up`."),
        (["env", "real"], "real is not a sandbox cluster."),
        (["up", "deb"], 'Did you mean "dev"?'),
    ],
)
def test_mistakes_exit_1_with_a_sentence(project, arguments, message):
    done = stacks(project, *arguments)

    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
