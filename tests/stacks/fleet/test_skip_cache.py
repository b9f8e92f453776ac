"""A cluster is skipped when, and only when, nothing that it reads or wrote has changed."""

import json
import os
import re
import shutil
from unittest import mock

import pytest

from bridge.gate import sealing
from stacks.config import load
from stacks.engine.checkpoint import MODULE as MODULE_TYPE
from stacks.fleet import skip_cache
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session
from tests.bridge.pool.harness import is_gone, served_by
from tests.support.project import Project

pytestmark = pytest.mark.slow

SKIPPED = "skipped: nothing has changed"
MODULE = """
    variable "prefix" { type = string }
    variable "token" { type = string }
    resource "random_pet" "this" {
      prefix  = var.prefix
      keepers = { token = var.token }
    }
    output "id" { value = random_pet.this.id }
"""
STATE = ".stacks/state"
PROOF = f"{STATE}/terraform/test/dev/.unchanged.json"
PET_STATE = f"{STATE}/terraform/test/dev/pet.tfstate"


def pet(**variables):
    variables = {"token": "none", **variables}
    return {"pet": {"source": "./pet", "vars": variables, "varsFrom": [{"file": "pet.json"}]}}


def write_module(project):
    project.write("pet/main.tf", MODULE)
    project.write("pet/own.txt", "own")
    project.write("pet.json", '{"prefix": "first"}')


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("fleet"), {"TOKEN": "a secret token"})
    write_module(project)
    project.configure(
        {
            "base": {"modules": pet(), "handoff": {"id": "${{ modules.pet.id }}"}},
            "dev": {
                "modules": pet(token="${{ secretEnv.TOKEN }}"),
                "handoff": {"id": "${{ clusters.base.custom.id }}"},
            },
            "other": {"environment": "test"},
        }
    )
    project.first_run = project.run("up", "base", "dev", "-v")
    return project


@pytest.fixture
def fleet(deployed):
    """The deployed project, whose files are put back after the test."""
    files = {
        each: (each.read_bytes(), each.stat().st_mode)
        for each in deployed.path.rglob("*")
        if is_projects_own(each)
    }
    yield deployed
    for file in filter(is_projects_own, list(deployed.path.rglob("*"))):
        if file not in files:
            file.unlink()
    for file, (content, mode) in files.items():
        file.write_bytes(content)
        file.chmod(mode)


def is_projects_own(path):
    return ".terraform" not in path.parts and path.is_file()


def verdict(project, upstream=None, **variables):
    """What `-v` would say of `dev`."""
    reporter = mock.Mock()
    with mock.patch.dict(os.environ, project.environ | variables, clear=True):
        config = load(project.path / "stacks.yaml")
        with Session(config, reporter) as session:
            checkpoint = skip_cache.SkipCache(session, config.clusters["dev"], upstream or {}).unchanged()
    said = reporter.event.call_args.args[1].text
    assert (checkpoint is not None) == said.startswith(SKIPPED)
    return said


def edit(project, name, pattern, replacement):
    text, count = re.subn(pattern, replacement, (project.path / name).read_text(), flags=re.DOTALL)
    assert count
    (project.path / name).write_text(text)


def test_one_provider_serves_the_engines_of_a_fleet_and_ends_with_it(deployed):
    (provider,) = served_by(deployed.first_run.stderr.splitlines())

    assert is_gone(provider)


def test_the_first_drift_after_an_up_does_not_run_init_again(deployed):
    initialised = "has been successfully initialized"

    assert initialised in deployed.first_run.stderr
    assert initialised not in deployed.run("drift", "base", "-v").stderr


@pytest.mark.parametrize("command", ["up", "preview"])
def test_an_unchanged_fleet_starts_no_engine(fleet, command):
    values = fleet.path / "gitops/values/dev.yaml"
    values.unlink()
    history = set((fleet.path / STATE).rglob("*"))

    ran = fleet.run(command, "base", "dev", "--json", "-v")

    assert {each["status"] for each in ran.json["clusters"].values()} == {"unchanged"}
    assert ran.stderr.count(SKIPPED) == 2
    assert set((fleet.path / STATE).rglob("*")) == history
    assert values.exists() == (command == "up")


