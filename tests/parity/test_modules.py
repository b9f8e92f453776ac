"""A module under us, and called by a plain root in the project's folder."""

import json
import shutil
import tarfile

import pytest

from bridge.errors import BridgeError
from bridge.terraform import closure
from bridge.terraform.eject import eject
from bridge.values import Secret
from tests.parity.harness import agreed, tree
from tests.support.module import Module, resources_in, tofu
from tests.support.programs import commit
from tests.support.project import Project

pytestmark = pytest.mark.slow

M = {"source": "./modules/m"}


def test_it_runs_a_script_of_the_project_and_writes_where_plain_tofu_would(project, module):
    project.write("scripts/seed.sh", '#!/bin/sh\necho "$@" > seeded\n', executable=True)
    project.write("main.tf", 'resource "terraform_data" "of_the_projects_own_root" {}')
    project.write("terraform.tfvars", 'text = "for the root"')
    project.write(
        "terraform.tfstate",
        json.dumps({"version": 4, "serial": 1, "outputs": {"a": {"value": 1, "type": "number"}}}),
    )
    project.write(
        "modules/m/main.tf",
        """
        variable "text" {}
        resource "terraform_data" "seed" {
          provisioner "local-exec" { command = "${path.module}/../../scripts/seed.sh --all" }
        }
        resource "local_file" "this" {
          for_each = toset(["${path.module}/own.txt", "build/top.txt", "../above.txt"])
          filename = each.key
          content  = var.text
        }
        """,
    )
    before = tree(project.path)
    for text in ("first", "second"):
        module.up(**M, vars={"text": text})
        for name in ("modules/m/own.txt", "build/top.txt", "../above.txt"):
            assert (project.path / name).read_text() == text
        module.refresh()
        assert module.changes == []
    assert (project.path / "seeded").read_text() == "--all\n"
    assert before.items() <= tree(project.path).items()
    module.delete()
    assert not (project.path / "build/top.txt").exists()


BUILD = """
    variable "password" {}
    data "external" "look" { program = ["sh", "${path.module}/look.sh"] }
    data "archive_file" "this" {
      type        = "zip"
      source_dir  = "src"
      output_path = "made.zip"
    }
    resource "terraform_data" "this" {
      input = [
        data.external.look.result,
        filesha1(data.archive_file.this.output_path),
        fileset(".", "*.json"),
      ]
      provisioner "local-exec" {
        command = "cp -r src staged && rm staged/a.txt && tar cf src.tar src && cat '${abspath("src.tar")}'"
      }
    }
"""
LOOK = """printf '{"at": "%s", "files": "%s"}' "$(pwd -P)" "$(find src -type f)" """


@pytest.mark.parametrize(
    "kind",
    [
        "module",
        "absolute module",
        "absolute module elsewhere",
        "absolute in _modules",
        "remote module",
        "root",
        "root with a download",
    ],
)
@pytest.mark.thorough
def test_its_programs_see_the_true_folder_and_none_of_our_files(project, module, tmp_path, kind):
    catalog = "../catalog/m" if kind in ("remote module", "root with a download") else None
    homes = {"root": "live", "absolute module elsewhere": "../x/y/m", "absolute in _modules": "_modules/m"}
    folder = catalog or homes.get(kind, "modules/m")
    project.write(f"{folder}/main.tf", BUILD)
    project.write(f"{folder}/look.sh", LOOK)
    source = f"./{folder}"
    if catalog:
        source = f"git::file://{tmp_path}/catalog//m?ref={commit(tmp_path / 'catalog')}"
    settings = {"source": str((project.path / folder).resolve()) if "absolute" in kind else source}
    if "root" in kind:
        settings = {"source": "./live", "root": True, "allow_empty_state": True}
    home = project.path / settings["source"] if "root" in kind else project.path
    if kind == "root with a download":
        call = f'module "a" {{\nsource = "{source}"\npassword = var.password\n}}'
        project.write("live/main.tf", f'variable "password" {{}}\n{call}')
        project.write("live/.terraform/modules/a/main.tf", "plain tofu's own download")
    project.write(home / "src/a.txt", "a")
    before = tree(project.path)

    module.up(**settings, vars={"password": Secret("hidden-text")})

    ((change,),) = (event.changes for event in module.events if event.changes)
    shown = {each.path: each.after for each in change.attributes}
    assert (shown["input[0].at"], shown["input[0].files"]) == (str(home), "src/a.txt")
    assert ".json" not in str(shown)
    assert before.items() <= tree(project.path).items()
    made = {each.name for each in tree(project.path).keys() - before}
    assert made - {"terraform.tfstate"} == {"made.zip", "staged", "src.tar"}
    with tarfile.open(home / "src.tar") as archive:
        assert archive.getmember("src/a.txt").isfile()


@pytest.mark.parametrize(
    "run", ["cd scripts && sh a.sh", 'sh "$PWD/scripts/a.sh"', 'sh "$STACKS_MODULE_DIR/../../scripts/a.sh"']
)
def test_an_edit_to_a_hooks_script_is_a_change(project, module, run):
    project.write("modules/m/main.tf", 'resource "terraform_data" "this" {}')
    project.write("scripts/a.sh", "true")
    hooks = {"postApply": {"run": run, "timeout": 60}}
    module.up(**M, hooks=hooks)
    project.write("scripts/a.sh", "true; true")
    module.preview(**M, hooks=hooks)
    assert module.changes == [("hooks.postApply", "update")]


