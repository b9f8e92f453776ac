"""Compare a cluster's live Applications or HelmReleases with its published handoff, and wait for a sync.

`stacks status`, `up --wait` and the waves of a rollout use this.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import yaml

from bridge.kube import argocd, durable, ownership
from bridge.kube.api import Manifest, Ref
from bridge.kube.gate import Gate
from bridge.kube.target import ARGO, FLUX, HelmRelease, Looking
from bridge.kube.waiting import Deadline
from bridge.plugin.call import Call
from bridge.plugin.handler import Properties, Stored
from components.gitops.location import HandoffLocation
from components.platform import ServiceAccount
from gitops.model import Document
from stacks.manifests.objects import annotations_of, dig, hooks_of, maps


@dataclass(frozen=True)
class Published:
    """A cluster's published handoff, rebuilt from its stack's outputs, with access to its live objects."""

    where: HandoffLocation
    values: Document
    gate: Gate

    @classmethod
    def of(cls, stack_outputs: Mapping[str, Any], call: Call, publication_outputs: Properties) -> Self:
        where = HandoffLocation.parse(stack_outputs["gitops"])
        gate = Gate(call, Stored({}, publication_outputs), where)
        return cls(where, yaml.safe_load(stack_outputs["values"]), gate)

    @cached_property
    def clusters(self) -> Looking:
        return self.gate.look(self.where)

    @cached_property
    def deployed(self) -> list[HelmRelease]:
        """The releases that an engine deploys for us."""
        return [each for each in self.where.releases if each.by_engine and each.name in self.values["apps"]]

    @property
    def root(self) -> Ref:
        return Ref(ARGO, "Application", self.where.namespace, self.where.root)

    def deployer(self, release: HelmRelease) -> Manifest | None:
        return self.clusters.engine.get(self.where.deployer(release))

    def service_accounts(self) -> list[ServiceAccount]:
        """The live ones of the cluster's releases, whoever installed those. Not those of hooks."""
        releases = self.where.releases if self.where.connection else ()
        owners = {name for each in releases for name in (each.name, each.application)}
        found = []
        for namespace in dict.fromkeys(each.namespace for each in releases):
            for live in self.clusters.cluster.find("v1", "ServiceAccount", namespace):
                annotations, labels = annotations_of(live), live["metadata"].get("labels") or {}
                marks = (
                    annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")[0],
                    annotations.get("meta.helm.sh/release-name"),
                    labels.get("app.kubernetes.io/instance"),
                )
                if owners.intersection(marks) and not hooks_of(live):
                    found.append(ServiceAccount(namespace, live["metadata"]["name"], annotations))
        return found

    def keep_data(self) -> None:
        """Annotate the apps' volume claims, namespaces and CRDs against pruning, as new ones appear."""
        if not self.gate.is_anothers(self.where, unmarked_is_ours=True):
            ownership.mark_data(self.gate.enter(self.where), self.where.releases)

    def remarks(self) -> Iterator[str]:
        """Warnings about what still runs, or is kept, although the configuration no longer has it."""
        where = self.where
        expected = {where.root, *(each["application"] for each in self.values["apps"].values())}
        for kind in ((ARGO, "Application"), (FLUX, "HelmRelease")):
            for live in self.clusters.engine.find(*kind, where.namespace, "=".join(where.label)):
                name = live["metadata"]["name"]
                if name not in expected:
                    yield (
                        f"the {live['kind']} {name} is this cluster's, but the configuration no longer has "
                        "it, and it still deploys. Add it again, or delete it."
                    )
                elif kept := durable.left_behind(live):
                    yield f"{name} no longer has {', '.join(map(str, kept))}. Delete what you do not need."

    def lag(self, release: HelmRelease, live: Manifest | None, *, healthy: bool) -> str | None:
        """Why the release's Application or HelmRelease has not caught up with the handoff, if it has not."""
        ref = self.where.deployer(release)
        if live is None:
            return f"{ref.kind} {ref.name} does not exist"
        reason = _flux_lag(live) if release.owner == "flux" else self._argo_lag(release, live, healthy)
        return reason and f"{argocd.describe(live)} {reason}"

    def _argo_lag(self, release: HelmRelease, live: Manifest, healthy: bool) -> str | None:
        app, source, status = self.values["apps"][release.name], live["spec"]["source"], live.get("status")
        if not same(application_values(live), app["values"]) or source["targetRevision"] != app["version"]:
            return "has other values than the handoff"
        # Its status may still describe the values that it had before.
        if dig(status, "sync", "comparedTo", "source") != source or "operation" in live:
            return "is syncing"
        if (sync := dig(status, "sync", "status")) != "Synced":
            return f"is {sync}: {dig(status, 'operationState', 'message') or 'it has not been synced'}"
        if healthy and (health := dig(status, "health", "status")) != "Healthy":
            return f"is {health}"
        return None


def _flux_lag(live: Manifest) -> str | None:
    ready = next((each for each in maps(dig(live, "status", "conditions")) if each["type"] == "Ready"), {})
    if ready.get("observedGeneration") != live["metadata"]["generation"]:
        return "has not been reconciled"
    return None if ready["status"] == "True" else f"is not ready: {ready.get('message')}"


def application_values(application: Manifest) -> Any:
    return parsed(dig(application, "spec", "source", "helm", "values"))


def parsed(text: str | None) -> Any:
    """None for a document that is missing, or that a hand edit has broken."""
    try:
        return yaml.safe_load(text or "")
    except yaml.YAMLError:
        return None


def same(ours: Any, theirs: Any) -> bool:
    """Equal but for what Helm does on the way: it rounds numbers to doubles, and writes `1e+21` bare."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if ours != theirs and any(type(each) in (int, float) for each in (ours, theirs)):
        try:
            return float(ours) == float(theirs)
        except (TypeError, ValueError):
            return False
    return bool(ours == theirs)


def wait_for_apps(
    published: Published,
    *,
    timeout: float,
    healthy: bool = False,
    progress: Callable[[str], None] = lambda text: None,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    """Until every app has synced the published values, and is healthy if asked. Raises Blocked if late."""
    if not published.where.connection or not published.deployed:
        return
    writing = published.gate.enter(published.where)
    if published.where.route == "git":
        argocd.refresh(writing.engine, published.root)

    def lagging() -> Iterator[str]:
        lags = [published.lag(each, published.deployer(each), healthy=healthy) for each in published.deployed]
        yield from filter(None, lags)
        if any(lags):
            yield from root_errors(published)
            # A sync may be waiting for us to keep a volume claim that it would prune.
            published.keep_data()
        if any(lags) and published.where.route == "configMap":
            # After a generator has failed once, as it does while its pod starts, Argo CD waits 3 minutes.
            argocd.refresh(writing.engine, published.root._replace(kind="ApplicationSet"))

    what = "the apps to be synced and healthy" if healthy else "the apps to sync"
    Deadline(timeout, progress, stopping).wait(what, lambda: list(lagging()))


def root_errors(published: Published) -> Iterator[str]:
    """The root Application counts as healthy even when it cannot render, so its conditions are what tell."""
    for kind in ("ApplicationSet", "Application") if published.where.has_root else ():
        live = published.clusters.engine.get(published.root._replace(kind=kind))
        if live is None:
            yield f"{kind} {published.where.root} does not exist"
        elif argocd.complaints(live):
            yield argocd.describe(live)