def test_a_change_is_applied_on_the_stock_path_once_the_pool_is_off(fleet):
    edit(fleet, "pet.json", "first", "second")
    edit(fleet, "stacks.yaml", "toolchain:", "toolchain:\n  providerPool: false")

    ran = fleet.run("up", "dev", "--json", "-v")

    assert ran.changes("dev", "pet") == [("random_pet.this", "replace")]
    assert "stock path: the provider pool is switched off" in ran.stderr
    assert verdict(fleet).startswith(SKIPPED)


def test_a_refresh_is_never_skipped(fleet):
    ran = fleet.run("up", "dev", "--refresh", "-v")

    assert SKIPPED not in ran.stderr
    assert served_by(ran.stderr.splitlines())


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "reason"),
    [
        ("stacks.yaml", "  dev:", "  dev:\n    labels: {a: b}", "its configuration"),
        ("stacks.yaml", "  base:", "  base:\n    labels: {a: b}", "a related cluster's configuration"),
        ("pet/main.tf", "$", "\n", "a file of pet"),
        ("pet/own.txt", "own", "nwo", "a file of pet"),
        ("pet.json", "first", "other", "a file of values"),
        ("stacks.lock", r"3\.9\.0", "3.8.0", "a provider's version for pet"),
        (PET_STATE, r'"serial": ?\d+', '"serial": 99', "the state of pet"),
        (PET_STATE, "first", "other", "the state of pet"),
        (f"{STATE}/.pulumi/stacks/test/dev.json", "first", "other", "Pulumi's state"),
    ],
)
def test_an_edit_is_a_change(fleet, file, pattern, replacement, reason):
    edit(fleet, file, pattern, replacement)

    assert verdict(fleet) == f"not skipped: {reason} changed."


def test_what_is_not_in_a_file_of_the_project_is_a_change_too(fleet, monkeypatch):
    assert "a secretEnv value changed" in verdict(fleet, TOKEN="rotated")
    assert "an upstream output changed" in verdict(
        fleet, {"base": Outcome("changed", outputs={"handoff": "{}"})}
    )
    monkeypatch.setattr(skip_cache, "_our_own_digest", lambda: "the next release")
    assert "pulumi-gitops-bridge changed" in verdict(fleet)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pet/new.tf", ""),
        (f"{STATE}/.pulumi/locks/organization/test/dev/held.json", "{}"),
        (PET_STATE, ""),
        (".stacks/work/test/dev/pet/errored.tfstate", "{}"),
        (PROOF, "{cut sh"),
        (PROOF, "[]"),
    ],
)
def test_a_new_file_a_lock_or_damage_is_never_skipped(fleet, file, text):
    fleet.write(file, text)

    assert verdict(fleet).startswith("not skipped")


def test_a_module_whose_creation_was_cut_short_is_never_skipped(fleet):
    file = fleet.path / STATE / ".pulumi/stacks/test/dev.json"
    document = json.loads(file.read_text())
    latest = document["checkpoint"]["latest"]
    (made,) = (each for each in latest["resources"] if each["type"] == MODULE_TYPE)
    half_made = {key: made[key] for key in ("urn", "custom", "type", "inputs", "provider")}
    latest["resources"].remove(made)
    latest["pending_operations"] = [{"type": "creating", "resource": half_made}]
    file.write_text(json.dumps(document))

    assert verdict(fleet) == "not skipped: the creation of pet did not finish."
    assert fleet.run("versions", "dev", "--offline", "--json").json["clusters"].keys() == {"dev"}


def test_a_cluster_that_reads_a_config_map_is_never_skipped(fleet):
    access = r"\n    kubernetes: {kubeconfig: k, context: c}\n    gitops: {rootApp: false}"
    edit(fleet, "stacks.yaml", "(  dev:)(.*?)- file: pet.json", rf"\1{access}\2- configMap: c")

    assert "ConfigMap" in verdict(fleet)


