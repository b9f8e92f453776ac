"""A forked plugin behaves as one that Pulumi started itself."""

import signal
import stat
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from bridge.plugin.fork_server import ForkServer
from bridge.plugin.start import FORK_SERVER_VARIABLE
from bridge.toolchain import with_scripts_on_path
from tests.bridge.pool.harness import is_gone, plain_environ
from tests.support.sandbox import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")]


class Plugins:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        others = set(psutil.Process().children())
        self.forks = stack.enter_context(
            closing(ForkServer(["s3://bucket", "gs://bucket", "azblob://container"]))
        )
        self.variables = self.forks.variables()
        (self.server,) = set(psutil.Process().children()) - others

    def start(self):
        """The process that Pulumi would know, and the one that listens."""
        known = subprocess.Popen(
            ["pulumi-resource-gitops-bridge", "127.0.0.1:1"],
            env=with_scripts_on_path(plain_environ() | self.variables),
            cwd=self.folder,
            stdout=subprocess.PIPE,
        )
        self.stack.enter_context(known)
        self.stack.callback(known.kill)
        port = int(known.stdout.readline())
        (listening,) = (
            each
            for each in psutil.Process().children(recursive=True)
            if not is_gone(each.pid) and port in {it.laddr.port for it in each.net_connections()}
        )
        return known, listening


@pytest.fixture
def plugins(tmp_path):
    with ExitStack() as stack:
        yield Plugins(tmp_path, stack)


def test_each_plugin_is_a_fork_of_a_private_server_that_has_no_threads(plugins, tmp_path):
    forks = [plugins.start()[1] for _ in range(2)]

    assert set(plugins.server.children()) == set(forks)
    assert {each.cwd() for each in forks} == {str(tmp_path)}
    assert plugins.server.num_threads() == 1
    assert stat.S_IMODE(Path(plugins.variables[FORK_SERVER_VARIABLE]).parent.stat().st_mode) == 0o700


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_fork_ends_with_the_process_that_pulumi_knows(plugins, number, status):
    known, fork = plugins.start()
    known.send_signal(number)

    assert known.wait(60) == status
    wait_for(lambda: is_gone(fork.pid), "the fork to end")


def test_the_server_leaves_nothing_behind(plugins):
    plugins.forks.close()

    assert is_gone(plugins.server.pid)
    assert not Path(plugins.variables[FORK_SERVER_VARIABLE]).parent.exists()


def test_pulumi_sees_a_fork_crash(plugins):
    known, fork = plugins.start()
    fork.kill()

    assert known.stdout.read() == b""
    known.wait(60)


def test_plugins_do_without_a_server_that_was_killed(plugins):
    _, fork = plugins.start()
    plugins.server.kill()
    wait_for(lambda: is_gone(plugins.server.pid), "the server to end")

    known, listening = plugins.start()

    assert listening.pid == known.pid
    assert not is_gone(fork.pid)


def test_a_fork_has_its_own_clusters_variables(project):
    hooks = {"preApply": 'echo "$STACKS_PROJECT_DIR $STACKS_FORK_SERVER" > "$STACKS_CLUSTER.seen"'}
    project.write("m/main.tf", 'resource "terraform_data" "this" {}')
    project.configure({name: {"modules": {"m": {"source": "./m", "hooks": hooks}}} for name in "ab"})

    project.run("up")

    assert {each.name: each.read_text().strip() for each in project.path.glob("*.seen")} == {
        name: str(project.path) for name in ("a.seen", "b.seen")
    }
