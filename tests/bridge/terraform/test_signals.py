"""However a run ends, nothing that it made is forgotten, and the next run resumes."""

import json
import os
import shutil
import signal
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from bridge.terraform.folder import WORK_DIR
from bridge.terraform.locks import StateLock
from bridge.toolchain import TOFU, require
from tests.support.module import resources_in
from tests.support.programs import is_alive
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

GATED = """
    variable "folder" { type = string }
    resource "null_resource" "first" {
      triggers = { folder = var.folder }
      provisioner "local-exec" {
        working_dir = self.triggers.folder
        command     = "echo first >> made"
      }
      provisioner "local-exec" {
        when        = destroy
        working_dir = self.triggers.folder
        command     = "test ! -e fail-destroy && echo first >> destroyed"
      }
    }
    resource "null_resource" "second" {
      triggers = null_resource.first.triggers
      provisioner "local-exec" {
        working_dir = self.triggers.folder
        command     = <<-EOT
          touch waiting
          while [ -e gate ]; do sleep 0.1; done
          test ! -e fail && echo second >> made
        EOT
      }
    }
    output "id" { value = null_resource.second.id }
"""


class Run:
    """A module whose second resource waits at a gate, and another module that comes after it."""

    def __init__(self, project, **top):
        self.project, self.folder = project, project.path / "outside"
        self.gate = project.write("outside/gate", "")
        project.write("gated/main.tf", GATED)
        project.write(
            "after/main.tf", 'variable "id" {}\nresource "terraform_data" "after" { input = var.id }'
        )
        modules = {
            "gated": {"source": "./gated", "vars": {"folder": str(self.folder)}},
            "after": {"source": "./after", "vars": {"id": "${{ modules.gated.id }}"}},
        }
        project.configure({"dev": {"modules": modules}}, **top)
        self.started = []

    def start_until_gate(self):
        process = self.project.start("up", start_new_session=True)
        wait_for(lambda: (self.folder / "waiting").exists() or process.poll() is not None, "the gate")
        assert process.poll() is None, process.communicate()
        self.started = psutil.Process(process.pid).children(recursive=True)
        assert self.named("terraform-provi")[0].parent().cmdline()[-3] == "bridge.pool.server"
        return process

    def named(self, *names):
        return [each for each in self.started if each.is_running() and each.name().startswith(names)]

    def lines(self, name):
        return (self.folder / name).read_text().split()

    def resources(self, module):
        file = self.project.path / f".stacks/state/terraform/test/dev/{module}.tfstate"
        return resources_in(file) if file.exists() and file.read_text() else []

    @property
    def published(self):
        return (self.project.path / "gitops/values/dev.yaml").exists()


@pytest.fixture
def run(project):
    made = Run(project)
    yield made
    made.gate.unlink(missing_ok=True)


def wait_for_line(process, text):
    assert any(text in line for line in iter(process.stderr.readline, ""))


