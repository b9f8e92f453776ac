"""Starting a project."""

import json

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from bridge.errors import BridgeError
from stacks.cli import stacks
from stacks.config import load
from stacks.config.schema import stacks_schema
from stacks.scaffold import charts


def init(folder, *arguments):
    result = CliRunner().invoke(stacks, ["init", str(folder), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("flags", [[], ["--engine", "flux"], ["--cloud", "azure"]], ids=" ".join)
def test_a_new_project_is_valid_for_us_and_for_an_editor(tmp_path, flags):
    folder = tmp_path / "Équipe plate-forme"
    init(folder, *flags)
    config = load(folder)
    assert (
        config.project == yaml.safe_load((folder / "Pulumi.yaml").read_text())["name"] == "equipe-plate-forme"
    )
    assert [each.sandbox for each in config.clusters.values()] == [True]
    schema = json.loads((folder / "stacks.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(config.file.read_text()), schema)
    assert (folder / "gitops/chart-of-charts/Chart.yaml").exists()


@pytest.mark.parametrize("cluster", [{"enviroment": "dev"}, {"addons": {"karpenter": {"wave": "early"}}}])
def test_the_schema_catches_mistakes(cluster):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"project": "p", "clusters": {"dev": cluster}}, stacks_schema())


def test_init_overwrites_nothing(tmp_path):
    init(tmp_path)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    for file in files:
        file.write_text("mine")
    assert "wrote" not in init(tmp_path)
    assert {file.read_text() for file in files} == {"mine"}


def test_updating_the_charts_keeps_the_users_edits(tmp_path, monkeypatch):
    old = {
        "chart/same": b"1",
        "chart/changed": b"1",
        "chart/edited": b"1",
        "chart/dropped": b"1",
        "chart/own": b"1",
    }
    monkeypatch.setattr(charts, "_packaged", lambda: old)
    charts.update(tmp_path)
    for name in ("edited", "own"):
        (tmp_path / "chart" / name).write_bytes(b"mine")
    new = {
        "chart/same": b"1",
        "chart/changed": b"2",
        "chart/edited": b"2",
        "chart/added": b"2",
        "chart/own": b"1",
    }
    monkeypatch.setattr(charts, "_packaged", lambda: new)
    assert charts.update(tmp_path) == (["chart/added", "chart/changed", "chart/dropped"], ["chart/edited"])
    now = {file.name: file.read_bytes() for file in (tmp_path / "chart").iterdir()}
    assert now == {"same": b"1", "changed": b"2", "edited": b"mine", "added": b"2", "own": b"mine"}
    assert (tmp_path / ".new/chart/edited").read_bytes() == b"2"


@pytest.mark.parametrize("record", ["<<<<<<< HEAD\n{}", "[]"])
def test_a_damaged_record_of_the_charts_is_named_and_nothing_is_written(tmp_path, record):
    (tmp_path / charts.RECORD).write_text(record)
    with pytest.raises(BridgeError, match=r"\.packaged\.json is damaged"):
        charts.update(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == [charts.RECORD]
