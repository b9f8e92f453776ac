"""The order of a fleet run: dependencies, waves, and what a failure stops."""

import threading

from stacks.fleet import schedule
from stacks.fleet.results import Outcome


def run(order, statuses):
    outcomes = schedule.run(order, lambda name, _: Outcome(statuses.get(name, "changed")), parallel=4)
    return {name: each.message or each.status for name, each in outcomes.items()}


def test_clusters_run_together_once_what_they_need_is_done():
    both = threading.Barrier(2, timeout=60)

    def step(name, so_far):
        if name != "hub":
            assert "hub" in so_far
            both.wait()
        return Outcome("changed")

    assert len(schedule.run({"hub": set(), "a": {"hub"}, "b": {"hub"}}, step, parallel=2)) == 3


def test_a_failure_stops_only_its_dependants():
    order = schedule.among(
        {"hub": set(), "a": {"hub"}, "b": {"a"}, "other": set()}, ["hub", "a", "b", "other"]
    )
    cause = "it waits for hub, which is failed."
    assert run(order, {"hub": "failed"}) == {"hub": "failed", "a": cause, "b": cause, "other": "changed"}


def test_a_wave_waits_for_all_of_the_earlier_ones():
    waves = {"canary": 0, "eu": 1, "us": 1, "rest": 5}
    order, followed = schedule.in_waves({name: set() for name in waves}, waves)
    assert followed == {"canary", "eu", "us"}
    assert run(order, {"eu": "pending"}) == {
        "canary": "changed",
        "eu": "pending",
        "us": "changed",
        "rest": "it waits for eu, which is pending.",
    }


def test_a_cluster_joins_the_wave_of_what_it_depends_on():
    order, followed = schedule.in_waves(
        {"dev": set(), "hub": set(), "spoke": {"hub"}}, {"dev": 0, "hub": 1, "spoke": 0}
    )
    assert (order, followed) == ({"dev": set(), "hub": {"dev"}, "spoke": {"dev", "hub"}}, {"dev"})


def test_a_held_cluster_holds_up_no_wave():
    order, _ = schedule.in_waves({"suspended": set(), "prod": set()}, {"prod": 1})
    assert run(order, {"suspended": "skipped"})["prod"] == "changed"
