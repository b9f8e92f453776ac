"""`stacks sandbox`, as a user types it."""

import json
import os
import subprocess
import sys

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
