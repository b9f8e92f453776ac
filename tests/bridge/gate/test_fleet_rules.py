"""The rules of state that need a whole cluster, through the command line."""

import json
import shutil

import pytest

from stacks.engine.checkpoint import MODULE, Checkpoint
from tests.support.programs import git
from tests.support.project import Project

NO_TEARDOWN = """
    package main
    deny contains "prod stays" if input.destroy
"""


def test_a_checkpoint_is_read_as_pulumi_imports_it():
    stack = {"type": "pulumi:pulumi:Stack", "outputs": {"a": "b"}}
    assert Checkpoint.of({"checkpoint": {"Latest": {"resources": [stack]}}}).outputs == {"a": "b"}


def test_a_module_whose_rename_was_cut_short_stays_one_resource():
    def named(name):
        urn = f"urn:pulumi:dev::test::{MODULE}::{name}"
        return {"urn": urn, "type": MODULE, "custom": True, "inputs": {"stateKey": '"test/dev/db"'}}

    renaming = {"type": "updating", "resource": named("store")}
    mended = Checkpoint({"resources": [named("db")], "pending_operations": [renaming]}).mended()
    (only,) = mended["resources"]
    assert (only["urn"], only["outputs"]["unfinished"]) == (named("db")["urn"], True)


@pytest.mark.slow
def test_an_id_is_spent_once_applied_and_a_stale_one_stops_the_fleet(project, things):
    def configure(size):
        project.configure({"dev": {"modules": {"db": things.entry(size=size)}}, "idle": {}})

    configure(1)
    project.run("up")
    configure(2)
    plan_id = project.run("preview", "--json").cluster("dev")["planId"]
    project.run("up", "dev", "--approve", plan_id)
    configure(1)
    project.run("up", "dev")

    configure(2)
    assert "is stale, since it has been applied" in project.run("up", "--approve", plan_id, status=2).stdout
    assert len(things) == 1


@pytest.mark.slow
def test_destroy_obeys_policies_and_skips_a_held_cluster_unless_it_is_named(project, things):
    project.write("policy/keep.rego", NO_TEARDOWN)
    cluster = {"modules": {"db": things.entry()}}
    project.configure({"dev": {**cluster, "policies": ["policy"]}})
    project.run("up")
    for without_policies in ({}, {"dev": cluster}):
        project.configure(without_policies)
        assert "prod stays" in project.run("destroy", "dev", "--yes", status=1).stderr

    shutil.rmtree(project.path / "policy")
    project.configure({"dev": {**cluster, "suspend": True}})
    assert project.run("destroy", "--yes", "--json").cluster()["status"] == "skipped"
    assert len(things) == 1
    project.run("destroy", "dev", "--yes")
    assert len(things) == 0


@pytest.mark.slow
@pytest.mark.thorough
def test_destroy_finds_the_modules_states_when_pulumis_is_lost(project, things):
    project.write("look/main.tf", 'output "size" { value = 2 }')
    modules = {"look": {"source": "./look"}, "db": things.entry(size="${{ modules.look.size }}")}
    project.configure({"dev": {"modules": modules}})
    project.run("up")
    shutil.rmtree(project.path / ".stacks/state/.pulumi")
    project.run("destroy", "--yes")
    assert len(things) == 0


@pytest.mark.slow
def test_a_rename_is_pointed_out(project, things):
    project.configure({"dev": {"modules": {"db": things.entry()}}})
    project.run("up")

    project.configure({"dev": {"modules": {"store": things.entry()}}})
    assert "say `movedFrom: db`" in project.run("preview", "--json").cluster()["warnings"][0]
    project.configure({"dev": {"modules": {"store": {**things.entry(), "movedFrom": "bd"}}}})
    assert "no module has that name" in project.run("up", status=1).stderr
    project.configure({"live": {"modules": {"db": things.entry()}}})
    assert "say `id: dev`" in project.run("preview", "--json").cluster("live")["warnings"][0]
    assert len(things) == 1

    project.configure({"dev": {"modules": {"db": things.entry(), "store": things.entry()}}})
    project.run("up")
    project.configure({"dev": {"modules": {"store": {**things.entry(), "movedFrom": "db"}}}})
    assert "each has been applied" in project.run("up", status=1).stderr


@pytest.mark.slow
def test_a_copy_of_a_project_cannot_delete_the_originals_resources(project, things, tmp_path):
    state, copy = (tmp_path / "state").as_uri(), Project(tmp_path / "copy")
    project.configure({"dev": {"modules": {"db": things.entry()}}}, state=state)
    copy.configure({"dev": {}}, state=state)
    project.run("up")
    assert "that stacks.lock does not list" in copy.run("up", status=1).stderr

    shutil.copy(project.path / "stacks.lock", copy.path)
    for each in (project, copy):
        git(each.path, "init")
        git(each.path, "remote", "add", "origin", f"git@example.com:{each.path.name[:2]}")
    project.run("up", "--refresh")
    assert "deployed from the repository example.com/my" in copy.run("up", status=1).stderr
    assert len(things) == 1

    copy.run("up", "--take-over")
    assert len(things) == 0


@pytest.mark.slow
def test_a_module_that_pulumi_never_recorded_is_removed_with_the_commit_that_added_it(project, things):
    checkpoint = project.path / ".stacks/state/.pulumi/stacks/test/dev.json"
    project.configure({"dev": {}})
    project.run("up")
    without = checkpoint.read_bytes()
    assert not list(project.path.rglob("*.attrs")), "a kill could leave one empty, and the state unreadable"
    project.configure({"dev": {"modules": {"db": things.entry()}}})
    project.run("up")
    checkpoint.write_bytes(without)

    project.configure({"dev": {}})
    assert "belongs to no module" in project.run("drift").stderr
    assert project.run("preview", "--json").changes() == [("db", "terraform_data.this[0]", "delete")]
    project.run("up")
    assert len(things) == 0


@pytest.mark.slow
def test_the_removal_of_a_module_that_a_killed_run_was_creating_is_in_the_plan(project, things):
    checkpoint = project.path / ".stacks/state/.pulumi/stacks/test/dev.json"
    project.configure({"dev": {"modules": {"db": things.entry()}}})
    project.run("up")
    document = json.loads(checkpoint.read_bytes())
    deployment = document["checkpoint"]["latest"]
    (module,) = (each for each in deployment["resources"] if each["type"] == MODULE)
    deployment["resources"] = deployment["resources"][: deployment["resources"].index(module)]
    begun = {key: value for key, value in module.items() if key not in ("id", "outputs")}
    deployment["pending_operations"] = [{"type": "creating", "resource": begun}]
    checkpoint.write_text(json.dumps(document))

    project.configure({"dev": {"approvePlan": None}})
    planned = project.run("preview", "--json")
    assert planned.changes(module="db") == [("terraform_data.this[0]", "delete")]
    project.run("up", "--approve", planned.cluster()["planId"])
    assert len(things) == 0


@pytest.mark.slow
def test_drift_that_an_edit_has_made_the_wanted_state_is_none(project):
    text = 'variable "input" {}\nresource "terraform_data" "this" { input = var.input }'
    project.write("m/main.tf", text)
    project.configure({"dev": {"modules": {"m": {"source": "./m", "vars": {"input": "before"}}}}})
    project.run("up")
    state = project.path / ".stacks/state/terraform/test/dev/m.tfstate"
    state.write_text(state.read_text().replace("before", "after"))
    project.run("drift", status=2)

    project.configure({"dev": {"modules": {"m": {"source": "./m", "vars": {"input": "after"}}}}})
    assert project.run("up", "--refresh", "--json").cluster()["status"] == "unchanged"
