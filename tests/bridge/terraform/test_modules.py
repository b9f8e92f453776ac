"""A module behaves as it does under plain tofu."""

import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bridge.errors import BridgeError, Refused
from bridge.plugin.handler import PartialFailure
from bridge.providers import add_to_mirror, conda_forge_mirror, mirror
from bridge.values import UNKNOWN, Secret
from tests.support.module import Module, resources_in

pytestmark = pytest.mark.slow

ECHO = """
    variable "value" {
      type    = any
      default = null
    }
    resource "terraform_data" "this" { triggers_replace = var.value }
    output "value" { value = var.value }
    output "id" { value = terraform_data.this.id }
"""


def test_null_is_not_the_same_as_absent_and_names_are_kept(project, module):
    project.write(
        "m/main.tf",
        """
        variable "flag" {
          type    = bool
          default = true
        }
        variable "other" { default = true }
        variable "my-name" { type = any }
        output "all" { value = { flag = var.flag, other = var.other, "kubernetes.io/role" = var.my-name } }
        output "arn" { value = null }
        """,
    )
    assert module.up(vars={"flag": None, "my-name": "text"}) == {
        "all": {"flag": None, "other": True, "kubernetes.io/role": "text"},
        "arn": None,
    }


def test_a_misspelt_attribute_is_refused_only_where_it_was_written_by_hand(project, module):
    project.write("m/main.tf", 'variable "net" { type = list(object({ mode = optional(string) })) }')
    typo, hint = {"net": [{"moed": "x"}]}, r'vars\.net\[0\]\.moed: .* Did you mean .?"mode'
    with pytest.raises(BridgeError, match=hint):
        module.check(vars=typo, written={"references": [["net", 0, "moed"]]})
    for settings in ({"vars": typo, "written": {"references": [["net", 0]]}}, {"vars_from": [typo]}):
        module.check(**settings)
        assert re.search(hint, module.said)
    module.check(vars={"net": [{"mode": "x", "cidr": "y"}]}, written={"references": []})
    assert "cidr" not in module.said


def test_an_unknown_stays_local_and_leaves_nothing_in_state(project, module):
    project.write(
        "m/main.tf",
        """
        variable "tags" { type = map(string) }
        resource "terraform_data" "each" {
          for_each = var.tags
          input    = each.value
        }
        output "known" { value = var.tags.a }
        output "unknown" { value = var.tags.b }
        """,
    )
    assert module.preview(vars={"tags": {"a": "1", "b": UNKNOWN}}) == {"known": "1", "unknown": UNKNOWN}
    assert module.changes == [('terraform_data.each["a"]', "create"), ('terraform_data.each["b"]', "create")]
    assert not module.state_file.exists()


def test_a_secret_leaf_does_not_break_for_each_and_shows_nowhere(project, module):
    project.write(
        "m/main.tf",
        """
        variable "users" { type = map(string) }
        resource "terraform_data" "each" {
          for_each = var.users
          input    = each.value
        }
        output "copied" { value = nonsensitive(sensitive(terraform_data.each["${"$"}{root}"].output)) }
        output "nested" { value = { id = "a", key = sensitive("made-inside") } }
        output "plain" { value = keys(var.users) }
        """,
    )
    outputs = module.up(vars={"users": {"guest": "open", "${root}": Secret("given-secret")}})
    assert outputs == {
        "copied": Secret("given-secret"),
        "nested": Secret({"id": "a", "key": "made-inside"}),
        "plain": ["${root}", "guest"],
    }
    assert "given-secret" not in module.said
    assert "made-inside" not in module.said


def test_sensitive_and_ephemeral_variables_are_stored_as_secrets(project, module):
    project.write(
        "m/main.tf",
        """
        variable "password" { sensitive = true }
        variable "token" { ephemeral = true }
        resource "terraform_data" "this" {}
        output "token" {
          value     = var.token
          ephemeral = true
        }
        """,
    )
    assert module.up(vars={"password": "hunter22", "token": "short-lived"}) == {}
    assert module.stored.inputs["vars"] == {
        "password": Secret('"hunter22"'),
        "token": Secret('"short-lived"'),
    }


