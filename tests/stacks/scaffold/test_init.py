"""Starting a project, and moving in from eks-blueprints-addons."""

import json

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from bridge.errors import BridgeError
from stacks.cli import stacks
from stacks.config import ConfigError, load
from stacks.config.schema import stacks_schema
from stacks.scaffold import charts
from stacks.scaffold.blueprints import convert

MODULE_BLOCK = """
module "eks" { source = "terraform-aws-modules/eks/aws" }

module "addons" {
  source       = "aws-ia/eks-blueprints-addons/aws"
  cluster_name = module.eks.cluster_name

  enable_karpenter                    = true # Café
  enable_aws_load_balancer_controller = true
  enable_external_dns                 = true
  enable_velero                       = false
  enable_vpa                          = var.vpa
  enable_metric_server                = true

  external_dns_route53_zone_arns = ["arn:aws:route53:::hostedzone/Z0123456789"]
  karpenter_sqs                  = { queue_name = "old-queue" }
  karpenter = {
    chart_version       = "1.10"
    repository_password = data.aws_ecrpublic_authorization_token.this.password
    values = [<<-EOT
      replicas: 1
      tolerations: []
      note: "$${not} $${{ evaluated }}"
    EOT
    , file("more.yaml")]
    set = [{ name = "podAnnotations.example\\\\.com/scrape", value = "true" }]
  }
}
"""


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


@pytest.mark.parametrize(
    "saved", [MODULE_BLOCK, "\ufeff" + MODULE_BLOCK.replace("\n", "\r\n")], ids=["clean", "windows"]
)
def test_a_blueprints_module_block_becomes_addons(tmp_path, saved):
    (tmp_path / "addons.tf").write_bytes(saved.encode())
    output = init(tmp_path / "new", "--from-blueprints", tmp_path / "addons.tf")
    addons = load(tmp_path / "new").clusters["dev"].addons
    assert list(addons) == ["karpenter", "awsLoadBalancerController", "externalDns"]
    assert addons["externalDns"].options == {"zoneIds": ["Z0123456789"]}
    assert (addons["karpenter"].version, addons["karpenter"].queue_name) == ("1.10", "old-queue")
    assert addons["karpenter"].values == {
        "replicas": 1,
        "tolerations": [],
        "note": "${not} ${{ evaluated }}",
        "podAnnotations": {"example.com/scrape": True},
    }
    left_out = [
        line.split(":")[0].strip()
        for line in output.split("Not carried over:\n")[1].split("\n\n")[0].splitlines()
    ]
    assert left_out == [
        "enable_vpa",
        "enable_metric_server",
        "cluster_name",
        "karpenter.repository_password",
        "karpenter.values[1]",
    ]


def test_every_blueprints_flag_names_an_addon(tmp_path, shared):
    facts = json.loads((shared / "addon-facts.json").read_text())["addons"]
    flags = sorted({each["blueprints_flag"] for each in facts.values() if each.get("blueprints_flag")})
    (tmp_path / "all.tfvars").write_text("".join(f"{flag} = true\n" for flag in flags))
    addons, left_out = convert(tmp_path / "all.tfvars")
    assert len(addons) == len(flags)
    assert not [line for line in left_out if line.startswith("enable_")]


@pytest.mark.parametrize(
    ("text", "cause"), [("a = 1\nenable_x = = true", "x.tfvars:2: not valid HCL"), ("a = 1", "expected")]
)
def test_a_file_that_holds_no_blueprints_settings_is_refused(tmp_path, text, cause):
    (tmp_path / "x.tfvars").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        convert(tmp_path / "x.tfvars")
