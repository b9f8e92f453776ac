"""What a plan id stands for, what an approval covers, and who may give one."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.errors import Refused
from bridge.plugin.call import Call
from bridge.run import RunOptions
from bridge.values import UNKNOWN, Secret
from stacks.fleet.approval import Consent
from tests.stacks.fleet.harness import change, cluster, planned

RESIZE = change("update", {"size": 1}, {"size": 2})
PLAN = planned(RESIZE)
STALE = "plan-000000000000"


def test_the_id_does_not_depend_on_the_order_in_which_modules_finish():
    other = change("create", None, {"name": "x"}, module="bucket")
    assert planned(RESIZE, other).plan_id == planned(other, RESIZE).plan_id


def test_ids_outlive_an_upgrade_of_this_tool():
    assert PLAN.plan_id == "plan-9df1ffb87733"


def test_the_id_does_not_depend_on_a_sandboxs_port():
    def plan_id(address):
        plan = planned(change("create", None, {"repo": f"http://{address}/helm"})).plan
        return replace(plan, sandbox_address=address).plan_id

    assert plan_id("127.0.0.1:20001") == plan_id("127.0.0.1:20002")


def test_any_difference_gives_another_id():
    plans = [
        PLAN,
        planned(RESIZE, cluster_id="prod"),
        planned(RESIZE, deferred={"dns": "not yet"}),
        planned(change("update", {"size": 1}, {"size": 3})),
        planned(change("update", {"size": 0}, {"size": 2})),
        planned(change("update", {"size": 1}, {"size": "2"})),
        planned(change("update", {"size": 1}, {"size": 0})),
        planned(change("update", {"size": 1}, {"size": False})),
        planned(change("update", {"size": 1}, {"size": None})),
        planned(change("update", {"size": 1}, {"size": UNKNOWN})),
        planned(change("replace", {"size": 1}, {"size": 2})),
        planned(change("update", {"size": 1}, {"size": 2}, module="other")),
    ]
    assert len({each.plan_id for each in plans}) == len(plans)


def test_an_approval_is_of_one_secret_value_and_shows_nothing_of_it():
    first, second = (
        change("update", {"key": Secret("old")}, {"key": Secret(each)}) for each in ("one", "two")
    )
    shown = planned(first)
    assert shown.plan_id != planned(second).plan_id
    assert shown.plan.approval().covers(first)
    assert not shown.plan.approval().covers(second)
    assert shown.changes == planned(second).changes
    assert first.attributes[0].seal not in json.dumps(shown.as_json()) + repr(shown)


def proposed(changes, *, secret="", approval=None):
    events = []
    call = Call("urn:pulumi:dev::p::t::queue", Path(), {}, events.append)
    call.options = RunOptions(approval=approval)
    call.hide([secret])
    call.propose(changes)
    return planned(*events[0].changes)


def test_a_secret_that_lost_its_mark_is_hidden_and_still_counts():
    one, two = (
        proposed([change("create", None, {"url": f"db://{each}"})], secret=each)
        for each in ("hunter2", "hunter3")
    )
    assert one.changes[0].attributes[0].after == "db://(sensitive)"
    assert one.plan_id != two.plan_id


@pytest.mark.parametrize("action", ["delete", "replace"])
def test_a_deferred_module_may_add_but_not_take_away(action):
    approval = planned(deferred={"queue": "not yet"}).plan.approval()
    assert proposed([RESIZE, change("create", address="a.b")], approval=approval).changes
    with pytest.raises(Refused, match=f"did not show this: {action} aws_sqs_queue.this"):
        proposed([change(action)], approval=approval)


def test_an_unknown_covers_its_own_attribute_and_no_replacement():
    approval = planned(change("update", {"size": 1}, {"size": UNKNOWN})).plan.approval()
    assert approval.covers(RESIZE)
    assert not approval.covers(change("update", {"size": 1}, {"size": 2, "public": True}))
    assert not approval.covers(change("replace", {"size": 1}, {"size": 2}))


@pytest.mark.parametrize(
    ("setting", "consent", "reason"),
    [
        ("auto", Consent(), None),
        (PLAN.plan_id, Consent(), None),
        (None, Consent(yes=True), None),
        (None, Consent(plan_ids=[PLAN.plan_id]), None),
        (STALE, Consent(plan_ids=[PLAN.plan_id]), None),
        (None, Consent(ask=lambda _: True), None),
        (None, Consent(), "its plan is waiting for approval."),
        (None, Consent(ask=lambda _: False), "its plan is waiting for approval."),
        (STALE, Consent(ask=lambda _: True), f"{STALE} is stale: the plan is now {PLAN.plan_id}."),
        (None, Consent(plan_ids=[STALE], yes=True), f"{STALE} is stale: the plan is now {PLAN.plan_id}."),
        ("auto", Consent(plan_ids=[STALE]), f"{STALE} is stale: the plan is now {PLAN.plan_id}."),
    ],
)
def test_who_may_apply(setting, consent, reason):
    assert consent.withheld({"dev": cluster(approvePlan=setting)}, {"dev": PLAN}).get("dev") == reason


def test_an_applied_id_holds_up_no_other_cluster():
    clusters = {"dev": cluster(approvePlan="auto"), "prod": cluster("prod")}
    consent, done = Consent(plan_ids=[STALE]), planned()
    assert list(consent.withheld(clusters, {"dev": PLAN, "prod": done})) == ["dev"]
    done.plan.spent = [STALE]
    assert consent.withheld(clusters, {"dev": PLAN, "prod": done}) == {}


def test_the_same_changes_get_another_id_once_theirs_is_spent():
    again = planned(*PLAN.changes)
    assert again.plan_id == PLAN.plan_id
    again.plan.spent = [PLAN.plan_id]
    assert again.plan_id != PLAN.plan_id
    reason = Consent().withheld({"dev": cluster(approvePlan=PLAN.plan_id)}, {"dev": again})["dev"]
    assert "since it has been applied" in reason