def test_an_edit_to_any_file_that_is_read_is_a_change_and_a_move_is_not(project, module, tmp_path):
    project.write(
        "mods/a/main.tf",
        """
        variable "policy" {}
        module "b" { source = "../b" }
        output "all" {
          value = [module.b.text, file("${path.module}/../../shared/note.txt"), file(var.policy)]
        }
        """,
    )
    project.write("mods/b/main.tf", 'output "text" { value = file("${path.module}/text.txt") }')
    files = [project.write(name, name) for name in ("mods/b/text.txt", "shared/note.txt", "policy.json")]
    settings = {"source": "./mods/a", "vars": {"policy": "policy.json"}}
    assert module.up(**settings) == {"all": ["mods/b/text.txt", "shared/note.txt", "policy.json"]}
    assert str(tmp_path) not in repr(module.stored)

    for file in files:
        before = file.read_text()
        file.write_text("edited")
        assert module.differs(**settings), file
        file.write_text(before)
    project.write("README.md", "not read")
    project.path = project.path.rename(tmp_path / "moved")
    assert not module.differs(**settings)
    module.refresh()
    assert module.changes == []


def test_a_module_above_the_project_is_destroyed_after_its_folder_is_gone(project, module):
    project.write("../infra/m/main.tf", ECHO)
    module.up("../infra/m")
    shutil.rmtree(project.path.parent / "infra")
    shutil.rmtree(project.path / ".stacks/work")
    module.delete()
    assert module.changes == [("terraform_data.this", "delete")]
    assert resources_in(module.state_file) == []


@pytest.mark.long
def test_a_built_in_module_is_never_destroyed_without_its_provisioners(project, module, monkeypatch):
    monkeypatch.setattr("bridge.terraform.inputs._BUILT_IN_MODULES", project.path.parent / "ours")
    needed = project.write("../needed.txt", "a")
    text = f"""
        resource "terraform_data" "this" {{
          input = file("{needed}")
          provisioner "local-exec" {{
            when    = destroy
            command = "true"
          }}
        }}
    """
    module.up(str(project.write("../ours/m/main.tf", text).resolve().parent))
    needed.unlink()
    module.options = {"skip_unreachable": True}
    with pytest.raises(BridgeError, match=r"needed\.txt"):
        module.delete()
    assert resources_in(module.state_file) == ["this"]


def test_an_emptied_folder_is_refused_instead_of_destroying_everything(project, module):
    project.write("m/README.md", "a submodule that was not checked out")
    with pytest.raises(BridgeError, match="holds no Terraform files"):
        module.check()


def test_an_alias_that_has_left_the_module_still_destroys_what_it_made(project, module):
    required = "terraform {\nrequired_providers { random = { configuration_aliases = [random.other] } }\n}\n"
    project.write("m/main.tf", required + 'resource "random_pet" "this" { provider = random.other }')
    module.up(providers={"random.other": {}})
    project.write("m/main.tf", "")

    module.up(providers={"random.other": {}})

    assert not resources_in(module.state_file)


@pytest.mark.thorough
def test_a_missing_alias_is_named_before_init_and_a_given_one_works(project, module, emulator):
    project.environ |= emulator.environ
    project.write(
        "m/main.tf",
        """
        terraform {
          required_providers {
            aws = { source = "hashicorp/aws", configuration_aliases = [aws.hub] }
          }
        }
        data "aws_region" "own" {}
        data "aws_region" "hub" { provider = aws.hub }
        data "aws_caller_identity" "hub" { provider = aws.hub }
        output "seen" {
          value = [
            data.aws_region.own.region, data.aws_region.hub.region, data.aws_caller_identity.hub.account_id
          ]
        }
        """,
    )
    with pytest.raises(BridgeError, match=r"needs the provider aws\.hub"):
        module.check(providers={"aws": {"region": "us-west-2"}})
    project.write("token", "a web identity token")
    role = {"role_arn": "arn:aws:iam::210987654321:role/hub", "web_identity_token_file": "token"}
    project.environ["HUB_SESSION"] = "never-stored"
    hub = {
        "region": "eu-west-1",
        "assume_role_with_web_identity": role | {"session_name": {"$env": "HUB_SESSION"}},
    }
    outputs = module.up(providers={"aws": {"region": "us-west-2"}, "aws.hub": hub})
    assert outputs == {"seen": ["us-west-2", "eu-west-1", "210987654321"]}
    assert "never-stored" not in repr(module.stored.inputs["providers"])


