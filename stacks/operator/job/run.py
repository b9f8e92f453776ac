"""Run `reconcile` or `destroy` in a Job's pod, and build the report for the controller."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from bridge.changes import Change
from bridge.errors import BridgeError
from stacks.config import ClusterConfig
from stacks.fleet.approval import Consent
from stacks.fleet.destroy import destroy
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.fleet.up import reconcile
from stacks.operator import image
from stacks.operator.job import outputs, state
from stacks.operator.protocol import Order, Report
from stacks.operator.resource import Action, ChangeSummary, PendingPlan
from stacks.report import words

SECONDS_TO_SAVE = 90
"""Of the grace period, the end that is kept for an interrupted tofu and Pulumi to save their state."""


def run(session: Session, cluster: ClusterConfig, order: Order, action: Action) -> FleetResult:
    threading.Thread(target=_interrupt_in_time, args=(session, order.grace_seconds), daemon=True).start()
    image.link_into_cache()
    session.on_behalf_of = f"ClusterStack {order.namespace}/{order.name}"
    session.checked_out = order.revision if order.spec.source else None
    state.refuse_moved(session, cluster, order.deployed_at)
    if order.deployed_at:
        session.vouched_for.add(cluster.id)
    if order.after_failure:
        try:
            state.release_own_locks(session, cluster)
        except BridgeError as error:
            session.say(cluster.name, f"could not look for dead locks: {error}", "warning")
    if action == "destroy":
        return destroy(session, [cluster.name], (), Consent(yes=True))
    result = reconcile(session, [cluster], Consent())
    outcome, wanted = result.clusters[cluster.name], order.spec.write_outputs_to_secret
    if outcome.status == "failed":
        message = state.with_volume_advice(outcome.message, order.durable_mounts)
        return replace(result, clusters={cluster.name: replace(outcome, message=message)})
    if wanted and outcome.status in ("changed", "unchanged", "drifted"):
        try:
            outputs.write_outputs(session, cluster, order, wanted)
        except BridgeError as error:
            failed = replace(outcome, status="failed", message=f"writeOutputsToSecret: {error}")
            return replace(result, clusters={cluster.name: failed})
    return result


def report_of(session: Session, cluster: ClusterConfig, result: FleetResult) -> Report:
    outcome = result.clusters[cluster.name]
    if result.stopped and outcome.status == "skipped":
        outcome = replace(outcome, status="failed")
    summary, plan, drift = words.tally(outcome), None, None
    if outcome.status == "pending" and outcome.plan_id:
        plan = PendingPlan(id=outcome.plan_id, summary=summary, changes=_lines(outcome.changes))
    if outcome.drift and outcome.status in ("pending", "drifted"):
        drift = ChangeSummary(summary=f"{len(outcome.drift)} drifted", changes=_lines(outcome.drift))
    touched = outcome.status == "failed" and outcome.plan and not outcome.denied
    deployed = touched or outcome.status in ("changed", "unchanged", "drifted")
    only_watched = cluster.approve_plan == "disable"
    return Report(
        result=outcome.status,
        message=_message(outcome, summary or ("no drift" if only_watched else "no changes")),
        plan=plan,
        drift=drift,
        state=state.location(session.config, cluster) if deployed else None,
        only_watched=only_watched,
    )


def _message(outcome: Outcome, summary: str) -> str:
    if outcome.status == "pending":
        return f"{outcome.message} {summary}. To apply it, set approvePlan: {outcome.plan_id}"
    if outcome.status in ("failed", "skipped"):
        return outcome.message
    return f"{summary}."


def _lines(changes: Sequence[Change]) -> list[str]:
    ordered = sorted(changes, key=lambda each: not each.is_loss)
    return [words.one_line(f"{each.action} {each.module}: {each.address}") for each in ordered]


def _interrupt_in_time(session: Session, grace_seconds: int) -> None:
    """SIGTERM lets what is in flight finish. SIGKILL follows unannounced, so interrupt before it."""
    while not session.stopping:
        time.sleep(0.5)
    time.sleep(max(grace_seconds - SECONDS_TO_SAVE, grace_seconds / 4))
    session.request("interrupt")
