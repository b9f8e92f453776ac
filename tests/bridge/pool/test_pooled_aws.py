"""The real AWS provider in the pool, on the emulator."""

import os
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest

from benchmarks.compare import comparisons
from bridge.pool import serving
from components.aws.account import MODULES
from tests.bridge.pool.harness import module_of, served_by

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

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

ALIASES_AND_FILES = """
    terraform {
      required_providers {
        aws = { source = "hashicorp/aws", configuration_aliases = [aws.other] }
      }
    }
    resource "aws_s3_bucket" "this" {
      provider = aws.other
      bucket   = "compared"
    }
    resource "aws_s3_object" "this" {
      provider = aws.other
      bucket   = aws_s3_bucket.this.id
      key      = "code.zip"
      source   = "${path.module}/code.zip"
    }
    resource "aws_iam_role" "this" {
      name = "compared"
      assume_role_policy = jsonencode({
        Version   = "2012-10-17"
        Statement = [
          { Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }
        ]
      })
    }
    resource "aws_lambda_layer_version" "this" {
      layer_name = "compared"
      filename   = "${path.module}/code.zip"
    }
    resource "aws_lambda_function" "this" {
      function_name = "compared"
      role          = aws_iam_role.this.arn
      runtime       = "python3.12"
      handler       = "main.handle"
      filename      = "${path.module}/code.zip"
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
        settings = {"region": region, "default_tags": {"tags": {"N": str(number % 4)}}}
        name = f"mix{number}"
        module = module_of(tmp_path, PARAMETER, name, vars={"name": name}, providers={"aws": settings})
        _, state = module.apply(emulator.sandbox.environ(os.environ, account) | pooled)
        return parameter_in(state), served_by(module.log)

    with ThreadPoolExecutor(4) as threads:
        results = [*threads.map(apply, range(4)), *threads.map(apply, range(4, 8))]

    for number, (parameter, pids) in enumerate(results):
        account, region = places[number % 4]
        assert parameter["arn"] == f"arn:aws:ssm:{region}:{account}:parameter/mix{number}"
        assert parameter["tags_all"] == {"N": str(number % 4)}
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


def test_each_provider_block_reaches_its_own_account_and_region(tmp_path, emulator, pooled):
    places = {
        "west": ("5" * 12, "us-west-2"),
        "europe": ("5" * 12, "eu-west-1"),
        "hub": ("6" * 12, "us-west-2"),
    }
    places["twin"] = places["west"]
    blocks = (
        f"""
        provider "aws" {{
          alias  = "{alias}"
          region = "{region}"
          assume_role {{ role_arn = "arn:aws:iam::{account}:role/deploy" }}
        }}
        resource "aws_ssm_parameter" "{alias}" {{
          provider = aws.{alias}
          count    = 5
          name     = "{alias}${{count.index}}"
          type     = "String"
          value    = "x"
        }}
        """
        for alias, (account, region) in places.items()
    )
    module = module_of(tmp_path, "".join(blocks), "blocks")

    _, state = module.apply(emulator.environ | pooled)

    assert len(served_by(module.log)) == 3
    assert {each["attributes"]["arn"] for it in state["resources"] for each in it["instances"]} == {
        f"arn:aws:ssm:{region}:{account}:parameter/{alias}{index}"
        for alias, (account, region) in places.items()
        for index in range(5)
    }


def test_a_shared_process_reads_each_modules_own_files(tmp_path, emulator, pooled):
    text = """
        variable "name" { type = string }
        resource "terraform_data" "build" {
          provisioner "local-exec" { command = "cp own built" }
        }
        resource "aws_s3_object" "this" {
          for_each   = { own = "own", above = "../above", built = "./built" }
          bucket     = "relative"
          key        = "${var.name}/${each.key}"
          source     = each.value
          depends_on = [terraform_data.build]
        }
    """
    s3, processes = emulator.client("s3", "us-east-1"), []
    s3.create_bucket(Bucket="relative")
    for name in ("one", "two"):
        module = module_of(tmp_path / name / "project", text, name, vars={"name": name})
        (module.project_dir / "own").write_text(name)
        (module.project_dir / "../above").write_text(name)
        module.apply(emulator.environ | pooled)
        processes.append(served_by(module.log))

    for key in (f"{name}/{file}" for name in ("one", "two") for file in ("own", "above", "built")):
        assert s3.get_object(Bucket="relative", Key=key)["Body"].read().decode() == key.partition("/")[0]
    assert len(processes[0]) == 1 and processes[0] == processes[1]


@pytest.mark.long
def test_aliases_and_files_plan_and_apply_as_under_stock_tofu(tmp_path):
    source = module_of(tmp_path, ALIASES_AND_FILES).project_dir / "source/module"
    with ZipFile(source / "code.zip", "w") as archive:
        archive.writestr("main.py", "")
    other = {"region": "eu-west-1", "assume_role": {"role_arn": f"arn:aws:iam::{'7' * 12}:role/deploy"}}
    settings = {"aws": {"region": "us-west-2"}, "aws.other": other}

    found = dict(comparisons(tmp_path, source=str(source), providers=settings))

    assert len(found) == 5
    assert found == {what: [] for what in found}