def test_protect_refuses_a_replacement_and_a_delete(project, module):
    project.write("m/main.tf", ECHO)
    made = module.up(protect=True, vars={"value": 1})["id"]
    with pytest.raises(Refused, match=r"protected.*replace terraform_data\.this"):
        module.up(protect=True, vars={"value": 2})
    with pytest.raises(Refused, match=r"protected.*delete terraform_data\.this"):
        module.delete()
    assert made in module.state_file.read_text()


def test_the_boundary_guard_names_the_resource_and_the_way_to_allow_it(project, module, kube):
    project.write(
        "m/main.tf", 'resource "kubernetes_namespace_v1" "mine" {\n metadata { name = "guarded" }\n}'
    )
    providers = {"kubernetes": {"config_path": str(kube.kubeconfig), "config_context": kube.context}}
    with pytest.raises(Refused, match=r"kubernetes_namespace_v1\.mine.*allowKubernetes: true"):
        module.up(providers=providers)
    assert kube.get("namespace", "guarded") is None
    module.up(providers=providers, allow_kubernetes=True)
    assert kube.get("namespace", "guarded")


@pytest.mark.usefixtures("pool")
def test_import_takes_over_what_exists(project, module, emulator):
    project.environ |= emulator.environ
    emulator.client("iam").create_group(GroupName="already-there")
    project.write("m/main.tf", 'resource "aws_iam_group" "this" {\n count = 1\n name = "already-there"\n}')
    settings = {"imports": {"aws_iam_group.this[0]": "already-there"}}
    module.up(**settings)
    assert module.changes == [("aws_iam_group.this[0]", "import")]
    module.preview(**settings)
    assert module.changes == []


def test_a_forgotten_resource_leaves_the_state_undestroyed(project, module, tmp_path):
    project.write(
        "m/main.tf",
        f"""
        variable "count_" {{}}
        resource "local_file" "this" {{
          count    = var.count_
          filename = "{tmp_path}/kept"
          content  = "x"
        }}
        """,
    )
    module.up(vars={"count_": 1})
    module.up(vars={"count_": 0}, forget=["local_file.this"])
    assert module.changes == [("local_file.this[0]", "forget")]
    assert (tmp_path / "kept").exists()
    assert resources_in(module.state_file) == []


def test_lost_state_is_refused_until_it_is_accepted(project, module):
    project.write("m/main.tf", ECHO)
    module.up()
    module.state_file.unlink()
    assert module.differs()
    for operation in (module.up, module.delete, module.refresh):
        with pytest.raises(Refused, match="no state where 1 resources were recorded"):
            operation()
    project.environ["STACKS_ACCEPT_LOST_STATE"] = "true"
    module.up()
    assert module.changes == [("terraform_data.this", "create")]


def test_a_new_module_cannot_take_the_state_of_a_renamed_one(project, module):
    project.write("m/main.tf", ECHO)
    module.up()
    module.name = "renamed"
    module.up()
    assert module.changes == []
    with pytest.raises(Refused, match="holds the resources of test/dev/renamed"):
        Module(project, "m").up()


def hook(command, **more):
    return {"run": command, "timeout": 60, "env": {}, **more}


