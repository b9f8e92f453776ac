"""`stacks drift`: compare each cluster with what was last applied. It writes nothing and takes no lock."""

from collections.abc import Collection, Sequence
from itertools import groupby

from bridge.drift import mark_endless, without_ignored
from stacks.config import ClusterConfig
from stacks.fleet.notifications import notify
from stacks.fleet.operation import Operation
from stacks.fleet.results import FleetResult, Outcome, Status
from stacks.fleet.session import Session


def drift(session: Session, clusters: Sequence[ClusterConfig], named: Collection[str] = ()) -> FleetResult:
    """A cluster that has opted out of drift detection is checked only if it is `named`."""

    def step(cluster: ClusterConfig, _: object) -> Outcome:
        reason = None if cluster.name in named else why_unwatched(cluster)
        return Outcome("skipped", message=reason) if reason else detect(session, cluster)

    session.warm_up(plugins=False)
    unordered = {cluster.name: set[str]() for cluster in clusters}
    return FleetResult(session.each(unordered, step, then=notify), session.stopping)


def why_unwatched(cluster: ClusterConfig) -> str | None:
    if cluster.suspend:
        return "it is suspended."
    return "disableDriftDetection is set." if cluster.disable_drift_detection else None


def detect(session: Session, cluster: ClusterConfig) -> Outcome:
    if session.is_gone(cluster):
        return Outcome("skipped", message="it is not deployed.")
    operation = Operation(session, cluster)
    operation.refuse_the_wrong_state()
    survey, checkpoint = operation.stack.survey(), operation.stack.checkpoint()
    if not checkpoint.exists:
        operation.refuse_lost_stack()
    operation.warn_of_strays(survey, checkpoint)
    operation.remark_on_apps(checkpoint)
    for label in survey.ahead_of(checkpoint):
        operation.warn(f"the state of {label} has changed since the last `up`, with which this compares it.")
    # Someone else applies these roots, so the measure is their configuration as it is today.
    watched = {
        name
        for name, module in cluster.enabled_modules.items()
        if module.root and (cluster.approve_plan == "disable" or name not in checkpoint.modules)
    }
    if not checkpoint.resources and not watched:
        return Outcome("skipped", message="it is not deployed.", warnings=list(operation.warnings))
    if watched:
        program = operation.program({})
        operation.run(lambda run: operation.stack.preview(program, run, operation.listen, refresh=True))
    else:  # For all else it is what was applied, so the program does not matter.
        readable = operation.stack.checkpoint(with_secrets=True) if checkpoint.has_secrets else checkpoint
        operation.look_for_drift(readable)
    for name in watched & operation.plan.deferred.keys():
        operation.errors[name] = f"it cannot be checked: {operation.plan.deferred[name].text}"
    if operation.errors:
        return operation.failure()
    found = [each for each in operation.drift.changes if each.module not in watched]
    for module, changes in groupby(operation.plan.changes, key=lambda each: each.module):
        if module in watched:
            found += mark_endless(without_ignored(changes, cluster.ignore_drift))
    status: Status = "drifted" if found else "unchanged"
    return Outcome(status, drift=found, outputs=checkpoint.outputs, warnings=list(operation.warnings))
