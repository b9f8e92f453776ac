"""Starting, stopping, and recovering from whatever happened in between."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bridge.toolchain import PULUMI, require
from stacks.sandbox import Sandbox, SandboxError, services
from stacks.sandbox.control import Service
from tests.support.programs import is_alive, run
from tests.support.sandbox import Emulator, push, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my project"


@pytest.fixture
def sandbox(project):
    sandbox = Sandbox(project)
    yield sandbox
    sandbox.down()


def processes(sandbox):
    """The supervisor, then its services."""
    supervisor = psutil.Process(int((sandbox.state_dir.parent / "supervisor.lock").read_text()))
    return [supervisor, *supervisor.children(recursive=True)]


def all_ended(started):
    return not any(map(is_alive, started))


def served_files(sandbox, tmp_path):
    clone = tmp_path / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    environ = {"PATH": os.environ["PATH"]}
    run("git", "clone", sandbox.git_url, clone, env=environ)
    return {
        name: (clone / name).read_text() for name in run("git", "ls-files", env=environ, cwd=clone).split()
    }


def test_racing_ups_share_one_sandbox_that_outlives_them_until_down(sandbox, project):
    script = "import sys; from stacks.sandbox import Sandbox; print(Sandbox(sys.argv[1]).up())"
    racers = [
        subprocess.Popen([sys.executable, "-c", script, project], stdout=subprocess.PIPE) for _ in range(3)
    ]

    assert sorted(racer.communicate()[0] for racer in racers) == [b"False\n", b"False\n", b"True\n"]
    assert Emulator(sandbox).client("sts").get_caller_identity()["Account"] == "123456789012"

    started = processes(sandbox)
    (sandbox.state_dir / "unreadable" / "inside").mkdir(parents=True)
    (sandbox.state_dir / "unreadable").chmod(0)
    sandbox.down()

    assert not sandbox.running
    assert not sandbox.state_dir.exists()
    wait_for(lambda: all_ended(started), "every process to end")
    with pytest.raises(SandboxError, match="stacks sandbox up"):
        sandbox.variables()


def test_two_projects_share_nothing(sandbox, emulator):
    sandbox.up()

    Emulator(sandbox).client("sqs").create_queue(QueueName="mine")

    assert emulator.client("sqs").list_queues(QueueNamePrefix="mine").get("QueueUrls", []) == []
    assert sandbox.git_url != emulator.sandbox.git_url


@pytest.mark.parametrize("victim", [0, 1], ids=["supervisor", "service"])
def test_after_a_death_nothing_is_left_and_the_next_up_starts_clean(sandbox, victim):
    sandbox.up()
    (sandbox.state_dir / "stale.tfstate").touch()
    started = processes(sandbox)

    started[victim].kill()
    wait_for(lambda: all_ended(started), "every process to end")

    assert not sandbox.running
    said = []
    assert sandbox.up(progress=said.append)
    assert "starts clean" in said[0]
    assert [path.name for path in sandbox.state_dir.iterdir()] == ["passphrase"]


def test_it_stops_when_its_project_is_deleted(sandbox, project):
    sandbox.up()
    started = processes(sandbox)

    shutil.rmtree(project)

    wait_for(lambda: all_ended(started), "every process to end")


def test_a_service_that_dies_at_start_shows_its_log(sandbox, monkeypatch):
    broken = Service("aws", [sys.executable, "-c", "raise SystemExit('out of luck')"], ready=lambda: False)
    monkeypatch.setattr(services, "aws", lambda home: broken)

    with pytest.raises(SandboxError, match=r"(?s)sandbox's aws stopped.*aws\.log.*out of luck"):
        sandbox.up()

    assert not sandbox.running


def test_a_program_that_cannot_be_started_is_named(sandbox, monkeypatch):
    monkeypatch.setattr(
        services, "aws", lambda home: Service("aws", ["no-such-program"], ready=lambda: False)
    )

    with pytest.raises(SandboxError, match=r"(?s)sandbox's aws stopped.*no-such-program") as caught:
        sandbox.up()

    assert "Traceback" not in str(caught.value)


def test_other_platforms_are_told_so(sandbox, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "arm64")

    with pytest.raises(SandboxError, match="needs Linux on x86-64, and this is Darwin on arm64"):
        sandbox.up()


def test_changed_charts_are_committed_again_and_pushes_are_kept(sandbox, tmp_path):
    chart = tmp_path / "chart"
    chart.mkdir()
    (chart / "old.yaml").write_text("old")
    sandbox.up(charts={"gitops/chart": chart})
    push(sandbox.git_url, {"pushed.txt": "pushed", "gitops/chart/old.yaml": "edited"})

    sandbox.up(charts={"gitops/chart": chart})
    assert served_files(sandbox, tmp_path) == {"gitops/chart/old.yaml": "edited", "pushed.txt": "pushed"}

    (chart / "old.yaml").rename(chart / "new.yaml")
    sandbox.up(charts={"gitops/chart": chart})
    assert served_files(sandbox, tmp_path) == {"gitops/chart/new.yaml": "old", "pushed.txt": "pushed"}

    with pytest.raises(SandboxError, match="outside its Git repository"):
        sandbox.up(charts={"../chart": chart})


def test_the_users_credentials_reach_neither_services_nor_tools(sandbox, monkeypatch):
    names = [
        "AWS_PROFILE",
        "AWS_SESSION_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_ENDPOINT_URL_S3",
        "AWS_CONFIG_FILE",
    ]
    names += ["ARM_CLIENT_SECRET", "KUBECONFIG", "KUBE_TOKEN", "https_proxy", "PULUMI_CONFIG_PASSPHRASE"]
    for name in names:
        monkeypatch.setenv(name, "the user's own")
    monkeypatch.setenv("DATABASE_PASSWORD", "kept")
    sandbox.up()

    environ = sandbox.environ(os.environ)

    assert environ["DATABASE_PASSWORD"] == "kept"
    for variables in (environ, *(process.environ() for process in processes(sandbox))):
        assert "the user's own" not in variables.values()


def test_plain_pulumi_keeps_its_state_in_the_sandbox(sandbox, project):
    require(PULUMI)
    sandbox.up()
    (project / "Pulumi.yaml").write_text("name: plain\nruntime: python\n")
    environ = sandbox.environ(os.environ) | {"PULUMI_HOME": str(project / "pulumi-home")}

    run("pulumi", "stack", "init", "dev", env=environ, cwd=project)

    assert (sandbox.state_dir / ".pulumi" / "stacks" / "plain" / "dev.json").exists()
    assert stat.S_IMODE(Path(environ["PULUMI_CONFIG_PASSPHRASE_FILE"]).stat().st_mode) == 0o600


def test_importing_it_loads_no_engine():
    script = "import sys, stacks.sandbox; print(*sys.modules)"

    loaded = set(run(sys.executable, "-c", script, env=os.environ).split())

    assert not loaded & {
        "pulumi",
        "botocore",
        "ministack",
        "kubernetes",
        "cryptography",
        "hypercorn",
        "pydantic",
    }
