"""Which differences count as drift, and which of them a repair is for."""

from pathlib import Path

import pytest

from bridge.changes import Attribute, Change
from bridge.drift import ignoring, mark_endless, sparing, without_ignored
from bridge.plugin.call import Call
from bridge.run import RunOptions
from bridge.values import UNKNOWN
from tests.stacks.fleet.harness import change

GROUP = 'aws_eks_node_group.this["a"]'
SCALED = change(
    "update",
    {"scaling": [{"size": 5}], "tags": {"Scan": "x"}, "tags_all": {"Scan": "x"}},
    {"scaling": [{"size": 2}], "tags": {}, "tags_all": {}},
    module="cluster",
    address=GROUP,
)
ALL = ["scaling[0].size", "tags.Scan", "tags_all.Scan"]


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("cluster", None),
        ("cluster.aws_eks_node_group.this", None),
        (f"cluster.{GROUP}.scaling[0].size", ALL[1:]),
        ("cluster.aws_eks_node_group.*.scaling", ALL[1:]),
        ("*.tags", [ALL[0], ALL[2]]),
        ("*.tags*.Scan", ALL[:1]),
        ("clust", ALL),
        ('cluster.aws_eks_node_group.this["b"]', ALL),
    ],
)
def test_a_path_ignores_itself_and_what_is_under_it(pattern, left):
    kept = [[each.path for each in found.attributes] for found in without_ignored([SCALED], [pattern])]
    assert kept == ([left] if left else [])


def replacement(after=2, **flags):
    cause = Attribute(path="zone", before=1, after=after, forces_replacement=True, **flags)
    noise = (Attribute(path="id", before="a", unknown=True), Attribute(path="note", before=""))
    return Change(module="queue", address="a.b", action="replace", attributes=(cause, *noise))


def test_what_follows_from_ignored_drift_is_ignored_with_it():
    versioned = change("update", {"size": 5, "version": 3}, {"size": 2, "version": UNKNOWN})
    assert without_ignored([versioned, replacement()], ["*.size", "*.zone"]) == []


def test_ignoring_an_attribute_does_not_hide_that_a_resource_is_missing():
    assert without_ignored([change("create", None, {"tags": {"a": "b"}})], ["*.tags"])


def test_a_value_that_every_plan_computes_anew_never_converges():
    stamped = replacement(None, unknown=True)
    assert [each.never_converges for each in mark_endless([stamped])] == [True]
    # Beside a missing resource, the unknown may be that one's new id.
    assert not any(each.never_converges for each in mark_endless([stamped, change("create")]))
    assert not mark_endless([replacement()])[0].never_converges


def new_call(events, **options):
    call = Call("urn:pulumi:dev::p::t::cluster", Path(), {}, events.append)
    call.options = RunOptions(**options)
    return call


def test_ignored_drift_is_no_reason_to_repair():
    events = []
    assert not new_call(events, ignore_drift=["cluster"]).drifted([SCALED])
    assert [each.changes for each in events] == [()]


def test_a_repair_keeps_the_live_value_of_what_is_ignored():
    live = {"data": {"note": "by hand", "region": "edited"}, "kind": "ConfigMap"}
    wanted = {"data": {"region": "us-west-2", "deleted": "a"}, "kind": "ConfigMap"}
    repaired = sparing(live, wanted, "handoff.map", ignoring(["*.data.note", "*.deleted"]))
    assert repaired == {"data": {"note": "by hand", "region": "us-west-2"}, "kind": "ConfigMap"}


def test_a_diff_that_outlives_its_repair_is_not_repaired_again_until_it_changes():
    events = []
    later = new_call(events)
    later.survivors = new_call([]).outliving_repair(lambda again: again.drifted([SCALED]))
    assert not later.drifted([SCALED])
    assert events[0].changes[0].never_converges
    assert later.drifted([change("update", {"scaling": [{"size": 9}]}, {}, module="cluster", address=GROUP)])
