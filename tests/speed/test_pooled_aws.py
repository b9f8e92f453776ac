"""The real AWS provider in the pool, on the emulator."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.compare import comparisons
from bridge.pool import serving
from bridge.pool.usage import Usage
from components.aws.account import MODULES
from tests.speed.harness import module_of, served_by

pytestmark = pytest.mark.slow

PARAMETER = """
    variable "name" { type = string }
    resource "aws_ssm_parameter" "this" {
      name  = var.name
      type  = "String"
      value = "x"
    }
"""

OUR_MODULES = """
    terraform {
      required_providers { aws = { source = "hashicorp/aws" } }
    }
    module "network" {
      source = "../ours/network"
      name   = "dev"
      owner  = "test"
      cidr   = "10.0.0.0/16"
      nat_gateways = "none"
    }
    module "cluster" {
      source             = "../ours/cluster"
      name               = "dev"
      owner              = "test"
      kubernetes_version = "1.34"
      vpc_id             = module.network.vpc_id
      subnet_ids         = module.network.private_subnet_ids
      role_names         = { cluster = "dev-cluster" }
    }
    module "addon" {
      source            = "../ours/addon"
      cluster_name      = "dev"
      namespace         = "kube-system"
      identity          = "irsa"
      oidc_provider_arn = module.cluster.oidc_provider_arn
      service_accounts  = ["addon"]
      role_name         = "dev-addon"
      policy_name       = "dev-addon"
      statements = [
        { effect = "Allow", actions = ["s3:GetObject"], resources = ["*"], conditions = {} }
      ]
    }
"""


@pytest.fixture(scope="module")
def pooled():
    with serving(4) as variables:
        yield variables


def parameter_in(state):
    (resource,) = state["resources"]
    return resource["instances"][0]["attributes"]


@pytest.mark.long
def test_our_modules_plan_and_apply_as_under_stock_tofu(tmp_path):
    source = module_of(tmp_path, OUR_MODULES).project_dir / "source"
    (source / "ours").symlink_to(MODULES)

    found = dict(comparisons(tmp_path, source=str(source / "module")))

    assert len(found) == 5
    assert found == {what: [] for what in found}


def test_two_accounts_and_two_regions_in_parallel_never_mix(tmp_path, emulator, pooled):
    places = [(account, region) for account in ("1" * 12, "2" * 12) for region in ("us-west-2", "eu-west-1")]

    def apply(number):
        account, region = places[number % 4]
        settings = {
            "region": region,
            **({"default_tags": {"tags": {"N": str(number)}}} if number < 4 else {}),
        }
        name = f"mix{number}"
        module = module_of(tmp_path, PARAMETER, name, vars={"name": name}, providers={"aws": settings})
        _, state = module.apply(emulator.sandbox.environ(os.environ, account) | pooled)
        return parameter_in(state), served_by(module.log)

    with ThreadPoolExecutor(4) as threads:
        results = [*threads.map(apply, range(4)), *threads.map(apply, range(4, 8))]

    for number, (parameter, pids) in enumerate(results):
        account, region = places[number % 4]
        assert parameter["arn"] == f"arn:aws:ssm:{region}:{account}:parameter/mix{number}"
        assert parameter["tags_all"] == ({"N": str(number)} if number < 4 else {})
        assert len(pids) == 1 and pids == results[number % 4][1]
    assert len(set().union(*(pids for _, pids in results))) == 4
    for number, (account, region) in enumerate(places):
        live = emulator.client("ssm", region, account).describe_parameters()["Parameters"]
        assert {each["Name"] for each in live if "mix" in each["Name"]} == {
            f"mix{number}",
            f"mix{number + 4}",
        }


def test_a_process_that_had_one_role_is_not_given_another(tmp_path, emulator, pooled):
    processes = []
    for account in ("3" * 12, "4" * 12):
        settings = {"assume_role": {"role_arn": f"arn:aws:iam::{account}:role/deploy"}}
        module = module_of(tmp_path / account, PARAMETER, vars={"name": "role"}, providers={"aws": settings})
        _, state = module.apply(emulator.environ | pooled)
        assert f":{account}:" in parameter_in(state)["arn"]
        processes.append(served_by(module.log))

    assert processes[0] and processes[0].isdisjoint(processes[1])


def test_aliases_take_the_stock_path_even_if_the_text_hides_them(tmp_path, emulator, pooled, monkeypatch):
    text = """
        terraform {
          required_providers {
            aws = { source = "hashicorp/aws", configuration_aliases = [aws.hub] }
          }
        }
        data "aws_region" "own" {}
        data "aws_region" "hub" { provider = aws.hub }
        output "regions" { value = [data.aws_region.own.region, data.aws_region.hub.region] }
    """
    settings = {"aws": {"region": "us-west-2"}, "aws.hub": {"region": "eu-west-1"}}
    module = module_of(tmp_path, text, providers=settings)

    def regions():
        outputs = module.plan(emulator.environ | pooled)["output_changes"]
        return outputs["values"]["after"]["regions"]

    assert regions() == ["us-west-2", "eu-west-1"]
    assert "it has an alias" in module.routes[0]
    assert not served_by(module.log)

    monkeypatch.setattr(Usage, "of", lambda *_: Usage(words={"aws_region"}))
    assert regions() == ["us-west-2", "eu-west-1"]
    assert "turned out to have several configurations" in module.routes[-1]
