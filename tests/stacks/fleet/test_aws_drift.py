"""Drift by attribute, with the real AWS provider on the emulator."""

import pytest

from tests.support.sandbox import Emulator

pytestmark = pytest.mark.slow

ACCOUNT = "012345678901"
ROLE = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
resource "aws_iam_role" "this" {
  for_each = toset(["orders", "billing"])
  name = each.key
  lifecycle { ignore_changes = [description] }
  tags = { Team = "shop" }
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Deny", Action = "sts:AssumeRole", Principal = { AWS = "*" } }]
  })
}
"""


@pytest.mark.long
def test_a_repair_spares_ignored_drift_and_a_removed_cluster_goes_from_its_own_account(project):
    project.write("role/main.tf", ROLE)
    dev = {
        "sandbox": True,
        "aws": {"region": "us-west-2", "accountId": ACCOUNT},
        "modules": {"role": {"source": "./role"}},
        "ignoreDrift": ["*.tags*.LastScanned", 'role.aws_iam_role.this["billing"].tags*.Team'],
    }
    project.configure({"dev": dev})
    project.run("up")
    iam = Emulator(project.sandbox).client("iam", account=ACCOUNT)

    def tags(role="orders"):
        return {each["Key"]: each["Value"] for each in iam.list_role_tags(RoleName=role)["Tags"]}

    iam.tag_role(RoleName="orders", Tags=[{"Key": "LastScanned", "Value": "today"}])
    assert project.run("reconcile", "--json").cluster()["status"] == "unchanged"
    assert tags() == {"Team": "shop", "LastScanned": "today"}

    for role in ("orders", "billing"):
        iam.tag_role(RoleName=role, Tags=[{"Key": "Team", "Value": "other"}])
    assert project.run("drift", status=2).stdout.splitlines()[1:5] == [
        "  drift in role",
        '    ~ aws_iam_role.this["orders"]',
        '        tags.Team: is "other", should be "shop"',
        '        tags_all.Team: is "other", should be "shop"',
    ]

    project.run("reconcile")
    assert (tags(), tags("billing")) == ({"Team": "shop", "LastScanned": "today"}, {"Team": "other"})

    project.configure({})
    project.run("destroy", "dev", "--yes")
    assert iam.list_roles()["Roles"] == []
