"""Policies, health checks and waves in a fleet run, through Pulumi, OpenTofu and conftest."""

import json

import pytest

from bridge.errors import BridgeError
from bridge.values import Secret
from stacks.fleet.policies import judged
from tests.stacks.fleet.harness import VALUE, change, cluster, module, planned

pytestmark = pytest.mark.slow

COUNTED = """
variable "value" { type = string }
resource "terraform_data" "late" { count = length(var.value) > 0 ? 1 : 0 }
"""


def test_an_unhealthy_cluster_stops_its_dependants_and_later_waves_only(project, site):
    project.write("value/main.tf", VALUE)
    checks = {
        "web": {"http": "${{ modules.web.value }}/health?key=${{ secretEnv.KEY }}", "timeout": 1},
        "port": {"tcp": site.url.removeprefix("http://")},
    }
    project.configure(
        {
            "canary": {"modules": {"web": module(site.url)}, "healthChecks": checks},
            "dependant": {"dependsOn": ["canary"]},
            "bystander": {},
            "prod": {"wave": 1},
        },
        defaults={"approvePlan": "auto", "notifications": {"team": {"webhook": f"{site.url}/hook"}}},
    )
    project.environ["KEY"] = "correct-horse"
    site.statuses = {"/health?key=correct-horse": 503, "/hook": 500}

    def statuses(ran):
        return {name: each["status"] for name, each in ran.json["clusters"].items()}

    ran = project.run("up", "--json", status=1)
    assert statuses(ran) == {
        "canary": "failed",
        "dependant": "skipped",
        "bystander": "changed",
        "prod": "skipped",
    }
    assert "the health check web:\n  - (sensitive): it answered 503" in ran.cluster("canary")["error"]
    assert sorted(each["text"] for each in site.posts("/hook")) == [
        "test/bystander: applied: 1 created",
        "test/canary: applied: 2 created",
        "test/canary: failed in healthChecks",
    ]
    assert "correct-horse" not in ran.output + json.dumps(site.posts("/hook"))
    assert statuses(project.run("up", "--json", status=1))["prod"] == "skipped"

    del site.statuses["/health?key=correct-horse"]
    ran = project.run("up", "--json")
    assert statuses(ran) == {
        "canary": "unchanged",
        "dependant": "changed",
        "bystander": "unchanged",
        "prod": "changed",
    }
    assert "could not notify team: it answered 500" in ran.stderr


@pytest.mark.thorough
def test_policies_see_what_was_deferred_or_unknown_before_it_is_applied(project):
    project.write("value/main.tf", VALUE)
    project.write("counted/main.tf", COUNTED)
    modules = {"first": module("a"), "counted": module("${{ modules.first.id }}", "./counted")}
    handoff = {"id": "${{ modules.first.id }}"}
    project.configure({"dev": {"modules": modules, "handoff": handoff, "policies": ["policy"]}})
    project.write(
        "policy/main.rego",
        """
        package main
        deny contains sprintf("no %s", [c.address]) if {
            some c in input.changes
            c.module == "counted"
        }
        """,
    )
    ran = project.run("up", status=1)
    assert "first: applied" in ran.stderr
    assert "a policy denies this plan:\n  - no terraform_data.late[0]" in ran.stderr
    assert "created terraform_data.late" not in ran.stderr

    project.write(
        "policy/main.rego", 'package main\nwarn contains sprintf("id %s", [input.handoff.custom.id]) if true'
    )
    entry = project.run("up", "--json").cluster()
    assert entry["warnings"] == [f"id {project.handoff()['custom']['id']}"]


def judge(project, rules, outcome):
    project.write("policy/main.rego", f"package acme.cloud\n{rules}")
    return judged(project.path, cluster(environment="prod", policies=["policy"]), outcome)


def test_a_policy_is_told_types_and_the_cluster_and_no_secret(project):
    rules = """
        deny contains sprintf("%s in %s", [c.type, input.cluster.environment]) if { some c in input.changes }
        warn contains json.marshal(input) if true
    """
    secret = change(
        "create", None, {"password": Secret("hunter2")}, address='module.a["x.y"].aws_db_instance.b'
    )
    outcome = judge(project, rules, planned(secret))
    assert (outcome.status, outcome.message) == (
        "failed",
        "a policy denies this plan:\n  - aws_db_instance in prod",
    )
    assert json.loads(outcome.warnings[0])["changes"][0]["attributes"] == [
        {"path": "password", "sensitive": True}
    ]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("deny contains {", "(?s)conftest failed: .*main.rego.*rego_parse_error"),
        ("dney := 1", "check nothing"),
    ],
)
def test_a_broken_policy_lets_nothing_through(project, rules, message):
    with pytest.raises(BridgeError, match=message):
        judge(project, rules, planned(change()))
