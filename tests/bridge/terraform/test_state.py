"""State is shared, renamed, moved and taken out without loss."""

import shutil

import pytest

from tests.support.module import resources_in, tofu
from tests.support.project import Project

pytestmark = pytest.mark.slow

PET = """
    variable "note" { default = "" }
    resource "random_pet" "this" {}
    resource "terraform_data" "note" { input = var.note }
    output "id" { value = random_pet.this.id }
"""


def one_module(name="pet", **settings):
    module = {"source": "./pet", **settings}
    return {"modules": {name: module}, "handoff": {"pet": f"${{{{ modules.{name}.id }}}}"}}


@pytest.mark.parametrize("kind", ["file", "s3"])
def test_two_checkouts_share_nothing_but_the_state(project, tmp_path, emulator, kind):
    state = f"file://{tmp_path}/shared state"
    if kind == "s3":
        emulator.client("s3", region="us-east-1", account="555555555555").create_bucket(
            Bucket="two-checkouts"
        )
        role = {"arn": "arn:aws:iam::555555555555:role/state"}
        state = {"url": "s3://two-checkouts/platform", "region": "us-east-1", "assumeRole": role}
        project.environ = emulator.sandbox.environ(project.environ)
        del project.environ["PULUMI_CONFIG_PASSPHRASE_FILE"]
    other = Project(tmp_path / "other", project.environ)
    for checkout in (project, other):
        checkout.write("pet/main.tf", PET)
        checkout.configure({"dev": one_module(vars={"note": "${{ secretEnv.NOTE }}"})}, state=state)
        checkout.environ["NOTE"] = "hidden-text"
    if kind == "s3":
        assert "Set PULUMI_CONFIG_PASSPHRASE" in project.run("up", status=1).stderr
        project.environ["PULUMI_CONFIG_PASSPHRASE"] = other.environ["PULUMI_CONFIG_PASSPHRASE"] = "shared"

    project.run("up")
    assert other.run("up", "--json").cluster()["status"] == "unchanged"
    assert other.handoff() == project.handoff()
    shutil.rmtree(other.path / "pet")
    assert ("random_pet.this", "delete") in other.run("destroy", "--yes", "--json").changes(module="pet")
    assert "no handoff yet" in project.run("outputs", "dev", status=1).stderr


def test_what_is_set_for_pulumi_alone_does_not_reach_a_provisioner(project, tmp_path):
    provisioner = f'provisioner "local-exec" {{ command = "env > {tmp_path}/seen" }}'
    project.write("pet/main.tf", f'{PET}\nresource "terraform_data" "look" {{\n{provisioner}\n}}')
    project.configure({"dev": one_module()})
    project.environ.pop("GOGC", None)
    project.run("up", environ={"MY_OWN": "kept"})
    seen = (tmp_path / "seen").read_text()
    assert "MY_OWN=kept" in seen
    assert "GOGC=" not in seen


def test_a_module_may_keep_its_state_in_a_kubernetes_secret(project, kube):
    project.write("pet/main.tf", PET)
    shutil.copy(kube.kubeconfig, project.path / "kubeconfig")
    backend = {
        "secret_suffix": "${{ cluster.name }}-pet",
        "config_path": "kubeconfig",
        "config_context": kube.context,
    }
    project.configure({"dev": one_module(backend={"kubernetes": backend})})
    project.run("up")
    assert kube.get("secret", "tfstate-default-dev-pet")
    assert not list(project.path.rglob("pet.tfstate"))
    assert project.run("drift", "--json").cluster()["status"] == "unchanged"


def test_renames_destroy_nothing_and_a_moved_state_is_refused(project):
    project.write("pet/main.tf", PET)
    project.configure({"dev": one_module()})
    project.run("up")
    pet = project.handoff()["custom"]["pet"]
    assert "registry.opentofu.org/hashicorp/random: 3.9.0" in (project.path / "stacks.lock").read_text()

    renamed = {"staging": {"id": "dev", **one_module("mascot", movedFrom="pet")}}
    project.configure(renamed)
    changes = project.run("up", "--json").changes()
    assert {module for module, _, _ in changes} == {"handoff"}
    assert project.handoff("staging")["custom"]["pet"] == pet

    project.configure(renamed, state="file://elsewhere")
    assert "copy the state there first" in project.run("up", status=1).stderr
    shutil.rmtree(project.path / "elsewhere", ignore_errors=True)
    shutil.move(project.path / ".stacks/state", project.path / "elsewhere")
    assert project.run("up", "--json").cluster()["status"] == "unchanged"

    shutil.rmtree(project.path / "elsewhere/.pulumi")
    assert "stacks.lock says that it is deployed" in project.run("up", status=1).stderr


@pytest.mark.thorough
def test_a_removed_module_is_shown_and_destroyed_without_its_folder_unless_protected(project):
    project.write("pet/main.tf", PET)
    project.configure({"dev": one_module(protect=True)})
    project.run("up")
    assert "pet is protected" in project.run("destroy", "--yes", status=1).stderr
    project.configure({"dev": one_module()})
    project.run("up")

    shutil.rmtree(project.path / "pet")
    project.configure({"dev": {}})
    deletes = [("random_pet.this", "delete"), ("terraform_data.note", "delete")]
    assert project.run("preview", "--json").changes(module="pet") == deletes
    assert project.run("up", "--json").changes(module="pet") == deletes
    assert resources_in(project.path / ".stacks/state/terraform/test/dev/pet.tfstate") == []


def test_an_ejected_root_plans_empty_and_outlives_the_module(project, tmp_path):
    project.write("../infra/pet/main.tf", PET)
    settings = {
        "source": "../infra/pet",
        "vars": {"note": "${x} ${{ secretEnv.NOTE }}"},
        "onDelete": "forget",
    }
    project.configure({"dev": {"modules": {"pet": settings}}})
    project.run("up", environ={"NOTE": "hidden-text"})
    assert 'Did you mean "pet"' in project.run("eject", "dev", "pets", tmp_path / "out", status=1).stderr
    project.run("eject", "dev", "pet", tmp_path / "out")
    project.run("destroy", "--yes")
    shutil.rmtree(tmp_path / "infra")

    tofu(tmp_path / "out", "init", environ=project.environ, providers=["random"])
    assert "No changes" in tofu(tmp_path / "out", "plan", "-detailed-exitcode", environ=project.environ)
    assert len(tofu(tmp_path / "out", "state", "list", environ=project.environ).splitlines()) == 2