def test_what_the_cluster_does_not_read_is_no_change(fleet):
    fleet.write("README.md", "words")
    edit(fleet, "stacks.yaml", "environment: test", "environment: prod")
    os.utime(fleet.path / "pet/main.tf")

    assert verdict(fleet).startswith(SKIPPED)


def test_the_proof_is_private_and_no_quick_test_of_a_guessed_secret(deployed, monkeypatch):
    proof = deployed.path / PROOF

    assert proof.stat().st_mode & 0o077 == 0
    assert all(re.fullmatch("[0-9a-f]{64}", each) for each in json.loads(proof.read_text()).values())
    monkeypatch.setattr(sealing, "slow_to_guess", lambda digest, _: digest)
    assert "a secretEnv value changed" in verdict(deployed)


def test_a_restored_store_is_not_skipped_by_the_checkout_that_has_applied_since(fleet, tmp_path):
    backup = shutil.copytree(fleet.path / STATE, tmp_path / "backup")
    edit(fleet, "pet.json", "first", "second")
    fleet.run("up", "dev")
    edit(fleet, "pet.json", "second", "first")
    shutil.rmtree(fleet.path / STATE)
    shutil.copytree(backup, fleet.path / STATE)

    assert "older than recorded" in fleet.run("up", "dev", status=1).stderr


def test_a_root_and_a_backend_of_its_own_are_skipped_while_their_states_are_as_applied(tmp_path):
    project = Project(tmp_path / "first", {"TF_VAR_prefix": "first", "TF_VAR_token": "a secret token"})
    write_module(project)
    project.write("live/main.tf", MODULE)
    root = {"source": "./live", "root": True, "allowEmptyState": True}
    own = pet()["pet"] | {"backend": {"local": {"path": "pet.tfstate"}}}
    project.configure({"dev": {"modules": {"live": root, "pet": own}}})
    project.run("up")
    project.path = shutil.copytree(project.path, tmp_path / "fresh", ignore=shutil.ignore_patterns("work"))

    assert SKIPPED in project.run("up", "-v").stderr
    assert "live must be planned" in verdict(project, TF_VAR_token="rotated")
    selected = project.write("live/.terraform/environment", "other")
    assert 'the workspace "other" is selected' in verdict(project)
    selected.unlink()
    edit(project, "pet.tfstate", r'"serial": ?\d+', '"serial": 99')
    assert verdict(project) == "not skipped: the state of pet may have changed."
    project.run("up")
    assert verdict(project).startswith(SKIPPED)
    (project.path / "live/terraform.tfstate").unlink()
    assert verdict(project) == "not skipped: the state of live may have changed."


def test_with_states_in_s3_a_fresh_checkout_skips_too(tmp_path, emulator):
    s3 = emulator.client("s3", "us-east-1")
    s3.create_bucket(Bucket="unchanged")
    variables = {name: value for name, value in emulator.environ.items() if name.startswith("AWS_")}
    project = Project(
        tmp_path / "first", variables | {"AWS_CONFIG_FILE": os.devnull, "PULUMI_CONFIG_PASSPHRASE": "test"}
    )
    write_module(project)
    project.configure({"dev": {"modules": pet()}}, state={"url": "s3://unchanged/a", "region": "us-east-1"})
    project.run("up")
    project.path = shutil.copytree(project.path, tmp_path / "fresh", ignore=shutil.ignore_patterns(".stacks"))
    assert SKIPPED in project.run("up", "-v").stderr

    s3.put_object(Bucket="unchanged", Key="a/.pulumi/locks/organization/test/dev/held.json")
    assert "another run is at work" in verdict(project)
    s3.delete_object(Bucket="unchanged", Key="a/.pulumi/locks/organization/test/dev/held.json")
    s3.delete_object(Bucket="unchanged", Key="a/terraform/test/dev/pet.tfstate")
    assert "the state of pet changed" in verdict(project)
