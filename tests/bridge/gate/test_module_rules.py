"""The rules of state for one module, each with its refusal and its override. tests/model mixes them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.errors import BridgeError, Refused
from bridge.plugin.handler import PartialFailure
from bridge.values import Secret
from tests.support.module import Module
from tests.support.project import Project
from tests.support.web import http_backend

pytestmark = pytest.mark.slow

ENCRYPTION = """
key_provider "pbkdf2" "key" {
  passphrase = "a passphrase that is long enough"
  iterations = 200000
}
method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
state { method = method.aes_gcm.method }
"""


def test_an_older_or_damaged_state_is_refused_on_every_path(module, things):
    module.up(vars=things.vars())
    older = module.state_file.read_bytes()
    module.up(vars=things.vars(size=2))

    for content, cause in ((older, "older than recorded"), (older[:300], "cut short"), (b"", "no state")):
        module.state_file.write_bytes(content)
        assert module.differs(vars=things.vars(size=2))
        for attempt in (lambda: module.up(vars=things.vars(size=2)), module.refresh, module.delete):
            with pytest.raises(Refused, match=f"{cause}.*--accept-lost-state"):
                attempt()
    assert len(things) == 2

    module.state_file.write_bytes(older)
    module.project.environ["STACKS_ACCEPT_LOST_STATE"] = "true"
    module.up(vars=things.vars(size=2))
    assert len(things) == 3

    module.state_file.unlink()
    module.delete()
    assert module.changes == [("state", "forget")]


@pytest.mark.parametrize("kind", ["module", "encrypted", "root"])
@pytest.mark.thorough
def test_a_version_that_was_given_up_never_passes_for_the_latest(project, module, kind):
    project.write("m/main.tf", 'variable "n" {}\nresource "terraform_data" "this" { count = var.n }')
    project.environ |= {"TF_ENCRYPTION": ENCRYPTION} if kind == "encrypted" else {}
    settings = {"root": True, "allow_empty_state": True} if kind == "root" else {}
    file = project.path / "m/terraform.tfstate" if kind == "root" else module.state_file
    versions = []
    for size in (1, 2, 3):
        module.up(vars={"n": size}, **settings)
        versions.append(file.read_bytes())

    file.write_bytes(versions[0])
    project.environ["STACKS_ACCEPT_LOST_STATE"] = "true"
    module.up(vars={"n": 2}, **settings)
    del project.environ["STACKS_ACCEPT_LOST_STATE"]

    assert (b"encrypted_data" in file.read_bytes()) == (kind == "encrypted")
    for given_up in versions[1:]:
        file.write_bytes(given_up)
        with pytest.raises(Refused, match="older than recorded"):
            module.up(vars={"n": 2}, **settings)


def test_an_encrypted_state_that_cannot_be_read_is_not_destroyed_as_an_empty_one(module, things):
    module.project.environ["TF_ENCRYPTION"] = ENCRYPTION
    module.up(vars=things.vars())
    assert "encrypted_data" in module.state_file.read_text()

    del module.project.environ["TF_ENCRYPTION"]
    with pytest.raises(BridgeError, match="encrypt"):
        module.delete()
    assert len(things) == 1

    module.project.environ["TF_ENCRYPTION"] = ENCRYPTION
    module.delete()
    assert len(things) == 0


@pytest.mark.parametrize("status", [0, 1])
def test_what_tofu_made_and_left_out_of_its_state_is_named(project, module, status):
    """The wrapper plays a race in tofu that cannot be brought about at will."""
    project.write(
        "m/main.tf",
        f'resource "terraform_data" "a" {{\nprovisioner "local-exec" {{ command = "exit {status}" }}\n}}',
    )
    emptied = json.dumps({"version": 4, "serial": 1, "lineage": "one", "resources": []})
    emptying = f"[ $1 = apply ] && echo '{emptied}' > '{module.state_file}'"
    project.write("wrap", f'#!/bin/sh\n"$STACKS_EXECUTOR" "$@"\ns=$?\n{emptying}\nexit $s', executable=True)

    with pytest.raises(BridgeError, match=["saved an empty state", "provisioner error"][status]):
        module.up(command="./wrap")
    module.preview()
    assert "may be orphaned: terraform_data.a" in module.said


def test_an_unsaved_state_is_pushed_only_by_an_apply_and_only_onto_its_own_version(module, things, tmp_path):
    with http_backend() as (backend, held):
        module.project.environ["STACKS_STATE_DIR"] = str(tmp_path / "store")
        colleague = Module(Project(tmp_path / "colleague", module.project.environ))
        colleague.project.write("m/main.tf", (module.project.path / "m/main.tf").read_text())

        def settings(size):
            return {"vars": things.vars(size=size), "backend": backend}

        def fail_to_save(size):
            held["refuses"] = True
            with pytest.raises(PartialFailure, match=r"errored\.tfstate\. Keep that file"):
                module.up(**settings(size))
            held["refuses"], colleague.stored = False, module.stored

        module.up(**settings(1))
        fail_to_save(2)
        before = held["state"]
        module.preview(**settings(2))
        assert (held["state"], module.changes) == (before, [])
        with pytest.raises(Refused, match=r"could not save its state.*orphaned: terraform_data.this\[1\]"):
            colleague.up(**settings(2))
        module.up(**settings(2))
        assert len(json.loads(held["state"])["resources"][0]["instances"]) == len(things) == 2

        fail_to_save(3)
        colleague.project.environ["STACKS_ACCEPT_LOST_STATE"] = "true"
        colleague.up(**settings(4))
        module.stored, newer = colleague.stored, held["state"]
        with pytest.raises(Refused, match=r"backend has changed since.*this\[2\] \(id "):
            module.up(**settings(4))
        assert held["state"] == newer


def test_protect_as_last_applied_decides_and_weakening_it_is_a_change(module, things):
    module.up(vars=things.vars(), protect=True, on_delete="forget")
    with pytest.raises(Refused, match=r"protected as it was last applied.*--unprotect"):
        module.up(vars=things.vars(generation=1))

    module.preview(vars=things.vars(), hooks={"postApply": {"run": "true", "timeout": 60}})
    assert module.changes == [("protect", "update"), ("onDelete", "update"), ("hooks.postApply", "create")]

    module.project.environ["STACKS_UNPROTECT"] = "true"
    module.up(vars=things.vars(generation=1))
    assert ("terraform_data.this[0]", "replace") in module.changes


def test_a_resource_that_two_states_hold_is_not_deleted(project, tmp_path):
    file = tmp_path / "topic"
    project.write("m/main.tf", f'resource "local_file" "this" {{\nfilename = "{file}"\ncontent = "a"\n}}')
    old, new = Module(project, "old"), Module(project, "new")
    old.up()
    new.up()
    with pytest.raises(Refused, match=r"local_file.this \(also in test/dev/new\).*--forget-shared"):
        old.delete()

    project.environ["STACKS_FORGET_SHARED"] = "true"
    old.delete()
    assert old.changes == [("local_file.this", "forget")]
    assert file.exists()
    assert list(project.path.glob("*.backup")) == []


def test_two_modules_do_not_leave_a_resource_to_each_other(project, tmp_path):
    file, arrived = tmp_path / "topic", tmp_path / "arrived"
    project.write("m/main.tf", f'resource "local_file" "this" {{\nfilename = "{file}"\ncontent = "a"\n}}')
    meet = f"echo >> '{arrived}'; until [ $(wc -l < '{arrived}') = 2 ]; do sleep 0.1; done"
    modules = [Module(project, "one"), Module(project, "other")]
    for each in modules:
        each.up(hooks={"preDestroy": {"run": meet, "timeout": 120}})

    project.environ["STACKS_FORGET_SHARED"] = "true"
    with ThreadPoolExecutor() as pool:
        list(pool.map(Module.delete, modules))

    assert not file.exists()
    assert any(("local_file.this", "delete") in each.changes for each in modules)


@pytest.mark.parametrize("root", [False, True])
def test_neither_the_old_nor_the_new_secret_is_shown(module, root):
    module.project.write(
        "m/main.tf",
        """
        variable "key" { type = string }
        resource "terraform_data" "this" { input = "postgres://${urlencode(var.key)}" }
        output "url" { value = terraform_data.this.input }
        """,
    )
    hooks = {
        "postApply": {"run": 'echo "$KEY"', "timeout": 60, "env": {"KEY": Secret("line-one\nline-two\n")}}
    }
    settings = {"root": root, "allow_empty_state": True, "hooks": hooks}
    assert isinstance(module.up(vars={"key": Secret("old hunter")}, **settings)["url"], Secret)
    assert "line-" not in module.said

    module.preview(vars={"key": Secret("new hunter")}, **settings)
    assert module.changes == [("terraform_data.this", "update")]
    assert "hunter" not in module.said


def test_a_backends_password_is_in_no_file_after_the_run(module, things):
    with http_backend() as (backend, _):
        backend["http"] |= {"username": "ci", "password": Secret("backend-hunter2")}
        module.up(vars=things.vars(), backend=backend)
    files = [each for each in module.project.path.rglob("*") if each.is_file()]
    assert [each for each in files if b"backend-hunter2" in each.read_bytes()] == []
