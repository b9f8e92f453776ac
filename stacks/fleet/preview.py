"""`preview`, which changes nothing and takes no lock."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stacks.config import ClusterConfig
from stacks.fleet import policies
from stacks.fleet.approval import why_held
from stacks.fleet.operation import Operation
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.fleet.unchanged import Footprint


def preview(session: Session, clusters: Sequence[ClusterConfig], *, refresh: bool = False) -> FleetResult:
    session.start_sandbox(clusters)

    def step(cluster: ClusterConfig, so_far: Mapping[str, Outcome]) -> Outcome:
        # `up` will leave a held cluster as it is, and the ids of its dependants must be the same there.
        upstream = {
            name: so_far[name]
            for name in session.config.order[cluster.name] & so_far.keys()
            if not why_held(session.config.clusters[name])
        }
        planned = plan(session, cluster, upstream, refresh=refresh)
        if planned.status == "changed" and (reason := why_held(cluster)):
            return replace(planned, message=f"`up` will skip it: {reason}")
        return planned

    return FleetResult(session.each(session.order_of(clusters), step), session.stopping)


def plan(
    session: Session, cluster: ClusterConfig, upstream: Mapping[str, Outcome], *, refresh: bool
) -> Outcome:
    """The cluster's plan, which has failed if a policy denies it."""
    operation = Operation(session, cluster)
    if not refresh and (checkpoint := Footprint(session, cluster, upstream).unchanged()):
        return operation.outcome("unchanged", checkpoint.outputs)
    operation.refuse_moved_state()
    program = operation.program(upstream)
    deleted: list[str] = []
    operation.run(
        lambda run: deleted.extend(operation.stack.preview(program, run, operation.listen, refresh=refresh))
    )
    if deleted and not operation.errors:
        operation.plan_deletes(deleted)
    planned = operation.outcome("changed" if operation.plan else "unchanged", operation.planned_outputs)
    judged = policies.judged(session.config.dir, cluster, planned)
    return replace(judged, warnings=[*operation.warnings, *judged.warnings])