@pytest.mark.thorough
def test_a_failure_halfway_through_apply_and_through_destroy(project, run):
    run.gate.unlink()
    fail = project.write("outside/fail", "")
    failed = project.run("up", status=1)
    assert "error: dev: gated: local-exec provisioner error (null_resource.second" in failed.stderr
    assert (run.resources("gated"), run.published) == (["first", "second"], False)
    fail.unlink()
    project.run("up")
    assert (run.lines("made"), run.published) == (["first", "second"], True)

    fail = project.write("outside/fail-destroy", "")
    project.run("destroy", "--yes", status=1)
    assert run.resources("gated") == ["first"]
    assert ("null_resource.second", "create") in project.run("preview", "--json").changes(module="gated")
    fail.unlink()
    project.run("destroy", "--yes")
    assert (run.lines("destroyed"), run.resources("gated"), run.published) == (["first"], [], False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.thorough
def test_the_first_signal_lets_what_is_in_flight_finish(project, run, number):
    process = run.start_until_gate()
    os.killpg(process.pid, number)
    wait_for_line(process, "Stopping")
    run.gate.unlink()
    assert "stopped" in project.finish(process, status=1).stderr
    assert (run.lines("made"), run.resources("after"), run.published) == (["first", "second"], [], False)
    assert project.run("up", "--json").changes(module="gated") == []


def test_the_second_signal_interrupts_tofu_and_warns(project, run):
    process = run.start_until_gate()
    process.send_signal(signal.SIGINT)
    wait_for_line(process, "Stopping")
    process.send_signal(signal.SIGINT)
    wait_for_line(process, "may be replaced")
    project.finish(process, status=1)
    assert run.resources("gated") == ["first", "second"]
    run.gate.unlink()
    assert project.run("up", "--json").changes(module="gated") == [("null_resource.second", "replace")]


def test_a_second_run_is_refused_and_a_live_lock_is_not_released(project, run):
    process = run.start_until_gate()
    for command in (["up"], ["destroy", "--yes"], ["unlock", "--yes"]):
        refusal = project.run(*command, status=1).stderr
        assert f"(pid {process.pid}) for " in refusal
    run.gate.unlink()
    project.finish(process)


def test_after_sigkill_to_the_process_group_the_next_up_waits_and_resumes(project, run):
    process = run.start_until_gate()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    again = project.start("up")
    wait_for_line(again, "of an earlier run to finish")
    run.gate.unlink()
    project.finish(again)
    assert (run.lines("made"), run.resources("after"), run.published) == (
        ["first", "second"],
        ["after"],
        True,
    )
    wait_for(lambda: not [each for each in run.started if is_alive(each)], "the first run's processes to end")


def test_destroy_removes_what_a_run_made_while_pulumi_itself_was_killed(project, run):
    process = run.start_until_gate()
    for each in (psutil.Process(process.pid), *run.named("pulumi")):
        each.kill()
    process.wait()
    run.gate.unlink()
    assert "releasing the lock of a run that died" in project.run("destroy", "--yes").stderr
    assert (run.lines("destroyed"), run.resources("gated")) == (["first"], [])


@pytest.mark.thorough
def test_destroy_covers_states_that_pulumi_has_no_record_of(project, run):
    run.gate.unlink()
    project.run("up")
    shutil.rmtree(project.path / ".stacks/state/.pulumi")
    project.run("destroy", "--yes")
    assert (run.lines("destroyed"), run.resources("gated"), run.resources("after")) == (["first"], [], [])


def test_a_plain_tofu_is_suspected_of_a_recent_lock_of_this_machine(tmp_path):
    here, now = f"someone@{socket.gethostname()}", datetime.now(UTC)
    with subprocess.Popen([require(TOFU), "console"], stdin=subprocess.PIPE, cwd=tmp_path, env={}):
        assert StateLock("id", here, now + timedelta(seconds=60)).live_holder("test/dev/a")
        assert not StateLock("id", here, now + timedelta(days=1)).live_holder("test/dev/a")
        assert not StateLock("id", "someone@elsewhere", now + timedelta(seconds=60)).live_holder("test/dev/a")


def wait_for_other_tests_plain_tofu():
    """`unlock` suspects any that is older than the lock, since a lock names no pid."""
    plain = [
        each
        for each in psutil.process_iter(["name", "cwd"])
        if each.info["name"] in ("tofu", "terraform") and WORK_DIR not in (each.info["cwd"] or "")
    ]
    wait_for(lambda: not any(map(is_alive, plain)), "other tests' tofu to end", 600)


@pytest.mark.thorough
def test_when_tofu_is_killed_the_locks_are_released_on_request_and_orphans_are_named(project, emulator):
    s3 = emulator.client("s3", region="us-east-1")
    s3.create_bucket(Bucket="killed-run")
    project.environ = emulator.sandbox.environ(project.environ) | {"PULUMI_CONFIG_PASSPHRASE": "shared"}
    run = Run(project, state={"url": "s3://killed-run/platform", "region": "us-east-1"})
    process = run.start_until_gate()
    for each in (psutil.Process(process.pid), *run.named("pulumi", "tofu")):
        each.kill()
    process.wait()
    run.gate.unlink()
    shutil.rmtree(project.path / ".stacks/claims")  # As from another checkout, which cannot know who died.

    assert "`stacks unlock` releases it" in project.run("up", status=1).stderr
    wait_for_other_tests_plain_tofu()
    assert "pass --yes" in project.run("unlock", status=1).stderr
    released = project.run("unlock", "--yes", "--json")
    assert released.json == {"clusters": {"dev": {"released": ["pulumi", "gated"]}}}
    warning = project.run("up").stderr
    assert "may be orphaned: null_resource.first (id " in warning
    state = s3.get_object(Bucket="killed-run", Key="platform/terraform/test/dev/gated.tfstate")
    assert len(json.load(state["Body"])["resources"]) == 2
