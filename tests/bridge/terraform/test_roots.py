"""An existing root configuration is adopted where it is, and can be left again."""

import json

import pytest

from bridge.errors import Refused
from bridge.providers import mirror
from bridge.terraform.eject import eject
from bridge.toolchain import TERRAFORM, TOFU, Package, install, require
from bridge.values import Secret
from tests.support.module import Module, resources_in, tofu
from tests.support.programs import commit, git

pytestmark = pytest.mark.slow

TERRAGRUNT = Package("terragrunt", "1.0.6")
ROOT = """
    variable "length" { default = 2 }
    module "inner" { source = "../inner" }
    resource "random_pet" "this" { length = var.length }
    output "pet" { value = random_pet.this.id }
    output "key" {
      value     = "hidden-text"
      sensitive = true
    }
"""


def plain(project, folder, *arguments, **how):
    return tofu(folder, *arguments, environ=project.environ, providers=["random"], **how)


def existing_root(project, *, more="", workspace=None, **how):
    project.write("../infra/inner/main.tf", 'resource "terraform_data" "inner" {}')
    folder = project.write("../infra/live/main.tf", ROOT + more).parent
    project.write("../infra/live/terraform.tfvars", "length = 3")
    plain(project, folder, "init", **how)
    if workspace:
        plain(project, folder, "workspace", "new", workspace, **how)
    plain(project, folder, "apply", "-auto-approve", **how)
    return folder


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_root_is_adopted_untouched_then_changed_in_place_and_never_destroyed(project, module, tmp_path):
    folder = existing_root(project)
    before, pet = snapshot(folder), plain(project, folder, "output", "-raw", "pet")
    settings = {"source": "../infra/live", "root": True}
    assert module.up(**settings) == {"pet": pet, "key": Secret("hidden-text")}
    assert module.changes == []
    assert snapshot(folder) == before
    assert not module.differs(**settings)

    module.up(**settings, vars={"length": 4})
    assert module.changes == [("random_pet.this", "replace")]
    plain(project, folder, "plan", "-detailed-exitcode", "-var=length=4")

    before = snapshot(folder)
    root, _ = eject(module.call(), module.stored, tmp_path / "out")
    assert (root, snapshot(folder)) == (tmp_path / "out/live", before)
    plain(project, root, "init")
    plain(project, root, "plan", "-detailed-exitcode")

    module.delete()
    assert resources_in(folder / "terraform.tfstate") == ["inner", "this"]


def test_a_selected_workspace_must_be_named(project, module):
    folder = existing_root(project, workspace="prod")
    with pytest.raises(Refused, match='the workspace "prod" is selected'):
        module.up("../infra/live", root=True)
    outputs = module.up("../infra/live", root=True, workspace="prod")
    assert (outputs["pet"], module.changes) == (plain(project, folder, "output", "-raw", "pet"), [])


def test_a_local_backend_keeps_its_own_path(project, module):
    backend = """
    terraform {
      # backend "s3" {}
      backend "local" {
        path = "../states/live.json"
      }
    }
    """
    existing_root(project, more=backend)
    module.preview("../infra/live", root=True)
    assert module.changes == []


def test_an_empty_state_is_refused_without_the_flag(project, module):
    project.write("m/main.tf", 'resource "terraform_data" "this" {}')
    with pytest.raises(Refused, match="allowEmptyState: true"):
        module.up(root=True)
    module.up(root=True, allow_empty_state=True)
    assert resources_in(project.path / "m/terraform.tfstate") == ["this"]


def test_only_the_executor_that_made_a_state_may_adopt_it(project, module):
    folder = existing_root(project, program=require(TERRAFORM))
    before = snapshot(folder)
    with pytest.raises(Refused, match="Set `executor: terraform`"):
        module.up("../infra/live", root=True)
    module.up("../infra/live", root=True, executor="terraform")
    assert module.changes == []
    assert snapshot(folder) == before


@pytest.mark.usefixtures("pool")
@pytest.mark.thorough
def test_a_state_that_terragrunt_made_is_adopted_from_a_remote_source(project, module, emulator, tmp_path):
    project.environ |= emulator.environ
    emulator.client("s3", region="us-east-1").create_bucket(Bucket="terragrunt-state")
    repository = project.write(
        "../catalog/modules/group/main.tf",
        """
        terraform {
          backend "s3" {}
        }
        variable "name" { type = string }
        resource "aws_iam_group" "this" { name = var.name }
        output "arn" { value = aws_iam_group.this.arn }
        """,
    ).parents[2]
    commit(repository)
    git(repository, "tag", "v1")
    source = f"git::file://{repository}//modules/group?ref=v1"
    backend = {
        "bucket": "terragrunt-state",
        "key": "dev/group.tfstate",
        "region": "us-east-1",
        "use_path_style": True,
    }
    unit = project.write(
        "../live/terragrunt.hcl",
        f"""
        terraform {{ source = "{source}" }}
        remote_state {{
          backend = "s3"
          config  = {json.dumps(backend)}
        }}
        generate "provider" {{
          path      = "provider.tf"
          if_exists = "overwrite"
          contents  = "provider \\"aws\\" {{ region = \\"eu-west-1\\" }}"
        }}
        inputs = {{ name = "by-terragrunt" }}
        """,
    ).parent
    mirror(["aws"])
    environ = {**project.environ, "TG_TF_PATH": str(require(TOFU)), "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true"}
    terragrunt = install(TERRAGRUNT) / "bin" / "terragrunt"
    tofu(unit, "apply", "-auto-approve", "--non-interactive", program=terragrunt, environ=environ)

    outputs = module.up(
        source,
        root=True,
        backend_config=backend,
        providers={"aws": {"region": "eu-west-1"}},
        vars={"name": "by-terragrunt"},
    )
    assert module.changes == []
    assert outputs["arn"].endswith(":group/by-terragrunt")


@pytest.mark.usefixtures("pool")
def test_a_root_is_not_applied_with_credentials_that_find_nothing_of_it(project, module, emulator):
    project.environ |= emulator.environ
    project.write("m/main.tf", 'resource "aws_iam_group" "this" { name = "in-one-account" }')
    module.up(root=True, allow_empty_state=True)
    state = (project.path / "m/terraform.tfstate").read_text()
    project.environ |= emulator.environ_in("999999999999")
    with pytest.raises(Refused, match=r"in the AWS account \d+, but this run reaches 999999999999"):
        Module(project, "elsewhere").up(root=True)
    assert (project.path / "m/terraform.tfstate").read_text() == state