def test_hooks_run_in_order_with_values_in_the_environment(project, module):
    project.write("m/main.tf", ECHO)
    project.write(
        "scripts/note.sh",
        """
        #!/bin/sh
        echo "$STACKS_HOOK $STACKS_CLUSTER $STACKS_MODULE" >> "$LOG"
        if [ "$STACKS_HOOK" = postApply ]; then cp "$STACKS_OUTPUTS_FILE" "$LOG.json"; fi
        """,
        executable=True,
    )
    log = project.path / "log"
    names = [f"{when}{step}" for step in ("Init", "Plan", "Apply", "Destroy") for when in ("pre", "post")]
    settings = {
        "hooks": dict.fromkeys(names, hook("./scripts/note.sh", env={"LOG": {"$env": "HOOK_LOG"}})),
        "vars": {"value": "$(touch pwned) '; `x`"},
    }
    project.environ["HOOK_LOG"] = str(log)

    def ran():
        lines = log.read_text().splitlines()
        log.unlink()
        assert all(line.endswith(" dev m") for line in lines)
        return [line.split()[0] for line in lines]

    module.preview(**settings)
    assert ran() == names[:4]
    module.up(**settings)
    assert ran() == names[:6]
    assert json.loads((project.path / "log.json").read_text())["value"] == "$(touch pwned) '; `x`"
    shutil.rmtree(project.path / "scripts")
    module.delete()
    assert ran() == [*names[:4], *names[6:]]
    assert not list(project.path.rglob("pwned"))


def test_an_apply_hook_runs_once_for_each_change(project, module):
    project.write("m/main.tf", ECHO)
    hooks = {"postApply": hook("test -e go && echo ran >> hook.log # it's a log, and no input")}
    with pytest.raises(PartialFailure):
        module.up(hooks=hooks)
    project.write("go", "")
    module.up(hooks=hooks)
    assert not module.differs(hooks=hooks)
    project.write("m/README.md", "changes no resource")
    module.up(hooks=hooks)
    assert (project.path / "hook.log").read_text() == "ran\n"


def test_drift_reads_the_plan_only_if_a_resource_or_an_output_would_change(project, module):
    setting, written, calls = (
        project.write("setting", "one"),
        project.path / "written",
        project.path / "calls",
    )
    project.write(
        "bin/wrap", '#!/bin/sh\necho "$1" >> "$CALLS"\nexec "$STACKS_EXECUTOR" "$@"', executable=True
    )
    project.write(
        "m/main.tf",
        """
        variable "setting" {}
        variable "written" {}
        data "local_file" "setting" { filename = var.setting }
        resource "local_file" "written" {
          filename = var.written
          content  = "text"
        }
        output "setting" { value = data.local_file.setting.content }
        output "secret" {
          value     = "hidden-text"
          sensitive = true
        }
        output "nothing" { value = null }
        output "fraction" { value = 0.1 }
        """,
    )
    project.environ["CALLS"] = str(calls)
    module.up(command="./bin/wrap", vars={"setting": str(setting), "written": str(written)})

    def drift():
        calls.unlink()
        module.refresh()
        return module.stored.outputs["drifted"], module.changes, calls.read_text().split()[-1]

    assert drift() == (False, [], "plan")
    setting.write_text("two")
    assert drift() == (True, [], "show")
    setting.write_text("one")
    written.unlink()
    assert drift() == (True, [("local_file.written", "create")], "show")


def test_a_misspelt_provider_is_remarked_on(project, module):
    project.write("m/main.tf", 'resource "random_pet" "this" {}')
    module.check(providers={"radnom": {}, "aws": {"region": "us-west-2"}})
    assert [each.text for each in module.events if each.kind == "warning"] == [
        'the module does not use a provider "radnom". Did you mean "random"?'
    ]


def test_a_failing_hook_fails_the_run_and_keeps_what_was_applied(project, module):
    project.write("m/main.tf", ECHO)
    with pytest.raises(BridgeError, match=r"preApply hook did not finish in 0\.2 s"):
        module.up(hooks={"preApply": hook("sleep 60", timeout=0.2)})
    assert module.stored is None
    with pytest.raises(PartialFailure, match=r"postApply hook exited with status 3\.\nseeding \(sensitive\)"):
        module.up(hooks={"postApply": hook('echo "seeding $KEY"; exit 3', env={"KEY": Secret("hunter22")})})
    assert resources_in(module.state_file) == ["this"]


