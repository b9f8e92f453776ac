"""The policies that are linted and replayed are those that the addon module gives to IAM."""

import json

import pytest

from tests.components.aws.harness import Root
from tests.components.aws.iam.addon_policies import ACCOUNT, GIVEN_ZONE, NEW_ZONE, inline_policy, plans
from tests.components.aws.iam.lint import problems

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_the_module_writes_the_same_policies(emulator, tmp_path):
    iam, route53 = (emulator.client(each, account=ACCOUNT) for each in ("iam", "route53"))

    def zone_id(domain):
        (zone,) = [
            each for each in route53.list_hosted_zones()["HostedZones"] if each["Name"] == f"{domain}."
        ]
        return zone["Id"].rpartition("/")[2]

    route53.create_hosted_zone(Name="given.example.com", CallerReference="written")
    wanted = {name: plan for name, plan in plans("options").items() if plan.variables["statements"]}
    wanted |= {
        f"{name}Defaults": plan
        for name, plan in plans("defaults").items()
        if name in wanted and inline_policy(plan) != inline_policy(wanted[name])
    }
    root = Root(tmp_path / "root", emulator.sandbox, ACCOUNT)
    for name, plan in wanted.items():
        variables = json.loads(json.dumps(plan.variables).replace(GIVEN_ZONE, zone_id("given.example.com")))
        if "policy_role_name" in variables:
            iam.create_role(RoleName=name, AssumeRolePolicyDocument="{}")
        key = "policy_role_name" if "policy_role_name" in variables else "role_name"
        root.add(name, "addon", variables | {key: name})
    # Without the queues, for each of which the provider waits 25 s.
    root.apply(*(f"-target=module.{name}.aws_iam_role_policy.this" for name in wanted))

    ids = {zone_id("given.example.com"): GIVEN_ZONE, zone_id("dev.example.com"): NEW_ZONE}
    for name, plan in wanted.items():
        stored = iam.get_role_policy(RoleName=name, PolicyName=plan.variables["policy_name"])
        text = json.dumps(stored["PolicyDocument"])
        for real, sample in ids.items():
            text = text.replace(real, sample)
        assert json.loads(text) == inline_policy(plan), name
        if "role_name" in plan.variables:
            assert problems(iam.get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"]) == []
