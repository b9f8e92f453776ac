"""Plans and their approval, through Pulumi and OpenTofu."""

import os
import pty
import shutil

import pytest

from stacks import Fleet
from tests.stacks.fleet.harness import VALUE, module
from tests.support.programs import commit
from tests.support.project import Project

pytestmark = pytest.mark.slow

COUNTED = """
variable "value" { type = string }
variable "least" { type = number }
resource "terraform_data" "this" { count = length(var.value) >= var.least ? 1 : 0 }
"""


def configure(project, trigger, approve=None, least=1):
    modules = {
        "first": module("a", trigger=trigger),
        "second": module("${{ modules.first.id }}"),
        "counted": module("${{ modules.first.id }}", "./counted", least=least),
    }
    handoff = {"id": "${{ modules.first.id }}", "url": "https://${{ modules.first.id }}/"}
    app = {"repo": "https://charts.example.com", "chart": "shop", "version": "1.0.0"}
    apps = {"shop": {**app, "values": {"url": "${{ custom.url }}"}}, "other": app}
    project.configure({"dev": {"approvePlan": approve, "modules": modules, "handoff": handoff, "apps": apps}})


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    """Approved at a terminal."""
    project = Project(tmp_path_factory.mktemp("deployed"))
    project.write("value/main.tf", VALUE)
    project.write("counted/main.tf", COUNTED)
    configure(project, "one")
    keyboard, terminal = pty.openpty()
    process = project.start("up", stdin=terminal, stderr=terminal, environ={"TERM": "dumb"})
    os.close(terminal)
    with os.fdopen(keyboard, "r+b", buffering=0) as screen:
        seen = b""
        while b"Apply this? [y/N]" not in seen:
            seen += screen.read(4096)
        assert b"+ terraform_data.this" in seen
        screen.write(b"y\n")
        assert "dev: changed" in project.finish(process).stdout
    return project


@pytest.fixture
def project(deployed, tmp_path):
    return Project(shutil.copytree(deployed.path, tmp_path / "copy", symlinks=True))


def test_an_id_approves_one_plan_on_any_machine_and_at_any_commit(project, tmp_path):
    old_handoff = project.handoff()
    configure(project, "two")
    waiting = project.run("up", status=2).stdout
    elsewhere = Project(shutil.copytree(project.path, tmp_path / "another machine", symlinks=True))
    plan_id = elsewhere.run("preview", "--json", "--detailed-exitcode", status=2).cluster()["planId"]
    assert f'approvePlan: "{plan_id}"' in waiting

    old_id = old_handoff["custom"]["id"]
    assert "-/+ terraform_data.this  (REPLACE, forced by triggers_replace)" in waiting
    assert f'input: "{old_id}" -> (known after apply)' in waiting
    assert f'~ custom.url: "https://{old_id}/" -> (known after apply)' in waiting
    assert "~ shop  (will resync)" in waiting
    assert "other" not in waiting

    configure(project, "three", plan_id)
    refused = project.run("up", status=2).stdout
    assert f"{plan_id} is stale" in refused
    assert 'triggers_replace: "one" -> "three"' in refused
    assert project.handoff() == old_handoff

    configure(project, "two", plan_id)
    project.write("README.md", "A later commit")
    commit(project.path)
    applied = project.run("up", "--json").cluster()
    assert (applied["status"], applied["planId"]) == ("changed", plan_id)
    new = project.handoff()["custom"]
    assert new["id"] != old_id
    assert new["url"] == f"https://{new['id']}/"

    assert project.run("up", "--json", "--approve", plan_id).cluster()["status"] == "unchanged"


@pytest.mark.thorough
def test_approval_does_not_cover_a_deletion_that_was_deferred(project):
    configure(project, "two", least=1000)
    fleet = Fleet(project.path)
    shown = fleet.preview().clusters["dev"]
    assert list(shown.deferred) == ["counted"]

    stopped = fleet.up(approve=[shown.plan_id]).clusters["dev"]
    assert stopped.status == "failed"
    assert "the approved plan did not show this: delete terraform_data.this[0]" in stopped.message

    waiting = fleet.up()
    assert waiting.exit_status == 2
    assert [(each.module, each.action) for each in waiting.clusters["dev"].losses] == [("counted", "delete")]


@pytest.mark.parametrize("with_lock", [True, False])
@pytest.mark.thorough
def test_a_removed_cluster_is_reported_and_goes_only_when_named(project, with_lock):
    if with_lock:  # Only the lock still knows where the state is.
        project.write("other.yaml", "project: other")
        assert project.run("drift", "--file=other.yaml", "--json").json == {"clusters": {}}
        project.configure({}, state="file://elsewhere")
    else:
        project.configure({})
        (project.path / "stacks.lock").unlink()
    shutil.rmtree(project.path / "value")
    for command in (["up"], ["destroy", "--yes"]):
        entry = project.run(*command, "--json").cluster("dev")
        assert (entry["status"], entry["removed"]) == ("skipped", True)
        assert "`stacks destroy dev`" in entry["reason"]

    ran = project.run("destroy", "dev", "--yes", "--json")
    assert ran.changes(module="first") == [("terraform_data.this", "delete")]
    assert project.run("drift", "--json").json == {"clusters": {}}
