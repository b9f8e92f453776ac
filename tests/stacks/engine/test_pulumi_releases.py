"""Later releases of the Pulumi CLI, and Pulumi Cloud, through stand-ins for the CLI."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.toolchain import PULUMI, require, with_scripts_on_path

pytestmark = pytest.mark.slow

MODULE = """
    resource "terraform_data" "this" {
      provisioner "local-exec" {
        when    = destroy
        command = "test -z \\"$FAIL\\""
      }
    }
"""
WITH_MODULE = {"dev": {"modules": {"m": {"source": "./m"}}}}


def put_on_path(project, script):
    program = project.write("bin/pulumi", f"#!/bin/sh\n{script}\n", executable=True)
    return {"PATH": f"{program.parent}:{project.environ['PATH']}"}


@pytest.mark.long
def test_the_life_of_a_stack_under_a_newer_cli(project):
    shim = [sys.executable, Path(__file__).with_name("newer_pulumi.py"), require(PULUMI)]
    older, state = dict(project.environ), project.path / ".stacks/state/.pulumi"
    project.environ |= put_on_path(project, f'exec {shlex.join(map(str, shim))} "$@"')
    project.write("m/main.tf", MODULE)
    project.configure(WITH_MODULE)

    (found,) = (
        each for each in project.run("doctor", "--json").json["checks"] if each["subject"] == "pulumi"
    )
    assert found["level"] == "note"
    assert found["detail"].startswith("3.259.0 at ") and "newer than 3.125" in found["detail"]
    project.run("up")
    assert (state / "stacks/test/dev.json.zst").exists()
    assert project.run("up", "--json").cluster()["status"] == "unchanged"
    assert "Use 3.224 or later" in project.run("up", environ=older, status=1).stderr

    lock = {"pid": 1, "username": "ci", "hostname": "elsewhere", "timestamp": "2026-01-01T00:00:00Z"}
    project.write(state / "locks/organization/test/dev/a.json", json.dumps(lock))
    assert "ci@elsewhere" in project.run("unlock", status=1).stderr
    assert project.run("unlock", "--yes", "--json").cluster() == {"released": ["pulumi"]}
    assert project.run("unlock").stdout == "Nothing is locked.\n"

    project.configure({"dev": {}})
    assert project.run("preview", "--json").changes(module="m") == [("terraform_data.this", "delete")]
    failed = project.run("up", environ={"FAIL": "yes"}, status=1).stderr
    assert "local-exec provisioner error" in failed, "the checkpoint is mended, in its own format"

    (project.path / "stacks.lock").unlink()
    project.configure({"other": {}})
    assert project.run("preview", "--json", status=None).cluster("dev")["removed"]


def test_a_checkpoint_that_pulumi_has_gzipped_is_never_taken_for_the_one_before(project):
    project.write("m/main.tf", MODULE)
    project.configure({"dev": {}})
    project.run("up")
    plain = project.path / ".stacks/state/.pulumi/stacks/test/dev.json"
    before = plain.read_bytes(), plain.stat().st_mtime
    project.configure(WITH_MODULE)
    project.run("up", environ={"PULUMI_DIY_BACKEND_GZIP": "true"})
    plain.write_bytes(before[0])
    os.utime(plain, (before[1], before[1]))

    assert project.run("destroy", "--json", status=2).changes(module="m") == [
        ("terraform_data.this", "delete")
    ]


def test_the_plugin_ends_when_the_engine_interrupts_it(project):
    """From 3.172 the engine does so after every operation, and kills a plugin that is there 5 s later."""
    command, environ = ["pulumi-resource-gitops-bridge", "127.0.0.1:1"], with_scripts_on_path(project.environ)
    with subprocess.Popen(command, env=environ, cwd=project.path, stdout=subprocess.PIPE) as plugin:
        try:
            assert plugin.stdout.readline().strip().isdigit()
            plugin.send_signal(signal.SIGINT)
            assert plugin.wait(60) == 0
        finally:
            plugin.kill()


def test_in_pulumi_cloud_a_stack_is_its_organizations_and_a_dead_update_can_be_cancelled(project):
    script = """
        case "$*" in
          version) echo v3.259.0 ;;
          *"stack export"*"--stack acme/test/dev") echo '{"version": 3, "deployment": {}}' ;;
          *"stack ls --json --organization acme") echo '[{"name": "acme/dev", "updateInProgress": true}]' ;;
          *"cancel --yes --stack acme/test/dev") touch "$0.cancelled" ;;
          *" up "*"--stack acme/test/dev"*)
            echo "error: [409] Conflict: Another update is currently in progress." >&2; exit 255 ;;
          *) echo "error: unexpected: $*" >&2; exit 255 ;;
        esac
    """
    project.environ |= put_on_path(project, script)
    project.configure({"dev": {}}, state={"pulumiUrl": "https://pulumi.invalid", "organization": "acme"})

    assert "in Pulumi Cloud. If that run is dead, `stacks unlock`" in project.run("up", status=1).stderr
    assert project.run("unlock", "--yes", "--json").cluster() == {"released": ["pulumi"]}
    assert (project.path / "bin/pulumi.cancelled").exists()
