"""`up` and `reconcile`: plan what needs approval, get it, then apply wave by wave."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bridge.errors import BridgeError
from stacks.config import ClusterConfig
from stacks.config.graph import ancestors
from stacks.fleet import apps, records, repository, schedule
from stacks.fleet.app_files import AppFiles
from stacks.fleet.apply import apply
from stacks.fleet.approval import Consent, why_held
from stacks.fleet.drift import detect, why_unwatched
from stacks.fleet.gates import Gates
from stacks.fleet.history import Journal
from stacks.fleet.notifications import notify
from stacks.fleet.preview import plan
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.fleet.targets import narrow


def up(
    session: Session,
    clusters: Sequence[ClusterConfig],
    consent: Consent,
    gates: Gates | None = None,
    *,
    refresh: bool = False,
    targets: Sequence[str] = (),
) -> FleetResult:
    """With `targets`, only those modules and what they need are applied, and nothing is published."""
    clusters = narrow(session, clusters, targets)
    refreshed = {each.name for each in clusters if refresh and not why_held(each)}
    session.spare_unreported_drift = refresh
    command = " --target ".join(["up", *targets])
    return _Rollout(session, command, clusters, consent, gates or Gates(), refreshed).run()


def reconcile(
    session: Session, clusters: Sequence[ClusterConfig], consent: Consent, gates: Gates | None = None
) -> FleetResult:
    refreshed = {each.name for each in clusters if not why_unwatched(each)}
    session.spare_unreported_drift = True
    return _Rollout(session, "reconcile", clusters, consent, gates or Gates(), refreshed).run()


@dataclass(frozen=True)
class _Rollout:
    session: Session
    command: str
    clusters: Sequence[ClusterConfig]
    consent: Consent
    gates: Gates
    refreshed: Collection[str]
    """The clusters in which to look for drift."""

    @cached_property
    def _files(self) -> dict[str, AppFiles]:
        return {each.name: AppFiles(self.session, each) for each in self.clusters}

    def run(self) -> FleetResult:
        session, commit = self.session, repository.commit_of(self.session)
        if self.refreshed or any(not (e.sandbox or e.id in session.lock.clusters) for e in self.clusters):
            session.warm_up(plugins=True)  # Such a cluster is not skipped.
        session.start_sandbox([each for each in self.clusters if not each.suspend])
        asking = {each.name for each in self.clusters if not why_held(each) and self._needs_plan(each)}
        plans = self._plans(asking)
        withheld = {} if session.stopping else self.consent.withheld(session.config.clusters, plans)
        waves = {each.name: each.wave for each in self.clusters if not why_held(each)}
        order, followed = schedule.in_waves(session.order_of(self.clusters), waves)

        def step(cluster: ClusterConfig, so_far: Mapping[str, Outcome]) -> Outcome:
            planned = plans.get(cluster.name)
            if reason := why_held(cluster):
                return self._held(cluster, reason)
            if planned and planned.status in ("failed", "skipped"):
                return replace(planned, outputs={})
            if planned and cluster.name in withheld:
                return replace(planned, status="pending", message=withheld[cluster.name], outputs={})
            shown = planned if cluster.name in asking else None
            journal = Journal(session, cluster, self.command, commit, shown.plan_id if shown else None)
            return journal.kept(lambda: settled(cluster, self._apply(cluster, so_far, shown, journal)))

        def settled(cluster: ClusterConfig, outcome: Outcome) -> Outcome:
            if cluster.name in session.parts:  # The gates are for what was published.
                return outcome
            outcome = self.gates.passed(session, cluster, outcome, ends_wave=cluster.name in followed)
            return outcome if outcome.status == "failed" else apps.looked_after(session, cluster, outcome)

        return FleetResult(session.each(order, step, then=notify), session.stopping)

    def _needs_plan(self, cluster: ClusterConfig) -> bool:
        try:
            return self.consent.needs_plan(cluster) or not repository.is_vouched_for(self.session, cluster)
        except (BridgeError, OSError):
            return True  # The plan fails for the same reason, as this cluster's outcome.

    def _plans(self, asking: set[str]) -> dict[str, Outcome]:
        """All plans come before any apply, so that their ids are those that `preview` showed."""
        session, free = self.session, [each for each in self.clusters if not why_held(each)]
        needed = asking.union(*(ancestors(session.config.order, name) for name in asking))

        def step(cluster: ClusterConfig, so_far: Mapping[str, Outcome]) -> Outcome:
            session.lock_in_checkout(cluster)
            repository.refuse_another_repository(session, cluster)
            return plan(self._files[cluster.name], so_far, refresh=cluster.name in self.refreshed)

        return session.each(session.order_of([each for each in free if each.name in needed]), step)

    def _held(self, cluster: ClusterConfig, reason: str) -> Outcome:
        """Its dependants go on with the outputs that it has."""
        session = self.session
        if cluster.name in self.refreshed:
            return detect(session, cluster)
        return Outcome("skipped", message=reason, outputs=session.checkpoint(cluster).outputs)

    def _apply(
        self, cluster: ClusterConfig, upstream: Mapping[str, Outcome], shown: Outcome | None, journal: Journal
    ) -> Outcome:
        files, refresh = self._files[cluster.name], cluster.name in self.refreshed
        if shown is None:
            outcome = apply(files, upstream, None, journal, refresh=refresh, rendered=self.consent.yes)
        elif shown.plan:
            outcome = apply(files, upstream, shown, journal, refresh=refresh)
            has_edits = shown.manifests is not None and bool(shown.manifests.edits)
            if outcome.applied or (has_edits and outcome.status == "unchanged"):
                records.spend(self.session, cluster, shown.plan_id)
                outcome = replace(
                    outcome, status="changed", applied=True, plan=shown.plan, manifests=shown.manifests
                )
        else:
            outcome = apply(files, upstream, shown, journal, refresh=False)
            outcome = replace(outcome, drift=shown.drift)
        if outcome.status != "unchanged":
            return outcome
        # Drift that needed no change is either what no repair can end, or what the configuration now wants.
        endless = [each for each in outcome.drift if each.never_converges]
        return replace(outcome, status="drifted" if endless else "unchanged", drift=endless)
