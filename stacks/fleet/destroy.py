"""`destroy`: dependants first, and within a cluster in the reverse of the order that built it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.errors import BridgeError, Refused
from bridge.plugin.provider import ONLY_ADOPTING
from bridge.terraform.handler import NO_OUTPUTS_YET, NOTHING_TO_ADOPT
from stacks.config import ClusterConfig
from stacks.config.graph import ancestors
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import policies, records, removed, renames, repository
from stacks.fleet.approval import Consent, why_held
from stacks.fleet.history import Journal
from stacks.fleet.notifications import notify
from stacks.fleet.operation import Operation
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session


def destroy(session: Session, names: Sequence[str], labels: Sequence[str], consent: Consent) -> FleetResult:
    """Destroy the selected clusters. A removed, suspended or `approvePlan: disable` one must be named."""
    config, gone = session.config, removed.find(session)
    session.config = replace(config, clusters={**config.clusters, **{each.name: each for each in gone}})
    clusters = (session.config if names else config).select(names, labels)
    held = {
        each.name: Outcome("skipped", message=f"{reason} To destroy it, name it.")
        for each in clusters
        if not names and (reason := why_held(each))
    }
    going = [each for each in clusters if each.name not in held]
    result = FleetResult(
        _Teardown(session, going, {each.name for each in gone}).run(consent) | held, session.stopping
    )
    return result if names or labels else removed.reported(session, result, gone)


class _Teardown:
    def __init__(self, session: Session, clusters: Sequence[ClusterConfig], unconfigured: set[str]) -> None:
        self._session, self._clusters, self._unconfigured = session, clusters, unconfigured
        self._order = session.order_of(clusters, reverse=True)
        self._adopting: dict[str, Callable[[], None]] = {}
        """By cluster, the program with which to record the states that Pulumi has lost track of."""

    def run(self, consent: Consent) -> dict[str, Outcome]:
        """All is planned first, even with --yes: a refusal must come before the first app is drained."""
        session, commit = self._session, repository.commit_of(self._session)
        plans = session.each(self._order, lambda cluster, _: self._plan(cluster))
        # `approvePlan` is for changes: no setting in the file ever approves a teardown.
        unset = {each.name: each.model_copy(update={"approve_plan": None}) for each in self._clusters}
        withheld = {} if session.stopping else consent.withheld(unset, plans)

        def step(cluster: ClusterConfig, _: Mapping[str, Outcome]) -> Outcome:
            planned = plans[cluster.name]
            if planned.status in ("failed", "skipped") or session.is_gone(cluster):
                return planned
            if cluster.name in withheld:
                return replace(planned, status="pending", message=withheld[cluster.name])
            journal = Journal(session, cluster, "destroy", commit, planned.plan_id)
            return journal.kept(lambda: self._destroy(cluster, planned, journal))

        return session.each(self._order, step, then=notify)

    def _plan(self, cluster: ClusterConfig) -> Outcome:
        session = self._session
        if session.is_gone(cluster):
            return Outcome("unchanged")
        session.lock_in_checkout(cluster)
        operation = Operation(session, cluster)
        operation.refuse_the_wrong_state()
        repository.refuse_another_repository(session, cluster)
        self._refuse_while_needed(cluster)
        checkpoint = operation.stack.checkpoint_with_strays(operation.stack.survey())
        _refuse_protected(session, checkpoint)
        operation.remark_on_apps(checkpoint)
        doubt = self._plan_unrecorded_states(operation, checkpoint)
        operation.plan_deletes(checkpoint, checkpoint.resources)
        hazard = cluster.platform.teardown_hazard(operation.plan.approval().changes)
        if hazard and not session.options.skip_unreachable:
            raise Refused(f"{hazard} If the cluster is gone, pass --skip-unreachable.")
        if not checkpoint.exists and not operation.plan and not operation.errors:
            operation.refuse_lost_stack()
        planned = operation.outcome("changed" if operation.plan else "unchanged", checkpoint.outputs)
        if self._may_be_anothers(cluster, checkpoint):
            repository.refuse_a_strangers_losses(session, cluster, planned)
        judged = policies.judged(
            session.config.dir, self._under_applied_policies(cluster), planned, destroy=True
        )
        return replace(judged, message=judged.message or doubt, outputs={})

    def _may_be_anothers(self, cluster: ClusterConfig, checkpoint: Checkpoint) -> bool:
        if cluster.name in self._unconfigured:  # It goes only by name, and without a remote that must do.
            return bool(self._session.cluster_record(cluster).repository)
        return bool(renames.leaving_modules(cluster, checkpoint))

    def _under_applied_policies(self, cluster: ClusterConfig) -> ClusterConfig:
        """Add the policies of the last `up`, so that checking out an older commit is no way around them."""
        folder, applied = self._session.config.dir, self._session.cluster_record(cluster).policies
        still_there = [each for each in applied if (folder / Path(each).expanduser()).exists()]
        return cluster.model_copy(update={"policies": list(dict.fromkeys([*cluster.policies, *still_there]))})

    def _refuse_while_needed(self, cluster: ClusterConfig) -> None:
        session, config = self._session, self._session.config
        dependants = [
            each.name
            for each in config.clusters.values()
            if each.name not in self._order
            and cluster.name in ancestors(config.order, each.name)
            and not session.is_gone(each)
            and session.stack(each).checkpoint().resources
        ]
        if dependants:
            raise Refused(
                f"it is still needed by {', '.join(dependants)}. Destroy them first, or in the same run."
            )

    def _plan_unrecorded_states(self, teardown: Operation, checkpoint: Checkpoint) -> str:
        """Plan the deletion of configured modules that have a Terraform state but are not in Pulumi's.

        Returns the reason if they could not be looked for.
        """
        cluster = teardown.cluster
        all_recorded = (
            "handoff" in checkpoint.outputs and cluster.enabled_modules.keys() <= checkpoint.modules.keys()
        )
        if all_recorded or cluster.name in self._unconfigured:
            return ""
        search = Operation(self._session, cluster, adopt_only=True)
        try:
            program = search.program({})
        except BridgeError:
            return ""  # A cluster that it needs was never deployed, so neither was this one.
        search.run(lambda run: search.stack.preview(program, run, search.listen))
        if found := search.plan.approval().changes:
            teardown.plan.include(found)
            self._adopting[cluster.name] = program
        teardown.warnings |= search.warnings
        return _doubts(search)

    def _destroy(self, cluster: ClusterConfig, planned: Outcome, journal: Journal) -> Outcome:
        session, doubt = self._session, planned.message
        if planned.plan or session.stack(cluster).checkpoint().resources:
            journal.begin()
        if program := self._adopting.get(cluster.name):
            adoption = Operation(session, cluster, adopt_only=True)
            adoption.run(lambda run: adoption.stack.up(program, run, adoption.listen, continue_on_error=True))
            doubt = doubt or _doubts(adoption)
        assert planned.plan is not None
        operation = Operation(session, cluster, approval=planned.plan.approval())
        stack = operation.stack
        before = stack.checkpoint()
        acts = bool(planned.plan or before.resources)
        if acts:
            operation.run(lambda run: stack.destroy(run, operation.listen))
        with operation.tidying_up():
            if doubt:
                raise BridgeError(doubt)
            if not operation.errors:
                if acts:
                    _report_what_is_still_billed(operation, before)
                _account_for_what_is_left(operation)
                records.spend(session, cluster, planned.plan_id)
                records.note_destroyed(session, cluster)
        outcome = operation.outcome("changed" if acts else "unchanged")
        warnings = list(dict.fromkeys([*planned.warnings, *outcome.warnings]))
        return replace(outcome, applied=outcome.status == "changed", warnings=warnings)


def _refuse_protected(session: Session, checkpoint: Checkpoint) -> None:
    """Each module would refuse too, but only after its plan."""
    modules = checkpoint.modules.items()
    protected = [name for name, each in modules if each.input("protect") and not each.input("root")]
    if protected and not session.options.unprotect:
        raise Refused(
            f"{', '.join(protected)} is protected. "
            "To allow this, set `protect: false` and run `up` first, or pass --unprotect."
        )


def _doubts(search: Operation) -> str:
    return "\n".join(
        f"Pulumi has no record of {module or 'it'}, and what it may have made cannot be destroyed: {text}"
        for module, text in search.errors.items()
        if text not in (ONLY_ADOPTING, NOTHING_TO_ADOPT, NO_OUTPUTS_YET)
    )


def _report_what_is_still_billed(operation: Operation, before: Checkpoint) -> None:
    """It may hold the only copy of someone's data, or serve another tenant, so it is not ours to delete."""
    handoff = json.loads(before.outputs.get("handoff") or "{}")
    try:
        left = list(operation.cluster.platform.left_behind(handoff, operation.stack.environ))
    except BridgeError as error:
        operation.warn(f"could not look for volumes and load balancers that are still billed: {error}")
        return
    if left:
        listing = "".join(f"\n  - {each}" for each in left)
        operation.warn(
            f"these were made from inside the cluster, and are billed until you delete them:{listing}"
        )


def _account_for_what_is_left(operation: Operation) -> None:
    """After a teardown, warn of states that belong to no module, and refuse if one of them has a record.

    A state without a record may have been let go on purpose.
    """
    survey, nothing = operation.stack.survey(), Checkpoint()
    operation.warn_of_strays(survey, nothing)
    if (left := survey.strays(nothing)) and not operation.options.accept_lost_state:
        raise Refused(
            f"states are left that no module has: {', '.join(left)}. "
            "Add those modules again, and destroy once more. To leave them, pass --accept-lost-state."
        )
