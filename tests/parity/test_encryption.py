"""Encrypted states: a root's own block, TF_ENCRYPTION, and `state.encryption`."""

import json

import pytest

from bridge.errors import BridgeError
from bridge.terraform.eject import eject
from bridge.values import Secret
from tests.parity.harness import Plain, agreed
from tests.support.module import resources_in, tofu
from tests.support.web import http_backend

pytestmark = pytest.mark.slow

PHRASE = "a ${phrase} that is long enough"
THING = """
    variable "size" { default = 1 }
    resource "terraform_data" "this" { input = "findable-${var.size}" }
    output "id" { value = terraform_data.this.id }
"""


def block(passphrase, more=""):
    return f"""
        key_provider "pbkdf2" "key" {{
          passphrase    = {passphrase}
          hash_function = "sha256"
          iterations    = 200000
        }}
        method "aes_gcm" "sealed" {{ keys = key_provider.pbkdf2.key }}
        method "unencrypted" "clear" {{}}
        plan {{ method = method.aes_gcm.sealed }}
        state {{
          method = method.aes_gcm.sealed
          {more}
        }}
    """


def in_clear(project):
    files = (each for each in (project.path / ".stacks").rglob("*") if each.is_file())
    return [each.name for each in files if b"findable" in each.read_bytes()]


def test_a_roots_own_block_takes_its_passphrase_from_a_variable(project, module):
    with http_backend() as (backend, held):
        own = f"terraform {{\nencryption {{{block('var.phrase')}}}\n}}"
        project.write("live/phrase.tf", 'variable "phrase" { sensitive = true }')
        project.write("live/main.tf", THING + own)
        project.write("live/backend.tf.json", json.dumps({"terraform": {"backend": backend}}))

        def settings(size):
            return {
                "source": "./live",
                "root": True,
                "vars": {"phrase": Secret("long enough, and more"), "size": size},
            }

        Plain(module).apply(**settings(1))
        assert agreed(module, **settings(2)) == [("terraform_data.this", "update")]
        held["refuses"] = True
        with pytest.raises(BridgeError, match="Keep that file"):
            module.up(**settings(2))
        held["refuses"] = False
        module.up(**settings(2))
        assert module.changes == []
        module.refresh()
        assert module.changes == []
        assert b"encrypted_data" in held["state"]
        module.delete()
    assert in_clear(project) == []


def test_a_clear_state_is_encrypted_once_tf_encryption_asks_for_it(project, module):
    project.write("m/main.tf", THING)
    module.up()
    project.environ["TF_ENCRYPTION"] = block(
        '"long enough, and more"', "fallback { method = method.unencrypted.clear }"
    )
    assert module.differs()
    module.up()
    assert module.changes == [("encryption", "update")]
    assert "encrypted_data" in module.state_file.read_text()
    assert not module.differs()


def test_the_way_in_to_another_key_and_out_again(project, module, emulator, tmp_path):
    project.environ |= emulator.environ | {"PHRASE": PHRASE}
    kms = "awskms://" + emulator.client("kms").create_key()["KeyMetadata"]["Arn"]
    project.write("m/main.tf", THING)
    module.up(vars={"size": 2})
    made = module.up()
    assert sorted(in_clear(project)) == ["m.tfstate", "m.tfstate.backup"]

    for index, key in enumerate(("env:PHRASE", kms)):
        assert module.differs(encryption=key)
        assert module.up(encryption=key) == made
        assert module.changes == [("encryption", "update")]
        assert in_clear(project) == []
        assert not module.differs(encryption=key)
        root, _ = eject(module.call(), module.stored, tmp_path / f"out{index}")
        tofu(root, "init", environ=project.environ)
        tofu(root, "plan", "-detailed-exitcode", environ=project.environ)
    del project.environ["PHRASE"]
    assert module.up() == made
    assert module.changes == [("encryption", "update")]
    assert resources_in(module.state_file) == ["this"]


def test_every_command_works_on_it_and_a_wrong_passphrase_loses_nothing(project):
    project.write("m/main.tf", THING)
    project.environ["PHRASE"] = PHRASE
    state = {"url": "file://.stacks/state", "encryption": {"passphraseEnv": "PHRASE"}}
    project.configure({"dev": {"modules": {"m": {"source": "./m"}}}}, state=state)
    project.run("up")
    assert "skipped: nothing has changed" in project.run("up", "-v").output
    project.run("drift")
    project.run("unlock", "--yes")
    assert not [each for each in in_clear(project) if "tfstate" in each]

    for wrong, cause in (
        ("another, and long enough", "the passphrase in PHRASE does not decrypt"),
        ("short", "at least 16 characters"),
    ):
        ran = project.run("destroy", "--yes", environ={"PHRASE": wrong}, status=1)
        assert cause in ran.output
        assert wrong not in ran.output
    assert project.run("destroy", "--yes", "--json").changes(module="m") == [
        ("terraform_data.this", "delete")
    ]