@pytest.mark.parametrize(("executor", "version"), [("terraform", "1.15.5"), ("opentofu", "1.9.1")])
def test_a_module_may_pin_its_executor(project, module, executor, version):
    project.write("m/main.tf", f'{ECHO}\nresource "random_pet" "this" {{}}')
    settings = {"executor": executor, "executor_version": version}
    assert module.up(vars={"value": Secret("hidden-text")}, **settings)["value"] == Secret("hidden-text")
    assert json.loads(module.state_file.read_text())["terraform_version"] == version
    assert module.preview(vars={"value": UNKNOWN}, **settings)["value"] is UNKNOWN
    module.delete()
    assert resources_in(module.state_file) == []


def test_a_wrapper_runs_in_the_executors_place_and_gets_no_secret_as_an_argument(project, module):
    project.write("m/main.tf", ECHO)
    project.write(
        "bin/wrap",
        '#!/bin/sh\necho "$@" >> "$CALLS"\necho "a banner"\nexec "$STACKS_EXECUTOR" "$@"',
        executable=True,
    )
    calls = project.path / "calls"
    project.environ["CALLS"] = str(calls)
    module.up(command="./bin/wrap", vars={"value": Secret("hidden-text")})
    assert [line.split()[0] for line in calls.read_text().splitlines()] == [
        "init",
        "plan",
        "show",
        "apply",
    ]
    assert "hidden-text" not in calls.read_text()


def test_work_folders_and_state_are_private_and_keep_no_secret(project, module):
    project.write("m/main.tf", ECHO)
    module.up(vars={"value": Secret("hidden-text")})
    for folder in (".stacks/work", ".stacks/state"):
        assert (project.path / folder).stat().st_mode & 0o077 == 0
    files = [file for file in (project.path / ".stacks/work").rglob("*") if file.is_file()]
    assert files
    assert not [file for file in files if b"hidden-text" in file.read_bytes()]


def test_a_pin_that_the_module_has_outgrown_is_replaced_with_a_warning(project, module):
    project.write(
        "m/main.tf",
        """
        terraform {
          required_providers {
            random = { version = ">= 3.9" }
          }
        }
        """,
    )
    address = "registry.opentofu.org/hashicorp/random"
    folder = os.path.relpath(conda_forge_mirror(), project.path)
    add_to_mirror("random")
    module.up(pins={address: {"version": "3.0.0", "hashes": []}}, provider_source=folder)
    assert "no longer suits" in module.said
    assert json.loads(module.stored.outputs["applied"])["providers"][address]["version"] == "3.9.0"


def test_a_registrys_checksums_are_enforced(project, module):
    """The user's own CLI configuration stands in for the registry."""
    project.environ |= {"TF_CLI_CONFIG_FILE": str(mirror(["random"]))}
    project.write("m/main.tf", 'resource "random_pet" "this" {}')
    module.preview(provider_source="registry")
    pin = {"version": "3.9.0", "hashes": [f"h1:{'A' * 43}=", f"zh:{'0' * 64}"]}
    with pytest.raises(BridgeError, match="checksums"):
        module.preview(provider_source="registry", pins={"registry.opentofu.org/hashicorp/random": pin})


class FlakyBackend(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.server.state else 404, self.server.state)

    def do_POST(self):
        state = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.writable:
            self.server.state = state
        self.answer(200 if self.server.writable else 403, b"")

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)


def test_a_state_that_the_backend_would_not_take_is_saved_by_the_next_run(project, module):
    project.write("m/main.tf", ECHO)
    with HTTPServer(("127.0.0.1", 0), FlakyBackend) as server:
        server.state, server.writable = b"", False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        backend = {"http": {"address": f"http://127.0.0.1:{server.server_port}/state"}}
        with pytest.raises(PartialFailure, match="Failed to save state"):
            module.up(backend=backend)
        server.writable = True
        made = module.up(backend=backend)["id"]
        server.shutdown()
    assert module.changes == []
    assert made.encode() in server.state
