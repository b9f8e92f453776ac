"""A root under us and under plain tofu."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.errors import Refused
from bridge.terraform import closure
from bridge.terraform.eject import eject
from bridge.terraform.inputs import local_files
from bridge.terraform.spec import Spec
from bridge.values import UNKNOWN, Secret
from tests.parity.harness import Plain, agreed, tree
from tests.support.module import Module, resources_in, tofu
from tests.support.programs import commit
from tests.support.web import http_backend
from tests.team import registry

pytestmark = pytest.mark.slow

LIVE = {"source": "./live/prod", "root": True}
NEW = {**LIVE, "allow_empty_state": True}
TEAMS = """
    locals { repo = "${path.module}/../.." }
    resource "terraform_data" "team" {
      for_each = fileset(local.repo, "**/team-*.yaml")
      input    = yamldecode(file("${local.repo}/${each.key}"))
    }
"""


def test_files_above_it_are_seen_also_once_it_is_ejected(project, module, tmp_path):
    project.write("live/prod/main.tf", TEAMS)
    project.write("teams/team-blue.yaml", "size: 1")
    Plain(module).apply(**LIVE)
    assert agreed(module, **LIVE) == []
    module.up(**LIVE)
    project.write("teams/team-green.yaml", "size: 2")
    assert agreed(module, **LIVE) == [('terraform_data.team["teams/team-green.yaml"]', "create")]
    module.up(**LIVE)

    root, _ = eject(module.call(), module.stored, tmp_path / "out")
    tofu(root, "init", environ=project.environ)
    tofu(root, "plan", "-detailed-exitcode", environ=project.environ)


def test_its_programs_run_in_its_folder_and_nothing_of_ours_stays_there(project, module):
    project.write("scripts/seed.sh", 'echo "$(pwd -P) $(stat -c %a key)" > seeded', executable=True)
    project.write("live/prod/here.sh", """printf '{"at": "%s"}' "$(pwd -P)" """)
    project.write("live/prod/key", "private").chmod(0o600)
    folder = project.write(
        "live/prod/main.tf",
        """
        data "external" "here" { program = ["sh", "here.sh"] }
        resource "terraform_data" "seed" {
          input = [data.external.here.result.at, basename(path.cwd), fileset(path.module, "*.json")]
          provisioner "local-exec" { command = "bash ../../scripts/seed.sh" }
        }
        """,
    ).parent
    before = tree(project.path)
    assert agreed(module, ["external"], **NEW) == [("terraform_data.seed", "create")]
    assert tree(project.path) == before
    module.up(**NEW)
    assert (folder / "seeded").read_text() == f"{folder} 600\n"
    assert {each.name for each in tree(project.path).keys() - before} == {"seeded", "terraform.tfstate"}
    assert agreed(module, ["external"], **NEW) == []


def test_two_clusters_apply_it_at_the_same_time(project):
    """Each waits for the other, in the middle of its apply."""
    folder = project.write(
        "live/prod/main.tf",
        """
        variable "me" {}
        variable "other" {}
        resource "random_pet" "this" {
          prefix = var.me
          provisioner "local-exec" {
            command = "touch ${var.me}; timeout 60 sh -c 'until [ -e ${var.other} ]; do sleep 0.1; done'"
          }
        }
        output "pet" { value = random_pet.this.id }
        """,
    ).parent

    def up(me, other):
        state = {"path": f"states/{me}.tfstate"}
        return Module(project, me).up(**NEW, vars={"me": me, "other": other}, backend_config=state)["pet"]

    with ThreadPoolExecutor() as pool:
        assert [each[:2] for each in pool.map(up, "ab", "ba")] == ["a-", "b-"]
    assert sorted(each.name for each in folder.iterdir()) == ["a", "b", "main.tf"]
    assert resources_in(project.path / "states/b.tfstate") == ["this"]


def test_a_variable_chooses_its_state_and_its_modules(project, module):
    for name in ("small", "large"):
        project.write(
            f"modules/{name}/main.tf", f'resource "terraform_data" "{name}" {{ input = path.module }}'
        )
    project.write(
        "live/prod/main.tf",
        """
        variable "stage" { type = string }
        variable "size" { type = string }
        terraform {
          backend "local" { path = "states/${var.stage}.tfstate" }
        }
        module "app" { source = "../../modules/${var.size}" }
        """,
    )
    project.environ["TF_VAR_stage"] = "prod"
    Plain(module).apply(**LIVE, vars={"size": "small"})
    module.up(**LIVE, vars={"size": "small"})
    assert module.changes == []
    assert len(agreed(module, **LIVE, vars={"size": "large"})) == 2
    module.preview(**LIVE, vars={"size": UNKNOWN})
    assert "known after apply" in module.said

    project.environ["TF_VAR_stage"] = "typo"
    with pytest.raises(Refused, match="holds no state where 1 resources were recorded"):
        module.up(**LIVE, vars={"size": "large"})


def test_it_is_planned_only_if_something_that_it_can_see_has_changed(project, module):
    project.write(
        "live/prod/main.tf",
        """
        variable "size" { default = 0 }
        resource "terraform_data" "this" { input = var.size }
        """,
    )
    project.write("live/prod/.terraformignore", "*.tfvars\n*.json\n")
    Plain(module).apply(**LIVE)
    module.up(**LIVE)
    assert not module.differs(**LIVE)
    assert "planned" not in module.said

    project.environ["TF_VAR_size"] = "1"
    assert agreed(module, **LIVE)
    del project.environ["TF_VAR_size"]
    for name, text in {"terraform.tfvars": "size = 2", "a.auto.tfvars.json": '{"size": 3}'}.items():
        file = project.write(f"live/prod/{name}", text)
        assert agreed(module, **LIVE)
        file.unlink()
    assert not module.differs(**LIVE)
    state = project.path / "live/prod/terraform.tfstate"
    state.write_text(state.read_text().replace('"value":0', '"value":9'))  # Its serial stays.
    assert agreed(module, **LIVE)


@pytest.mark.parametrize("root", [True, False])
@pytest.mark.parametrize(
    ("link", "target"), [("live/prod", "../../infra/prod"), ("live/app", "../../infra/app")]
)
@pytest.mark.thorough
def test_a_module_behind_a_link_is_never_taken_for_unchanged(project, module, root, link, target):
    for base in ("../infra", "live"):
        project.write(f"{base}/prod/main.tf", 'module "app" { source = "../app" }')
        project.write(f"{base}/app/main.tf", 'resource "terraform_data" "this" { input = 1 }')
    shutil.rmtree(project.path / link)
    (project.path / link).symlink_to(target)
    settings = NEW if root else {"source": "./live/prod"}
    module.up(**settings)
    project.write("../infra/app/main.tf", 'resource "terraform_data" "this" { input = 2 }')

    applied = Spec.from_inputs(module.stored.inputs)
    assert closure.doubt(applied, {}) or local_files(project.path, applied).digest != applied.files_digest
    assert module.differs(**settings)


def test_a_folder_that_is_named_by_a_url_may_be_edited(project, module):
    file = project.write("../infra/main.tf", 'resource "terraform_data" "this" { input = 1 }')
    settings = NEW | {"source": file.parent.resolve().as_uri(), "backend": {"local": {"path": "own"}}}
    module.up(**settings)
    file.write_text('resource "terraform_data" "this" { input = 2 }')

    assert module.differs(**settings)


@pytest.mark.parametrize(("version", "is_proven"), [("= 6.6.0", True), ("~> 6.0", False), (None, False)])
def test_a_range_of_versions_may_have_moved(project, module, tmp_path, version, is_proven):
    call = {"source": "terraform-aws-modules/vpc/aws"} | ({"version": version} if version else {})
    project.write("live/prod/main.tf.json", json.dumps({"module": {"vpc": call}}))
    with registry.cli_config(tmp_path / "tofurc") as config:
        project.environ["TF_CLI_CONFIG_FILE"] = config
        spec = Spec.from_inputs(module.check(**LIVE, provider_source="registry"))

    assert closure.doubt(spec, {}) == (
        "" if is_proven else "it calls a registry module by a range of versions"
    )


def test_a_secret_may_be_a_setting_of_its_backend(project, module):
    with http_backend() as (given, _):
        project.write(
            "live/prod/main.tf",
            f"""
            variable "password" {{}}
            variable "key" {{}}
            terraform {{
              backend "http" {{
                address  = "{given["http"]["address"]}"
                username = "me"
                password = var.password
              }}
            }}
            resource "terraform_data" "this" {{ input = base64encode(var.key) }}
            """,
        )
        module.up(**NEW, vars={"password": Secret("hidden-text"), "key": Secret("also-hidden")})
    assert module.changes == [("terraform_data.this", "create")]
    assert "YWxzby1oaWRkZW4" not in module.said
    assert not [each for each in project.path.rglob("*") if each.is_file() and b"hidden" in each.read_bytes()]


def test_a_downloaded_module_has_the_path_that_plain_tofu_gives_it(project, module):
    repository = project.write("../catalog/base/note.txt", "note").parents[1]
    project.write("../catalog/top/main.tf", 'module "base" { source = "../base" }')
    project.write(
        "../catalog/base/main.tf",
        """
        resource "terraform_data" "this" {
          triggers_replace = [path.module, abspath(path.module), path.cwd, file("${path.module}/note.txt")]
        }
        """,
    )
    source = f"git::file://{repository}//top?ref={commit(repository)}"
    written = 'resource "local_file" "out" {\nfilename = "out/a.txt"\ncontent = "a"\n}'
    folder = project.write("live/prod/main.tf", f'module "top" {{ source = "{source}" }}\n').parent
    Plain(module).apply(**LIVE)
    assert agreed(module, **LIVE) == []
    project.write("live/prod/more.tf", written)
    module.up(**LIVE)
    assert (folder / "out/a.txt").read_text() == "a"
    assert agreed(module, ["local"], **LIVE) == []
    assert not (folder / ".terraform").exists()


def test_a_linked_folder_keeps_its_own_name(project, module):
    project.write("template/main.tf", 'resource "terraform_data" "this" { input = basename(path.cwd) }')
    (project.path / "live").mkdir()
    (project.path / "live/prod").symlink_to("../template")
    for settings in (NEW, {**NEW, "backend_config": {"path": "template/terraform.tfstate"}}):
        assert agreed(module, **settings) == [("terraform_data.this", "create")]


@pytest.mark.long
def test_its_account_is_checked_with_no_trace_in_its_state(project, module, emulator):
    project.environ |= emulator.environ
    text = (
        'provider "aws" {}\nresource "aws_iam_group" "this" { name = "g${length(fileset(".", "*.json"))}" }'
    )
    state = project.write("live/prod/main.tf", text).with_name("terraform.tfstate")
    with pytest.raises(Exception, match="account ID not allowed"):
        module.up(**NEW, providers={"aws": {"allowed_account_ids": ["999999999999"]}})
    account = emulator.client("sts").get_caller_identity()["Account"]
    module.up(**NEW, providers={"aws": {"allowed_account_ids": [account]}})
    assert account in module.stored.outputs["world"]
    (group,) = json.loads(state.read_text())["resources"]
    assert group["instances"][0]["attributes"]["name"] == "g0"


def test_drift_is_judged_by_what_was_applied(project, module):
    text = 'resource "terraform_data" "this" { input = file("a.txt") }'
    folder = project.write("live/prod/main.tf", text).parent
    project.write("live/prod/a.txt", "applied")
    module.up(**NEW)
    project.write("live/prod/a.txt", "edited")
    project.write("live/prod/new.tf", 'resource "terraform_data" "new" {}')
    module.refresh()
    assert module.changes == []
    assert (folder / "a.txt").read_text() == "edited"


def test_in_a_pod_its_local_state_must_be_on_a_volume(project, module, tmp_path):
    project.write("live/prod/main.tf", 'resource "terraform_data" "this" {}')
    module.options = {"durable_folders": (str(tmp_path / "volume"),)}
    with pytest.raises(Refused, match="would die with this pod"):
        module.up(**NEW)
    module.up(**NEW, backend_config={"path": str(tmp_path / "volume/a.tfstate")})
    assert resources_in(tmp_path / "volume/a.tfstate") == ["this"]


def test_a_state_that_it_could_not_save_leaves_its_folder_and_is_rescued(project, module):
    with http_backend() as (given, held):
        document = {"terraform": {"backend": given}, "resource": {"terraform_data": {"this": {}}}}
        folder = project.write("live/prod/main.tf.json", json.dumps(document)).parent
        held["refuses"] = True
        with pytest.raises(Exception, match="Keep that file"):
            module.up(**NEW)
        assert [each.name for each in folder.iterdir()] == ["main.tf.json"]
        held["refuses"] = False
        module.up(**NEW)
    assert module.changes == []
