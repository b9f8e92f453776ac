"""`stacks preview`: plan each cluster, with no change and no lock. `up` gets its plans here too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bridge.plugin.call import name_in
from bridge.terraform.inputs import state_key_of
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import policies, renames, repository
from stacks.fleet.app_files import AppFiles
from stacks.fleet.approval import why_held
from stacks.fleet.manifests import with_manifests
from stacks.fleet.operation import Operation
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.fleet.skip_cache import SkipCache
from stacks.fleet.targets import narrow


def preview(
    session: Session, clusters: Sequence[ClusterConfig], *, refresh: bool = False, targets: Sequence[str] = ()
) -> FleetResult:
    clusters = narrow(session, clusters, targets)
    session.spare_unreported_drift = refresh
    session.start_sandbox(clusters)

    def step(cluster: ClusterConfig, so_far: Mapping[str, Outcome]) -> Outcome:
        # `up` will leave a held cluster as it is, and the ids of its dependants must be the same there.
        upstream = {
            name: so_far[name]
            for name in session.config.order[cluster.name] & so_far.keys()
            if not why_held(session.config.clusters[name])
        }
        planned = plan(AppFiles(session, cluster), upstream, refresh=refresh)
        if stranger := repository.another_repository(session, cluster):
            planned = replace(planned, warnings=[*planned.warnings, f"`up` will refuse: {stranger}"])
        if planned.status == "changed" and (reason := why_held(cluster)):
            return replace(planned, message=f"`up` will skip it: {reason}")
        return planned

    return FleetResult(session.each(session.order_of(clusters), step), session.stopping)


def plan(files: AppFiles, upstream: Mapping[str, Outcome], *, refresh: bool) -> Outcome:
    """The plan of the cluster whose files these are. It has failed if a policy denies it."""
    session, cluster = files.session, files.cluster
    planned, applied = _plan_resources(session, cluster, upstream, refresh)
    if cluster.name in session.parts:
        planned = replace(planned, outputs=applied.outputs if planned.outputs else {})
    else:
        planned = with_manifests(files, planned, applied)
    if planned.status == "changed":
        repository.refuse_a_strangers_losses(session, cluster, planned)
    return policies.judged(session.config.dir, cluster, planned)


def _plan_resources(
    session: Session, cluster: ClusterConfig, upstream: Mapping[str, Outcome], refresh: bool
) -> tuple[Outcome, Checkpoint]:
    operation = Operation(session, cluster)
    if not refresh and (checkpoint := SkipCache(session, cluster, upstream).unchanged()):
        operation.remark_on_apps(checkpoint)
        return operation.outcome("unchanged", checkpoint.outputs), checkpoint
    operation.refuse_the_wrong_state()
    program, stack = operation.program(upstream), operation.stack
    survey, checkpoint = stack.survey(), stack.checkpoint()
    for text in renames.remarks(session, cluster, checkpoint):
        operation.warn(text)
    operation.remark_on_apps(checkpoint)
    steps: dict[str, str] = {}
    succeeded = operation.run(
        lambda run: steps.update(
            stack.preview(program, run, operation.listen, refresh=refresh, part=operation.part)
        )
    )
    if succeeded and not operation.part:
        if "delete" in steps.values() or survey.strays(checkpoint) or checkpoint.half_made_modules:
            known = {each.urn for each in checkpoint.resources} - checkpoint.half_made_modules
            checkpoint = stack.checkpoint_with_strays(survey)
            strays = {each.urn for each in checkpoint.resources} - known - steps.keys()
            operation.plan_deletes(
                checkpoint,
                [e for e in checkpoint.resources if e.urn in strays or steps.get(e.urn) == "delete"],
            )
        made = (
            f"{stack.project}/{stack.name}/{name_in(urn)}" for urn, step in steps.items() if step == "create"
        )
        operation.warn_of_strays(survey, checkpoint, [state_key_of(each) for each in made])
    return operation.outcome(
        "changed" if operation.plan else "unchanged", operation.planned_outputs
    ), checkpoint
