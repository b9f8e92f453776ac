"""Hand a release from Helm to Argo CD in place, or back.

Each step can be repeated, and none touches a workload. So a move that stopped is simply run again.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal

from bridge.changes import DESTRUCTIVE
from bridge.errors import BridgeError, Refused, did_you_mean
from bridge.kube import helm
from bridge.kube.api import Api, Ref
from bridge.kube.target import HelmRelease
from stacks.adopt import comparison, record, unwriting
from stacks.adopt.writing import save_if_valid
from stacks.config import ClusterConfig, Config, load
from stacks.config.editing import Draft
from stacks.contract.live import Published
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import apps, manifests
from stacks.fleet.app_files import AppFiles
from stacks.fleet.approval import why_held
from stacks.fleet.preview import preview
from stacks.fleet.results import HANDOFF, Outcome
from stacks.fleet.session import Session
from stacks.forecast.handoff import forecast
from stacks.manifests.apps import Apps
from stacks.manifests.diff import App
from stacks.program.context import SandboxRepositories

Owner = Literal["helm", "argocd", "halfway"]
_CHANGES_SHOWN = 20


class Stopped(BridgeError):
    """An `up` failed or waits for approval. It has said why."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass
class Handover:
    config: Config
    name: str
    session: Callable[..., AbstractContextManager[Session]]
    """Takes a Config, and a run's options."""
    up: Callable[[Session, ClusterConfig], Outcome]
    """Gets approval, applies, waits for the apps, and shows the result."""
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self.config.select([self.name])
        if (found := record.read(self.config, self.name)) is None:
            raise BridgeError(f"No adoption of {self.name} is under way. Start one with --state FILE.")
        self.record = found

    @property
    def cluster(self) -> ClusterConfig:
        return self.config.clusters[self.name]

    def owners(self) -> dict[str, Owner]:
        """Of the releases that have been applied, in the order in which they move."""
        with self.session(self.config) as session:
            if not self._entries or "handoff" not in self._applied(session).outputs:
                return {}
            published = self._published(session)
            # Argo CD itself comes last, so that it is steady while it takes the others.
            in_order = sorted(published.where.releases, key=lambda each: (each.is_engine, each.wave))
            api = published.clusters.cluster
            return {each.name: self._owner(api, each) for each in in_order if each.name in self._entries}

    def move(self, wanted: Sequence[str], *, accept_changes: bool) -> None:
        if self.cluster.gitops.engine != "argocd" or not (self.cluster.gitops.root_app or not self._entries):
            raise Refused(
                "A release moves to an Application of ours, which needs Argo CD and gitops.rootApp."
            )
        if not (waiting := self._not_yet_argos(wanted)):
            self.say("no release is left to move.")
        for name in waiting:
            self._move(name, accept_changes)

    def undo(self, wanted: Sequence[str]) -> None:
        """With no name, the cloud resources are given back too."""
        asked = self._named(wanted)
        for name, owner in reversed(self.owners().items()):
            if name in asked and owner != "helm":
                self._take_back(name)
        if not wanted:
            self._let_go()

    def finish(self) -> None:
        if waiting := self._not_yet_argos(()):
            raise Refused(
                f"{', '.join(waiting)} has not moved. Move it, or take its entry out of stacks.yaml."
            )
        with self.session(self.config) as session:
            if (pending := self._preview(session)).status != "unchanged":
                raise Refused(pending.message or f"Not all is applied. Run `stacks up {self.name}` first.")
            published = self._published(session)
            for each in (each for each in published.where.releases if each.name in self._entries):
                helm.discard_shelved(published.gate.enter(published.where).cluster, each)
        self.config = save_if_valid(unwriting.finished(self.config, self.name, self.record), self.config)
        record.remove(self.config, self.name)
        self.say(f"the adoption is finished. Run `stacks up {self.name}`, and commit.")

    def _move(self, name: str, accept_changes: bool) -> None:
        with self.session(self.config) as session:
            uids = self._examine(session, name, accept_changes)
        self._apply(self._switched(name, on=True), f"{name} has not moved")
        with self.session(self.config) as session:
            published = self._published(session)
            api = published.gate.enter(published.where).cluster
            remade = [str(ref) for ref, uid in uids.items() if _uid(api, ref) != uid]
            for ref in uids:
                helm.disown(api, ref)
            helm.shelve(api, _release(published, name))
        if remade:
            raise BridgeError(f"{name} has moved, but these were made anew meanwhile: {', '.join(remade)}.")
        self.say(f"{name} is Argo CD's. Each of its objects has the uid that it had.")

    def _take_back(self, name: str) -> None:
        self._apply(self._switched(name, on=False), f"{name} is not back")
        with self.session(self.config) as session:
            published = self._published(session)
            helm.unshelve(published.gate.enter(published.where).cluster, _release(published, name))
        self.say(f"{name} is Helm's again.")

    def _let_go(self) -> None:
        with self.session(self.config) as session:
            is_applied = bool(self._applied(session).modules)
        draft, staying = unwriting.undone(self.config, self.name, self.record, is_applied=is_applied)
        if is_applied:
            self._refuse_deletions(draft)
            self._apply(draft, "its cloud resources are still ours", unprotect=True)
        else:
            self.config = save_if_valid(draft, self.config)
        record.remove(self.config, self.name)
        self.say("the adoption is undone. Its README.md says how the old configuration gets it all back.")
        if staying:
            self.say(f"removing these would delete them, so they stay: {', '.join(staying)}.")

    def _refuse_deletions(self, draft: Draft) -> None:
        """`protect` is lifted for this run, and what was last applied decides whether a module forgets."""
        with draft.tried(), self.session(load(self.config.file), unprotect=True) as session:
            planned = self._preview(session)
        if planned.status == "failed":
            raise BridgeError(planned.message)
        if lost := [e for e in planned.changes if e.action in DESTRUCTIVE and e.module != HANDOFF]:
            raise Refused(
                f"Going back would destroy {', '.join(f'{each.module}: {each.address}' for each in lost)}. "
                "Give each adopted addon `adopted.onDelete: forget`, and run `stacks up` first."
            )

    def _examine(self, session: Session, name: str, accept_changes: bool) -> dict[Ref, str]:
        """Refuse a move that would change the release. Gives the uid of each of its objects."""
        published = self._published(session)
        api, release = published.gate.enter(published.where).cluster, _release(published, name)
        if (installed := helm.installed(api, release)) is None:
            raise Refused(f"Helm has no release {name} in the namespace {release.namespace}.")
        if (status := installed["info"]["status"]) != "deployed":
            raise Refused(f"The release {name} is {status}. Finish that, or roll it back.")
        app = self._as_argo_would_have_it(session, name)
        objects = comparison.installed_objects(app, installed["manifest"])
        compared = comparison.Comparison(api, app, objects)
        if (changes := list(compared.changes())) and not accept_changes:
            more = [f"and {len(changes) - _CHANGES_SHOWN} more"] * (len(changes) > _CHANGES_SHOWN)
            listed = "".join(f"\n  {each}" for each in (*changes[:_CHANGES_SHOWN], *more))
            raise Refused(
                f"{name} has not moved, since Argo CD would change what runs:{listed}\n"
                "Correct its version or values in stacks.yaml, or pass --accept-changes."
            )
        # The plan that follows has no earlier render of ours to compare with, and says so.
        for line in changes or ["Argo CD would apply just what Helm installed, and what runs"]:
            self.say(f"{name}: {line}.")
        if compared.hooks:
            self.say(f"{name}: Argo CD runs these hooks at each sync: {', '.join(map(str, compared.hooks))}.")
        refs = (comparison.ref_of(*each) for each in objects.items())
        return {ref: uid for ref in refs if (uid := _uid(api, ref))}

    def _as_argo_would_have_it(self, session: Session, name: str) -> App:
        with self._switched(name, on=True).tried():
            config = load(self.config.file)
        cluster, sandbox, applied = config.clusters[self.name], session.sandbox, self._applied(session)
        served = SandboxRepositories(sandbox.git_url, sandbox.chart_repo_url) if cluster.sandbox else None
        handoff = forecast(config, cluster, session.lock, applied, sandbox=served)
        capabilities = manifests.capabilities(session, cluster, applied)
        renderer = manifests.renderer(session, cluster, AppFiles(session, cluster).now, capabilities)
        return Apps(handoff.values, renderer).by_name[name]

    def _apply(self, draft: Draft, unless_approved: str, **options: bool) -> None:
        if reason := why_held(self.cluster):
            raise Refused(f"Nothing can be applied to {self.name}: {reason}")
        before, self.config = self.config, save_if_valid(draft, self.config)
        with self.session(self.config, **options) as session:
            outcome = self.up(session, self.cluster)
        if outcome.status == "pending":
            draft.revert()
            self.config = before
            raise Stopped(f"{unless_approved}, since the plan is not approved.", outcome)
        if outcome.status in ("failed", "skipped") or session.stopping:
            raise Stopped("it stopped halfway. Run the same command to go on, or --undo to go back.", outcome)

    @property
    def _entries(self) -> dict[str, Any]:
        """The settings of each adopted release that stacks.yaml still has."""
        found = {name: getattr(self.cluster, at).get(key) for name, (at, key) in self.record.releases.items()}
        return {name: each for name, each in found.items() if each and each.enabled}

    def _named(self, wanted: Sequence[str]) -> set[str]:
        """By the name of the release or of its entry. With none, all."""
        names = {key: name for name in self._entries for key in (name, self.record.releases[name][1])}
        if unknown := next((each for each in wanted if each not in names), None):
            raise BridgeError(
                f'{self.name} has no adopted release "{unknown}".{did_you_mean(unknown, names)}'
            )
        return {names[each] for each in wanted or names}

    def _not_yet_argos(self, wanted: Sequence[str]) -> list[str]:
        asked, owners = self._named(wanted), self.owners()
        if missing := sorted(asked - owners.keys()):
            raise BridgeError(
                f"{', '.join(missing)} has not been applied. Run `stacks up {self.name}` first."
            )
        return [name for name, owner in owners.items() if name in asked and owner != "argocd"]

    def _owner(self, api: Api, release: HelmRelease) -> Owner:
        is_helms = bool(helm.records(api, release.namespace, release.name))
        signs = {self._entries[release.name].app, release.by_engine, not is_helms}
        return "halfway" if len(signs) > 1 else "helm" if is_helms else "argocd"

    def _switched(self, name: str, *, on: bool) -> Draft:
        draft = record.draft_of(self.config, self.name)
        draft.set(("clusters", self.name, *self.record.releases[name], "app"), on)
        return draft

    def _preview(self, session: Session) -> Outcome:
        return preview(session, [session.config.clusters[self.name]]).clusters[self.name]

    def _applied(self, session: Session) -> Checkpoint:
        return Checkpoint() if session.is_gone(self.cluster) else session.stack(self.cluster).checkpoint()

    def _published(self, session: Session) -> Published:
        return apps.published(session, self.cluster, self._applied(session), may_write=True)


def _release(published: Published, name: str) -> HelmRelease:
    return next(each for each in published.where.releases if each.name == name)


def _uid(api: Api, ref: Ref) -> str | None:
    live = api.get(ref)
    return live["metadata"]["uid"] if live else None
