"""`drift` asks the handlers itself, and reads only the plans that have something to say."""

import json
import signal
import subprocess
from pathlib import Path
from unittest import mock

import psutil
import pytest

from bridge.terraform.tofu import Tofu
from tests.bridge.pool.harness import is_gone
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

NOTE = """
    variable "file" { type = string }
    variable "text" { type = string }
    resource "local_file" "this" {
      filename = var.file
      content  = var.text
    }
"""
WAITING = "test ! -e gate || { touch $STACKS_CLUSTER.waiting; while [ -e gate ]; do sleep 0.1; done; }"


def notes(project, *names, **settings):
    project.write("note/main.tf", NOTE)
    variables = {"file": f"{project.path}/${{{{ cluster.name }}}}.txt", "text": "${{ secretEnv.TEXT }}"}
    module = {"source": "./note", "vars": variables, **settings}
    project.configure({name: {"modules": {"note": module}} for name in names})
    project.run("up", environ={"TEXT": "a secret text"})
    project.environ["TEXT"] = "not what was applied"


@pytest.mark.thorough
def test_clusters_in_one_process_keep_their_own_findings_and_their_secrets(project):
    notes(project, "a", "b")
    (project.path / "b.txt").unlink()

    ran = project.run("drift", "--json", "-v", status=2)

    assert ran.cluster("a")["status"] == "unchanged"
    assert ran.changes("b") == [("note", "local_file.this", "create")]
    assert "a secret text" not in ran.output


def test_it_starts_no_plugin_and_stops_when_it_is_told_to(project):
    notes(project, "a", "b", hooks={"prePlan": WAITING})
    gate = project.write("gate", "")
    process = project.start("drift", "--parallel", 1, "--json")
    try:
        wait_for(lambda: list(project.path.glob("*.waiting")), "the hook")
        started = [" ".join(each.cmdline()) for each in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(signal.SIGINT)
        assert any("Stopping" in line for line in iter(process.stderr.readline, ""))
    finally:
        gate.unlink()
    ran = project.finish(process, status=1)

    assert not [each for each in started if "pulumi-resource" in each or "fork_server" in each]
    assert ran.cluster("b")["status"] == "skipped"
    assert not list(project.path.glob(".stacks/work/*/*/*/scratch.json"))


@pytest.mark.thorough
def test_a_hook_has_the_variables_that_it_has_under_pulumi(project):
    notes(project, "a", hooks={"prePlan": 'echo "$PULUMI_BACKEND_URL $PULUMI_HOME $GOGC" >> seen'})

    project.run("drift")

    under_up, under_drift = (project.path / "seen").read_text().splitlines()
    assert under_drift == under_up and under_up.startswith("file://")


@pytest.mark.usefixtures("pool")
def test_an_attribute_that_the_provider_fills_in_is_no_reason_to_read_the_plan(project, module, emulator):
    project.environ |= emulator.environ
    project.write("m/main.tf", 'resource "aws_iam_user" "this" { name = "filled-in" }')
    module.up()

    with mock.patch.object(Tofu, "run", autospec=True, side_effect=Tofu.run) as run:
        module.refresh()

    assert "Drift detected (update)" in module.said
    assert (module.changes, [each.args[1] for each in run.call_args_list]) == ([], ["plan"])


def test_a_resource_that_is_gone_and_no_longer_wanted_is_still_reported(project, module):
    file = project.path / "written"
    text = NOTE.replace("filename", 'count = fileexists("${var.file}.wanted") ? 1 : 0\nfilename')
    wanted = project.write("written.wanted", "")
    project.write("m/main.tf", text)
    module.up(vars={"file": str(file), "text": "text"})
    file.unlink()
    wanted.unlink()

    module.refresh()

    assert module.changes == [("local_file.this[0]", "forget")]


@pytest.mark.thorough
def test_a_kill_leaves_no_plan_waiting_at_a_pipe_and_no_secret(project):
    """The files that we add to a module which lists files are pipes, and `stacks` itself serves them."""
    project.write("note/more.tf", 'output "files" { value = fileset(path.module, "*.txt") }')
    wrapper = f'#!/bin/sh\n[ "$1" != plan ] || (cd "$STACKS_PROJECT_DIR"; {WAITING})\n'
    project.write("wrap", f'{wrapper}exec "$STACKS_EXECUTOR" "$@"', executable=True)
    notes(project, "a", command="./wrap")
    gate = project.write("gate", "")
    process = project.start("drift")
    try:
        wait_for((project.path / "a.waiting").exists, "the plan")
        (scratch,) = (Path(json.loads(it.read_text())) for it in project.path.rglob("scratch.json"))
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGSTOP)
        readers = [
            subprocess.Popen(["cat", each], stdout=subprocess.DEVNULL) for each in scratch.glob("*.pipe")
        ]
    finally:
        gate.unlink()
        process.kill()
        process.communicate()

    assert readers
    for each in readers:
        each.wait(60)
    wait_for(lambda: all(is_gone(each.pid) for each in started), "all that it started to end", 60)
    assert not scratch.exists()
