"""The addons' and the manual's policies, against AWS's reference. `test_deploy_run.py` lints the rest."""

import json

import pytest

from tests.components.aws.iam.addon_policies import SETTINGS, inline_policy, plans
from tests.components.aws.iam.documented import deploy_policy, narrowed_policy, read_only_policy
from tests.components.aws.iam.lint import problems

MANAGED_POLICY_LIMIT = 6_144
VOLUMES = "arn:aws:ec2:*:*:volume/*"


@pytest.mark.parametrize("variant", SETTINGS)
def test_the_addons_policies(variant):
    found = {name: problems(inline_policy(plan)) for name, plan in plans(variant).items()}
    assert {name: each for name, each in found.items() if each} == {}


def test_the_options_switch_every_statement_on():
    off = {
        name: len(plan.needs.statements) - len(plan.variables["statements"])
        for name, plan in plans("options").items()
    }
    assert {name: count for name, count in off.items() if count} == {}


@pytest.mark.parametrize("form", [deploy_policy, read_only_policy, narrowed_policy])
def test_the_manuals_policies(form):
    assert problems(form()) == []
    assert len(json.dumps(form(), separators=(",", ":"))) <= MANAGED_POLICY_LIMIT


@pytest.mark.parametrize(
    ("action", "resource", "condition", "problem"),
    [
        ("ec2:DeleteVolumes", "*", {}, "ec2:DeleteVolumes is no action"),
        ("efs:Describe*", "*", {}, "efs:Describe* is no action"),
        ("ec2:DescribeVolumes", VOLUMES, {}, "ec2:DescribeVolumes applies to none of its resources"),
        ("s3:ListBucket", "arn:aws:s3:::one/*", {}, "s3:ListBucket applies to none of its resources"),
        ("s3:GetObject", "arn:aws:s3:::one", {}, "s3:GetObject applies to none of its resources"),
        (
            "iam:PassRole",
            "arn:aws:iam:us-west-2:*:role/a",
            {},
            "iam:PassRole applies to none of its resources",
        ),
        (
            "ec2:DeleteVolume",
            [VOLUMES, "arn:aws:ec2:*:*:disk/*"],
            {},
            "no action applies to arn:aws:ec2:*:*:disk/*",
        ),
        ("ec2:DeleteVolume", "*", {"StringEqual": {"ec2:Region": "a"}}, "StringEqual is no operator"),
        ("ec2:DeleteVolume", "*", {"Null": {"aws:RequestTag/a": "false"}}, "has no key aws:RequestTag/a"),
        (
            "ec2:CreateVolume",
            VOLUMES,
            {"Null": {"aws:ResourceTag/a": "false"}},
            "has no key aws:ResourceTag/a",
        ),
        ("ec2:DeleteVolume", "*", {"ArnLikeIfExists": {"ec2:Vpcs": "a"}}, "has no key ec2:Vpcs"),
        (
            ["iam:CreateRole", "iam:PassRole"],
            "*",
            {"StringEquals": {"iam:PermissionsBoundary": "a"}},
            "iam:PassRole has no key iam:PermissionsBoundary",
        ),
    ],
)
def test_what_the_lint_finds(action, resource, condition, problem):
    statement = {"Effect": "Allow", "Action": action, "Resource": resource, "Condition": condition}
    assert problem in "\n".join(problems({"Statement": [statement]}))
