"""Apply one cluster for `up`: run Pulumi within the approved plan, then write the values file and records."""

from collections.abc import Mapping
from dataclasses import replace

from bridge import entra
from bridge.changes import Approval
from bridge.errors import Refused
from bridge.plugin.call import STOPPED
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import pins, records, renames, repository
from stacks.fleet.app_files import AppFiles
from stacks.fleet.history import Journal
from stacks.fleet.manifests import with_manifests
from stacks.fleet.operation import Operation
from stacks.fleet.preview import plan
from stacks.fleet.results import HANDOFF, Outcome
from stacks.fleet.skip_cache import SkipCache
from stacks.manifests.changes import ManifestChanges


def apply(
    files: AppFiles,
    upstream: Mapping[str, Outcome],
    shown: Outcome | None,
    journal: Journal,
    *,
    refresh: bool,
    rendered: bool = False,
) -> Outcome:
    """Apply the cluster whose files these are. If no plan was `shown`, any change may be made.

    With `rendered` the outcome has the apps' objects. Without, it has them only if their files were edited.
    """
    session, cluster, approval = files.session, files.cluster, _approval_of(shown)
    session.lock_in_checkout(cluster)
    repository.refuse_another_repository(session, cluster)
    cache, operation = SkipCache(session, cluster, upstream), Operation(session, cluster)
    may_skip = not refresh and not (cluster.policies and files.are_edited)
    if may_skip and not operation.part and (before := cache.unchanged()):
        session.push_to_sandbox(cluster)
        records.note_deployed(session, cluster)
        records.note_repository(session, cluster)
        pins.hold_applied(session.config, session.lock, cluster, before)
        outcome, is_skipped = operation.outcome("unchanged", before.outputs), True
    else:
        operation.refuse_the_wrong_state()
        before, is_skipped = operation.stack.checkpoint(), False
        journal.begin()
        if cluster.policies or (shown and shown.manifests and shown.manifests.provisional):
            outcome = _in_rounds(operation, files, upstream, shown, refresh)
        else:
            outcome = _update(operation, upstream, approval, refresh, before)
    if outcome.status == "failed":
        return outcome
    if operation.part:
        return replace(outcome, applied=outcome.status == "changed")
    records.write_values(session, cluster, outcome.outputs["values"])
    if not is_skipped:
        cache.record()
    if rendered or (approval is None and before.outputs and files.are_edited):
        outcome = with_manifests(files, outcome, before)
    files.record()
    return replace(outcome, applied=outcome.status == "changed")


def _approval_of(shown: Outcome | None) -> Approval | None:
    return None if shown is None else shown.plan.approval() if shown.plan else Approval()


def _in_rounds(
    operation: Operation,
    files: AppFiles,
    upstream: Mapping[str, Outcome],
    shown: Outcome | None,
    refresh: bool,
) -> Outcome:
    """Plan and apply in rounds, so that nothing is applied that the policies or the approver have not seen.

    A deferred module, or a handoff with unknowns, is held back until a later round can plan it.
    """
    approval = _approval_of(shown)
    waited: set[str] | None = None
    warnings: dict[str, None] = {}
    while True:
        planned = plan(files, upstream, refresh=refresh)
        warnings |= dict.fromkeys(planned.warnings)
        if planned.status == "failed" or planned.plan is None:
            return replace(planned, outputs={})
        if shown and (unseen := _unseen_objects(shown, planned)):
            raise Refused(
                f"now that the apps' values are known, they would {', '.join(unseen)}. "
                "The approved plan did not show that, so nothing was published. "
                "Run again to see and approve the new plan."
            )
        seen = planned.plan.approval().changes
        waiting = set(planned.deferred) | {
            each.module
            for each in seen
            if each.module == HANDOFF
            and each.address.startswith((HANDOFF, "app."))
            and any(one.unknown for one in each.attributes)
        }
        if waited is not None and not waiting < waited:
            waiting = set()  # Another round would show no more.
        allowed = tuple(
            each for each in seen if each.module not in waiting and (not approval or approval.covers(each))
        )
        operation.errors.clear()
        outcome = _update(
            operation, upstream, Approval(changes=allowed), refresh, operation.stack.checkpoint()
        )
        stopped_at = {module for module, text in operation.errors.items() if text != STOPPED}
        if not stopped_at or not stopped_at <= waiting or operation.session.stopping:
            return replace(outcome, warnings=list(warnings | dict.fromkeys(outcome.warnings)))
        waited, refresh = waiting, False


def _unseen_objects(shown: Outcome, planned: Outcome) -> list[str]:
    """The losses and widenings among them. An app that could not be rendered may add, and lose nothing."""
    approved, found = shown.manifests or ManifestChanges(), planned.manifests or ManifestChanges()
    seen = {(each.address, each.action) for each in approved.objects if each.is_loss or each.widens}
    return [
        f"{each.action} {each.identity}"
        for each in found.objects
        if (each.is_loss or (each.widens and each.app not in approved.not_rendered))
        and (each.address, each.action) not in seen
    ]


def _update(
    operation: Operation,
    upstream: Mapping[str, Outcome],
    approval: Approval | None,
    refresh: bool,
    before: Checkpoint,
) -> Outcome:
    session, cluster, stack = operation.session, operation.cluster, operation.stack
    operation.options = operation.options.model_copy(update={"approval": approval})
    program = operation.program(upstream)
    if (left := entra.seconds_left(entra.renewing(stack.environ))) is not None:
        operation.warn(
            f"ARM_OIDC_TOKEN ends in {max(left, 0) / 60:.0f} minutes and cannot be renewed, "
            "so a longer run would fail halfway. Let the job ask for tokens, as docs/ci.md shows."
        )
    for text in renames.remarks(session, cluster, before):
        operation.warn(text)
    if not before.exists:
        operation.refuse_lost_stack()
        stack.create()
    records.note_deployed(session, cluster)
    records.note_repository(session, cluster)
    if not operation.part:
        session.push_to_sandbox(cluster)
    operation.run(
        lambda run: stack.up(program, run, operation.listen, operation.part, refresh=refresh or None)
    )
    outputs = {}
    with operation.tidying_up():
        survey, checkpoint = stack.survey(), stack.checkpoint()
        pins.hold_applied(session.config, session.lock, cluster, checkpoint)
        if not before.exists:
            records.select_for_plain_pulumi(session, cluster, stack)
        if not operation.errors:
            operation.warn_of_strays(survey, checkpoint)
        outputs = checkpoint.outputs
    return operation.outcome("changed" if operation.plan else "unchanged", outputs)