def test_a_state_that_it_reads_is_a_change(project, module):
    def publish(cidr):
        outputs = {"cidr": {"value": cidr, "type": "string"}}
        project.write("net/terraform.tfstate", json.dumps({"version": 4, "serial": 1, "outputs": outputs}))

    project.write(
        "modules/m/main.tf",
        """
        data "terraform_remote_state" "net" {
          backend = "local"
          config  = { path = "${path.module}/../../net/terraform.tfstate" }
        }
        resource "terraform_data" "this" { input = data.terraform_remote_state.net.outputs.cidr }
        """,
    )
    publish("10.0.0.0/16")
    module.up(**M)
    assert not module.differs(**M)
    publish("10.9.0.0/16")
    assert agreed(module, **M) == [("terraform_data.this", "update")]


def test_values_are_taken_as_tofu_takes_them(project, module):
    for name in ("small", "large"):
        project.write(
            f"modules/{name}/main.tf", f'resource "terraform_data" "{name}" {{ input = path.module }}'
        )
    project.write(
        "modules/m/main.tf",
        """
        variable "size" { type = string }
        variable "network" { type = object({ id = string }) }
        module "app" { source = "../${var.size}" }
        resource "terraform_data" "this" { input = var.network }
        """,
    )
    values = {"size": "small", "network": {"id": "a", "cidr": "10.0.0.0/16"}}
    assert len(agreed(module, **M, vars=values)) == 2
    module.up(**M, vars=values)
    assert len(agreed(module, **M, vars=values | {"size": "large"})) == 2


@pytest.mark.parametrize("beside", ["", 'provisioner "local-exec" {\nwhen = destroy\ncommand = "true"\n}'])
def test_it_is_destroyed_without_the_files_that_it_read_unless_that_would_skip_a_step(
    project, module, beside
):
    project.write("shared/policy.json", "{}")
    project.write(
        "modules/m/main.tf",
        f"""
        locals {{ policy = jsondecode(file("${{path.module}}/../../shared/policy.json")) }}
        resource "terraform_data" "this" {{
          input = local.policy
          {beside}
        }}
        output "policy" {{ value = local.policy }}
        """,
    )
    module.up(**M)
    for name in ("shared", "modules"):
        shutil.rmtree(project.path / name)
    if beside:
        with pytest.raises(BridgeError, match=r"shared/policy\.json"):
            module.delete()
        project.write("shared/policy.json", "{}")
    module.delete()
    assert resources_in(module.state_file) == []
    assert not (project.path / "modules").exists()


def test_once_ejected_it_still_sees_the_project(project, module, tmp_path):
    project.write("teams/blue.yaml", "")
    text = 'resource "terraform_data" "this" { for_each = fileset("${path.module}/../..", "teams/*") }'
    project.write("modules/m/main.tf", text)
    module.up(**M)
    root, _ = eject(module.call(), module.stored, tmp_path / "out")
    tofu(root, "init", environ=project.environ)
    tofu(root, "plan", "-detailed-exitcode", environ=project.environ)


@pytest.mark.parametrize("how", ["module", "root", "calls of a module", "calls of a root"])
def test_every_checkout_has_the_applied_commit_of_a_branch_until_a_plan_shows_its_move(
    project, tmp_path, how
):
    def push(version):
        text = f'resource "terraform_data" "this" {{ triggers_replace = "{version}" }}'
        return commit(project.write("../catalog/queue/main.tf", text).parents[1])

    first, source = push("v1"), f"git::file://{tmp_path}/catalog//queue?ref=main"
    settings = {"source": "./m" if "calls" in how else source}
    if "root" in how:
        state = {"path": str(tmp_path / "root.tfstate")}
        settings |= {"root": True, "allow_empty_state": True, "backend_config": state}
    here, there = Module(project), Module(Project(tmp_path / "ci"))
    for each in (here, there):
        each.project.write(
            "m/main.tf", "".join(f'module "{name}" {{ source = "{source}" }}\n' for name in "ab")
        )
        each.project.environ["STACKS_STATE_DIR"] = str(tmp_path / "state")
    here.up(**settings)
    assert not here.differs(**settings)
    second, there.stored = push("v2"), here.stored

    there.refresh()
    assert there.changes == []
    assert there.differs(**settings)
    there.up(**settings)
    calls = ["module.a.", "module.b."] if "calls" in how else [""]
    assert there.changes == [
        *((f"{each}terraform_data.this", "replace") for each in calls),
        *((f"{each}source", "update") for each in calls),
    ]
    assert f'"before":"{first[:12]}","after":"{second[:12]}"' in there.said
    push("v3")
    here.stored = there.stored
    here.refresh()
    assert here.changes == []


@pytest.mark.parametrize(
    ("name", "text", "is_open"),
    [
        ("main.tf", 'variable "file" {}\nlocals { profile = "${path.module}/a" }', False),
        ("main.tf", "locals { a = filebase64sha256(var.a) }", True),
        ("main.tf", "locals { a = (file /* why */ (var.a)) }", True),
        ("main.tofu", "locals { a = core::templatestring(var.a, {}) }", True),
        ("main.tf", "locals { a = path.cwd }", True),
        ("main.tf", "locals { a = timestamp() }", True),
        ("main.tf", 'resource "time_rotating" "a" {}', True),
        ("main.tf.json", '{"locals": {"a": "${\\u0066ile(var.a)}"}}', True),
        ("main.tf.json", '{"locals": {"a": "${\\nfile\\n(var.a)}"}}', True),
    ],
)
def test_only_a_configuration_that_can_read_nothing_counts_as_closed(tmp_path, name, text, is_open):
    (tmp_path / name).write_text(text)
    assert bool(closure.opening([tmp_path], ["hashicorp/aws"])) == is_open
    assert closure.opening([tmp_path], ["hashicorp/helm"])
