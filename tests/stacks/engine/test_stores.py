"""Each kind of remote store, through both engines: looking writes nothing, and locks hold."""

import psutil
import pytest

from tests.stacks.engine import servers
from tests.support.project import Project
from tests.support.sandbox import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.long]

GATED = """
    variable "gate" { type = string }
    resource "terraform_data" "this" {
      triggers_replace = var.gate
      provisioner "local-exec" {
        command = "touch '${var.gate}.reached'; while [ -e '${var.gate}' ]; do sleep 0.1; done"
      }
    }
    output "id" { value = terraform_data.this.id }
"""


def kill_everything_under(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for each in family:
        each.suspend()
    for each in family:
        each.kill()
    process.communicate()


@pytest.mark.parametrize("server", [servers.minio, servers.azurite, servers.gcs], ids=lambda it: it.__name__)
def test_a_store_serves_both_engines_with_their_locks(tmp_path, server):
    gate = tmp_path / "gate"

    def checkout(name):
        made = Project(tmp_path / name, {**store.environ, "PULUMI_CONFIG_PASSPHRASE": "shared"})
        made.write("m/main.tf", GATED)
        module = {"source": "./m", "vars": {"gate": str(gate)}}
        made.configure(
            {"dev": {"modules": {"m": module}, "handoff": {"id": "${{ modules.m.id }}"}}}, state=store.url
        )
        return made

    with server(tmp_path) as store:
        first, second = checkout("first"), checkout("second")
        assert first.run("preview", "--json").changes(module="m") == [("terraform_data.this", "create")]
        checks = first.run("doctor", "--json").json["checks"]
        assert {"dev state", "dev module states"} <= {each["subject"] for each in checks}
        assert store.versions() == {}

        gate.touch()
        running = first.start("up")
        wait_for(lambda: gate.with_suffix(".reached").exists() or running.poll() is not None, "the apply")
        assert running.poll() is None, running.communicate()
        assert "locked by another run" in second.run("up", status=1).stderr
        kill_everything_under(running)
        gate.unlink()
        assert second.run("unlock", "--yes", "--json").cluster() == {"released": ["pulumi", "m"]}
        second.run("up")

        third, written = checkout("third"), store.versions()
        assert "skipped: nothing has changed" in checkout("fourth").run("preview", "-v").stderr
        assert third.run("drift", "--json").cluster()["status"] == "unchanged"
        assert f"tofu reaches {store.url}" in third.run("doctor").stdout
        assert store.versions() == written
        assert [key for key in written if not key.startswith("platform/")] == []
        assert third.run("destroy", "--yes", "--json").changes(module="m") == [
            ("terraform_data.this", "delete")
        ]
        third.run("up")
        third.run("up", "--refresh")
        results = [each["result"] for each in first.run("history", "--json").cluster()]
        assert results == ["changed", "changed", "changed", "failed", "unfinished"]
