"""`drift` and `reconcile`, through Pulumi and OpenTofu."""

import os

import pytest

from bridge.providers import mirror
from bridge.toolchain import TOFU, require
from stacks import Fleet
from tests.stacks.fleet.harness import FILES
from tests.support.programs import run

pytestmark = pytest.mark.slow

KEPT = 'local_file.this["kept"]'
STAMPED = 'resource "terraform_data" "this" { triggers_replace = timestamp() }'
# The provider takes a file whose content is not what it wrote for a missing one.
FOUGHT_OVER = """
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "file" { type = string }
resource "local_file" "this" {
  filename = var.file
  content  = "ours"
  provisioner "local-exec" { command = "echo theirs > '${var.file}'" }
}
"""


def everything_in(*folders):
    return {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}


@pytest.mark.thorough
def test_drift_is_found_and_repaired_as_the_settings_say(project, tmp_path, site):
    live = tmp_path / "live"

    def configure(**settings):
        modules = {"files": {"source": "./files", "vars": {"folder": str(live)}}}
        hooks = {"team": {"webhook": f"{site.url}/hook", "events": ["drifted"]}}
        ignored = ['files.local_file.this["scratch"]']
        project.configure(
            {"dev": {"modules": modules, "ignoreDrift": ignored, "notifications": hooks, **settings}}
        )

    def reconcile(*arguments, status=0):
        return project.run("reconcile", "--json", *arguments, status=status).cluster()

    project.write("files/main.tf", FILES)
    configure()
    assert reconcile()["status"] == "changed"

    (live / "scratch").unlink()
    assert reconcile()["status"] == "unchanged"
    assert not (live / "scratch").exists()

    (live / "kept").unlink()
    before = everything_in(live, project.path / ".stacks" / "state", project.path / "gitops")
    assert project.run("drift", "--json", status=2).changes() == [("files", KEPT, "create")]
    assert everything_in(live, project.path / ".stacks" / "state", project.path / "gitops") == before
    assert [each["changes"][0]["address"] for each in site.posts("/hook")] == [KEPT]

    for settings, status, outcome in [
        ({"suspend": True}, 0, "skipped"),
        ({"disableDriftDetection": True}, 0, "unchanged"),
        ({"approvePlan": "disable", "disableDriftDetection": True}, 0, "skipped"),
        ({"approvePlan": "disable"}, 2, "drifted"),
        ({"approvePlan": None}, 2, "pending"),
    ]:
        configure(**settings)
        entry = reconcile(status=status)
        assert entry["status"] == outcome
        assert not (live / "kept").exists()

    assert [each["address"] for each in entry["drift"]] == [KEPT]
    assert reconcile("--approve", entry["planId"])["status"] == "changed"
    assert (live / "kept").read_text() == "as applied"


def test_the_python_api_repairs_and_destroys_only_what_is_approved(project, tmp_path):
    kept = tmp_path / "live" / "kept"
    project.write("files/main.tf", FILES)
    modules = {"files": {"source": "./files", "vars": {"folder": str(kept.parent)}}}
    project.configure({"dev": {"modules": modules, "approvePlan": None}})
    fleet = Fleet(project.path)
    fleet.up(yes=True)

    kept.unlink()
    found = fleet.drift()
    assert (found.exit_status, [each.address for each in found.clusters["dev"].drift]) == (2, [KEPT])
    repair = fleet.reconcile().clusters["dev"]
    assert (repair.status, kept.exists()) == ("pending", False)
    fleet.reconcile(approve=[repair.plan_id])
    assert kept.read_text() == "as applied"

    teardown = fleet.destroy().clusters["dev"]
    assert (teardown.status, kept.exists()) == ("pending", True)
    assert KEPT in [each.address for each in teardown.losses]
    assert fleet.destroy(approve=[teardown.plan_id]).exit_status == 0
    assert not kept.exists()


@pytest.mark.thorough
def test_a_diff_that_never_converges_is_reported_and_not_repaired_for_ever(project, tmp_path):
    project.write("stamped/main.tf", STAMPED)
    project.write("fought/main.tf", FOUGHT_OVER)
    fought = {"source": "./fought", "vars": {"file": str(tmp_path / "file")}}
    project.configure({"dev": {"modules": {"stamped": {"source": "./stamped"}, "fought": fought}}})
    project.run("up")

    assert project.run("reconcile", "--json").changes() == [("fought", "local_file.this", "create")]
    later = project.run("reconcile", status=2)
    assert "dev: drifted, 2 never converging" in later.stdout
    assert "applying" not in later.stderr


@pytest.mark.parametrize("watched", [True, False])
def test_reconcile_sees_an_edit_to_a_file_that_a_module_reads(project, watched):
    project.write("m/main.tf", STAMPED + '\nresource "terraform_data" "read" { input = file("note") }')
    note = project.write("note", "first")
    project.configure({"dev": {"modules": {"m": {"source": "./m"}}, "disableDriftDetection": not watched}})
    project.run("up")

    assert "applying" not in project.run("reconcile", status=2 * watched).stderr
    note.write_text("second")
    assert ("m", "terraform_data.read", "update") in project.run("reconcile", "--json").changes()


def test_an_existing_root_is_watched_and_then_enforced(project, tmp_path):
    live, root = tmp_path / "live", project.write("legacy/main.tf", FILES).parent
    project.write("legacy/terraform.tfvars", f'folder = "{live}"')
    environ = {"PATH": os.environ["PATH"], "TF_CLI_CONFIG_FILE": str(mirror(["local"]))}
    for command in (["init"], ["apply", "-auto-approve"]):
        run(require(TOFU), *command, env=environ, cwd=root)

    def configure(approve):
        project.configure(
            {"dev": {"approvePlan": approve, "modules": {"legacy": {"source": "./legacy", "root": True}}}}
        )

    configure("disable")
    assert project.run("reconcile", "--json").cluster()["status"] == "unchanged"
    (live / "kept").unlink()
    before = everything_in(live, root)
    assert project.run("drift", "--json", status=2).changes() == [("legacy", KEPT, "create")]
    assert everything_in(live, root) == before

    configure("auto")
    project.run("reconcile")
    assert (live / "kept").exists()
