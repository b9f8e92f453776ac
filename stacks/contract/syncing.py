"""Wait until a cluster's apps have synced this commit and these values, and get failed syncs going again.

`up --wait` and the waves of a rollout wait here. Every other `up` only restarts what has failed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from bridge.errors import BridgeError
from bridge.kube import argocd, pauses
from bridge.kube.api import Manifest, Ref
from bridge.kube.errors import Blocked
from bridge.kube.syncs import Sync
from bridge.kube.target import ARGO, HelmRelease, Writing
from bridge.kube.waiting import Deadline
from stacks.contract.live import Published, flux_failure, root_errors
from stacks.manifests.objects import dig, maps

Unpushed = Callable[[str, str, str], str | None]
"""Given a repository, a path in it and the commit that was synced: what that lacks of the checkout."""

_PASSES_BY_ITSELF = (
    "no matches for kind",
    "could not find the requested resource",
    "failed calling webhook",
    "connection refused",
    "i/o timeout",
    "context deadline exceeded",
    "unable to resolve parseableType",
    "the object has been modified",
)
"""Failures that another app, or a moment, may end: a CRD or a webhook is not there yet."""
_RESTART_SECONDS = 20


class SyncFailed(BridgeError):
    """Waiting longer would not help."""


def wait_for_apps(
    published: Published,
    *,
    timeout: float,
    healthy: bool = False,
    progress: Callable[[str], None] = lambda text: None,
    stopping: Callable[[], bool] = lambda: False,
    unpushed: Unpushed = lambda *_: None,
) -> None:
    """Raises SyncFailed as soon as an app cannot sync, and Blocked if the time runs out."""
    if published.where.connection and published.deployed:
        watch = _Watch(published, published.gate.enter(published.where), progress, healthy, unpushed)
        what = "the apps to be synced and healthy" if healthy else "the apps to sync"
        Deadline(timeout, progress, stopping).wait(what, lambda: list(watch.blockers()))


def restart_failed_syncs(published: Published, progress: Callable[[str], None]) -> None:
    """It does not wait to see how they end."""
    where = published.where
    ours = published.clusters.engine.find(ARGO, "Application", where.namespace, "=".join(where.label))
    running = (each for each in ours if not pauses.pause_of(each))
    stuck = {each["metadata"]["name"] for each in running if Sync(each).failure or Sync(each).is_in_the_way}
    if releases := [each for each in published.deployed if each.application in stuck]:
        watch = _Watch(published, published.gate.enter(where), progress)
        with suppress(Blocked):
            Deadline(_RESTART_SECONDS, lambda _: None).wait("", lambda: list(watch.not_restarted(releases)))


@dataclass
class _Watch:
    published: Published
    writing: Writing
    progress: Callable[[str], None]
    healthy: bool = False
    unpushed: Unpushed = lambda *_: None
    _refreshed: set[str] = field(default_factory=set)
    _restarted: set[str] = field(default_factory=set)

    def blockers(self) -> Iterator[str]:
        published = self.published
        lags = [self._root_lag(), *map(self._lag, published.deployed)]
        yield from filter(None, lags)
        if any(lags):
            yield from root_errors(published)
            # A sync may be waiting for us to keep a volume claim that it would prune.
            published.keep_data()
        if any(lags) and published.where.route == "configMap":
            # After a generator has failed once, as it does while its pod starts, Argo CD waits 3 minutes.
            argocd.refresh(self.writing.engine, published.root._replace(kind="ApplicationSet"))

    def not_restarted(self, releases: list[HelmRelease]) -> Iterator[str]:
        self._root_lag()
        for release in releases:
            live = self.published.deployer(release)
            if live and (self.published.has_other_values(release, live) or self._steer(live)):
                yield release.name

    def _root_lag(self) -> str | None:
        """An edit to the chart-of-charts must have reached the Applications before they count."""
        published = self.published
        live = published.clusters.engine.get(published.root) if published.where.has_root else None
        if live is None:
            return None
        behind = (e for e in maps(dig(live, "status", "resources")) if not e.get("requiresPruning"))
        is_behind = Sync(live).is_running or any(each.get("status") != "Synced" for each in behind)
        if not (reason := self._steer(live)):
            self._raise_if_failed(live)
            reason = "is syncing" if is_behind else self._lacks(live)
        return reason and f"{argocd.describe(live)} {reason}"

    def _lag(self, release: HelmRelease) -> str | None:
        published = self.published
        live = published.deployer(release)
        if live and release.owner == "flux" and (failure := flux_failure(live)) and not _may_pass(failure):
            raise SyncFailed(f"HelmRelease {release.application} failed: {failure}")
        if live and release.owner == "argocd" and not published.has_other_values(release, live):
            if reason := self._steer(live) or self._lacks(live):
                return f"{argocd.describe(live)} {reason}"
            if pauses.pause_of(live) and dig(live, "status", "sync", "status") != "Synced":
                app, cluster = published.key_of(release), published.values["cluster"]["name"]
                raise SyncFailed(f"{app} is paused, and will not sync until `stacks resume {app} {cluster}`.")
            self._raise_if_failed(live)
        return published.lag(release, live, healthy=self.healthy)

    def _steer(self, live: Manifest) -> str | None:
        """Take the next step that brings an Application to its newest revision, if any, and name it."""
        name, sync, api = live["metadata"]["name"], Sync(live), self.writing.engine
        if name not in self._refreshed:
            argocd.refresh(api, Ref.of(live))
            self._refreshed.add(name)
            return "is being compared"
        if not sync.is_compared:
            return "is being compared"
        if pauses.pause_of(live):
            return None
        is_due = bool(sync.failure) and sync.is_current and name not in self._restarted
        if sync.is_in_the_way or (is_due and sync.is_running):
            sync.terminate(api)
        elif is_due:
            sync.start(api)
            self._restarted.add(name)
            self.progress(f"syncing {name} again, since its last sync failed")
        elif dig(live, "status", "operationState", "phase") != "Terminating":
            return None
        return "is being synced again"

    def _raise_if_failed(self, live: Manifest) -> None:
        sync, conditions = Sync(live), maps(dig(live, "status", "conditions"))
        reasons = [str(each["message"]) for each in conditions if each["type"] == "ComparisonError"]
        reasons += [sync.failure] if sync.failure and sync.is_current else []
        # Our own guard refuses a prune until `keep_data` has run.
        if reason := next(
            (e for e in reasons if not _may_pass(e) and "gitops-bridge-keep-data" not in e), None
        ):
            raise SyncFailed(f"Application {live['metadata']['name']} failed to sync: {reason}")

    def _lacks(self, live: Manifest) -> str | None:
        source, revision = live["spec"]["source"], Sync(live).revision
        return (
            self.unpushed(source["repoURL"], source["path"], revision)
            if source.get("path") and revision
            else None
        )


def _may_pass(failure: str) -> bool:
    return any(each in failure for each in _PASSES_BY_ITSELF)
