"""Each numbered folder holds what a release stored. It must open whole, and change nothing."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.module import resources_in

pytestmark = pytest.mark.slow

PROJECTS = sorted(Path(__file__).parent.glob("*/project"))


@pytest.mark.parametrize("stored", PROJECTS, ids=lambda path: f"format {path.parent.name}")
def test_a_stored_project_is_unchanged_and_can_be_destroyed_without_its_sources(project, stored):
    shutil.copytree(stored, project.path, dirs_exist_ok=True)
    project.environ["PULUMI_CONFIG_PASSPHRASE"] = "compat"
    assert project.run("up", "--refresh", "--json").cluster()["status"] == "unchanged"
    for name in ("stacks.lock", "gitops/values/dev.yaml", "state/terraform/compat/dev/second.tfstate"):
        assert (project.path / name).read_text() == (stored / name).read_text()
    for state in project.path.glob("state/terraform/compat/dev/*.tfstate"):
        record = json.loads(state.with_suffix(".record.json").read_text())
        assert record["serial"] == json.loads(state.read_text())["serial"]
    assert (
        project.handoff()["custom"]
        == yaml.safe_load((stored / "gitops/values/dev.yaml").read_text())["custom"]
    )

    shutil.rmtree(project.path / "modules")
    project.run("destroy", "--yes")
    assert [resources_in(file) for file in project.path.glob("state/terraform/compat/dev/*.tfstate")] == [
        [],
        [],
    ]
    assert (project.path / "destroyed").exists()
