"""Compute a ClusterStack's status and conditions, from its runs and the verdict of `decide`."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from stacks.operator.controller.decide import APPLIED, Due, Held, Verdict
from stacks.operator.protocol import Report
from stacks.operator.resource import ClusterStack, Condition, FinishedRun, Result, Status

Truth = Literal["True", "False", "Unknown"]

REASONS: dict[Result, str] = {
    "changed": "Applied",
    "unchanged": "UpToDate",
    "pending": "PlanPending",
    "drifted": "Drifted",
    "skipped": "Skipped",
    "failed": "RunFailed",
}


class _Readiness(NamedTuple):
    status: Truth
    reason: str
    message: str
    also: Literal["Reconciling", "Stalled"] | None = None


def after_run(status: Status, report: Report, now: datetime) -> Status:
    run, last = status.active_run, status.last_run
    assert run is not None
    earlier_failures = last.failures if last and last.inputs == run.inputs else 0
    finished = FinishedRun(
        **dict(run),
        finished_at=now,
        result=report.result,
        message=report.message,
        failures=earlier_failures + 1 if report.result == "failed" else 0,
    )
    changes: dict[str, Any] = {"active_run": None, "last_run": finished, "pending_plan": report.plan}
    changes |= {"drift": report.drift, "state": report.state or status.state}
    if report.result in APPLIED and not report.only_watched:
        changes["applied_revision"] = run.revision
    # A run that failed may have done all of the work, which its dependants have yet to hear of.
    if report.result == "changed" or (report.result in APPLIED and last and last.failures):
        changes["changed_at"] = now
    return status.model_copy(update=changes)


def described(stack: ClusterStack, verdict: Verdict, now: datetime) -> Status:
    readiness, generation = _readiness(stack.status, verdict), stack.metadata.generation
    before = {(each.type, each.status): each.last_transition_time for each in stack.status.conditions}
    holding: dict[str, Truth] = {"Ready": readiness.status}
    if readiness.also:
        holding[readiness.also] = "True"
    conditions = [
        Condition(
            type=kind,
            status=truth,
            reason=readiness.reason,
            message=readiness.message,
            last_transition_time=before.get((kind, truth), now),
            observed_generation=generation,
        )
        for kind, truth in holding.items()
    ]
    return stack.status.model_copy(update={"conditions": conditions, "observed_generation": generation})


def _readiness(status: Status, verdict: Verdict) -> _Readiness:
    if isinstance(verdict, Held):
        held = _Readiness("False", verdict.reason, verdict.message)
        if verdict.reason == "Suspended":
            return held
        return held._replace(also="Stalled" if verdict.stalled else "Reconciling")
    if isinstance(verdict, Due) and not verdict.routine:
        active = status.active_run
        if active and active.inputs == verdict.inputs:
            reason = "Destroying" if active.action == "destroy" else "Running"
            return _Readiness("Unknown", reason, f"the Job {active.job} is at work.", "Reconciling")
        awaited = f"the Job {active.job} to end" if active else "its turn"
        return _Readiness("Unknown", "Queued", f"it waits for {awaited}.", "Reconciling")
    # A routine run leaves the last result standing, or health would flap at every interval.
    last = status.last_run
    assert last is not None
    ready: Truth = "True" if last.result in APPLIED else "False"
    return _Readiness(ready, REASONS[last.result], last.message, "Reconciling" if last.failures else None)
