"""`sops`, `ssm` and `secretsManager`, with the real sops and the AWS emulator."""

import base64
import json
import os
import subprocess
import uuid

import pytest

from bridge.errors import BridgeError
from bridge.run import RunOptions
from bridge.toolchain import Package, install
from stacks.config import ClusterConfig
from stacks.config.model import SecretSource
from stacks.program import secret_stores
from stacks.program.context import ProgramContext

pytestmark = pytest.mark.slow

DB = """
    variable "password" {}
    resource "terraform_data" "this" { input = var.password }
"""


@pytest.fixture
def encrypt(project, emulator):
    """With a key in the emulator's KMS."""
    folder = install(Package("go-sops", "3.13.1")) / "bin"
    project.environ |= emulator.environ | {"AWS_REGION": "us-west-2", "SOPS_DISABLE_VERSION_CHECK": "1"}
    project.environ["PATH"] = os.pathsep.join([str(folder), project.environ["PATH"]])
    key = emulator.client("kms").create_key()["KeyMetadata"]["Arn"]

    def write(name, text):
        command = [folder / "sops", "--encrypt", "--in-place", "--kms", key, project.write(name, text)]
        subprocess.run(command, env=project.environ, check=True)

    return write


def read(project, **source):
    context = ProgramContext("test", project.path, {}, lambda *_: None, RunOptions(), project.environ)
    return secret_stores.read(SecretSource(**source), ClusterConfig(), context)


def test_sops_gives_the_same_for_each_format(project, encrypt):
    texts = {
        "a.yaml": "key: 'a: ${b}'",
        "a.json": '{"key": "a: ${b}"}',
        "a.env": "key=a: ${b}",
        "a.enc.tfvars": 'key = "a: $${b}"',
    }
    for name, text in texts.items():
        encrypt(name, text)
        assert read(project, sops=name) == {"key": "a: ${b}"}
    assert read(project, sops="none.yaml") is None
    project.write("clear.yaml", "key: a")
    with pytest.raises(BridgeError, match=r"cannot read the file clear\.yaml: .*metadata not found"):
        read(project, sops="clear.yaml")


def test_aws_gives_a_path_an_object_or_one_value(project, emulator):
    project.environ |= emulator.environ | {"AWS_REGION": "us-west-2"}
    top, ssm = f"/{uuid.uuid4().hex}", emulator.client("ssm")
    for name, kind, value in (
        ("db/password", "SecureString", "a"),
        ("db/zones", "StringList", "a,b"),
        ("all", "String", '{"a": 1}'),
    ):
        ssm.put_parameter(Name=f"{top}/{name}", Type=kind, Value=value)
    arn = emulator.client("secretsmanager").create_secret(Name=f"{top}/token", SecretString="123")["ARN"]

    assert read(project, ssm=f"{top}/db") == {"password": "a", "zones": ["a", "b"]}
    assert read(project, ssm=f"{top}/db/password") == {"password": "a"}
    assert read(project, ssm=f"{top}/all") == {"a": 1}
    assert read(project, secrets_manager=arn) == {"token": "123"}
    assert read(project, ssm=f"{top}/none") is read(project, secrets_manager="none") is None


def test_a_rotation_is_a_change_and_shows_no_value(project, encrypt, emulator, kube):
    name, manager = uuid.uuid4().hex, emulator.client("secretsmanager")
    manager.create_secret(Name=name, SecretString=json.dumps({"pw": "hidden-1"}))
    encrypt("db.enc.yaml", "password: hidden-2")
    project.write("db/main.tf", DB)
    stored = {"secretsManager": name, "varsKeys": ["pw:password"]}
    cluster = {
        "kubernetes": {"kubeconfig": str(kube.kubeconfig), "context": kube.context},
        "gitops": {"engine": "none", "namespace": name},
        "modules": {
            "a": {"source": "./db", "varsFrom": [stored]},
            "b": {"source": "./db", "varsFrom": [{"sops": "db.enc.yaml"}]},
        },
        "secrets": {
            "db": {"namespace": name, "dataFrom": [{"sops": "db.enc.yaml"}, {"secretsManager": name}]}
        },
    }
    project.configure({"dev": cluster})
    said = project.run("validate").output + project.run("up", "-v").output

    manager.put_secret_value(SecretId=name, SecretString=json.dumps({"pw": "hidden-3"}))
    encrypt("db.enc.yaml", "password: hidden-4")
    ran = project.run("up", "--json", "-v")
    assert {each[0] for each in ran.changes()} == {"a", "b", "handoff"}
    assert "hidden-" not in said + ran.output
    data = {key: base64.b64decode(each) for key, each in kube.get("secret", "db", name)["data"].items()}
    assert data == {"pw": b"hidden-3", "password": b"hidden-4"}


@pytest.mark.parametrize("name", ["db.enc.yaml", "db.tfvars"])
def test_an_encrypted_file_is_not_taken_for_a_clear_one(project, encrypt, name):
    encrypt(name, "password: a")
    project.write("db/main.tf", DB)
    project.configure({"dev": {"modules": {"db": {"source": "./db", "varsFrom": [{"file": name}]}}}})
    assert "Give it as `sops`" in project.run("validate", status=1).output
