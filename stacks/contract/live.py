"""Compare a cluster's live Applications or HelmReleases with its published handoff.

`stacks status` uses this, and so does `syncing`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import yaml

from bridge.documents import GoLoader
from bridge.kube import argocd, durable, ownership, pauses
from bridge.kube.api import Manifest, Ref
from bridge.kube.gate import Gate
from bridge.kube.revision import revisions_in
from bridge.kube.syncs import Sync
from bridge.kube.target import ARGO, FLUX, HelmRelease, Looking
from bridge.plugin.call import Call
from bridge.plugin.handler import Properties, Stored
from components.gitops.location import HandoffLocation
from components.platform import ServiceAccount
from gitops.model import Document, document_in
from stacks.manifests.objects import annotations_of, dig, hooks_of, maps


@dataclass(frozen=True)
class Published:
    """A cluster's published handoff, rebuilt from its stack's outputs, with access to its live objects."""

    where: HandoffLocation
    values: Document
    gate: Gate
    in_namespaces: Sequence[Ref] = ()
    """What was published in the cluster itself, such as each app's ConfigMap."""

    @classmethod
    def of(cls, stack_outputs: Mapping[str, Any], call: Call, publication_outputs: Properties) -> Self:
        where = HandoffLocation.parse(stack_outputs["gitops"])
        gate = Gate(call, Stored({}, publication_outputs), where)
        last = revisions_in(publication_outputs)[:1]
        refs = [each.ref for revision in last for each in revision.entries if each.side == "cluster"]
        return cls(where, yaml.safe_load(stack_outputs["values"]), gate, refs)

    @cached_property
    def document(self) -> Document:
        return document_in(self.values)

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

    def key_of(self, release: HelmRelease) -> str:
        """What stacks.yaml calls an app. For an addon's release, its own name."""
        return str(self.values["apps"][release.name].get("name", release.name))

    def paused(self) -> dict[str, dict[str, str | None]]:
        """By app, since when and why."""
        ours = {each.application: each for each in self.deployed}
        live = self._labelled(ARGO, "Application") if self.where.connection and ours else ()
        found = {each["metadata"]["name"]: pauses.pause_of(each) for each in live}
        return {self.key_of(ours[name]): each for name, each in found.items() if each and name in ours}

    def _labelled(self, api_version: str, kind: str) -> list[Manifest]:
        return self.clusters.engine.find(api_version, kind, self.where.namespace, "=".join(self.where.label))

    def service_accounts(self) -> list[ServiceAccount]:
        """The live ones of the cluster's releases, whoever installed those. Not those of hooks."""
        releases = self.where.releases if self.where.connection else ()
        owners = {name for each in releases for name in (each.name, each.application)}
        of_apps = {(e["namespace"], e["serviceAccount"]) for e in self.document.get("apps", {}).values()}
        found = []
        for namespace in dict.fromkeys(each.namespace for each in releases):
            for live in self.clusters.cluster.find("v1", "ServiceAccount", namespace):
                annotations, labels = annotations_of(live), live["metadata"].get("labels") or {}
                marks = (
                    annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")[0],
                    annotations.get("meta.helm.sh/release-name"),
                    labels.get("app.kubernetes.io/instance"),
                )
                is_ours = owners.intersection(marks) or (namespace, live["metadata"]["name"]) in of_apps
                if is_ours and not hooks_of(live):
                    found.append(ServiceAccount(namespace, live["metadata"]["name"], annotations))
        return found

    def keep_data(self) -> None:
        """Annotate the apps' volume claims, namespaces and CRDs against pruning, as new ones appear."""
        if not self.gate.is_anothers(self.where, unmarked_is_ours=True):
            ownership.mark_data(self.gate.enter(self.where), self.where.releases)

    def remarks(self) -> Iterator[str]:
        """Warnings about what is paused, and what runs or is kept although the configuration lacks it."""
        where = self.where
        expected = {where.root, *(each["application"] for each in self.values["apps"].values())}
        ours = {each.application: each for each in self.deployed}
        for kind in ((ARGO, "Application"), (FLUX, "HelmRelease")):
            for live in self._labelled(*kind):
                name = live["metadata"]["name"]
                if name not in expected:
                    yield (
                        f"the {live['kind']} {name} is this cluster's, but the configuration no longer has "
                        "it, and it still deploys. Add it again, or delete it."
                    )
                elif (pause := pauses.pause_of(live)) and name in ours:
                    yield _paused(self.key_of(ours[name]), self.values["cluster"]["name"], pause)
                elif any(e["type"] == "ComparisonError" for e in maps(dig(live, "status", "conditions"))):
                    yield f"Argo CD cannot render {name}, and leaves it as it is. `stacks status` says why."
                elif kept := durable.left_behind(live):
                    yield f"{name} no longer has {', '.join(map(str, kept))}. Delete what you do not need."

    def lag(self, release: HelmRelease, live: Manifest | None, *, healthy: bool) -> str | None:
        """Why the release's Application or HelmRelease has not caught up with the handoff, if it has not."""
        ref = self.where.deployer(release)
        if live is None:
            return f"{ref.kind} {ref.name} does not exist"
        reason = _flux_lag(live) if release.owner == "flux" else self._argo_lag(release, live, healthy)
        return reason and f"{argocd.describe(live)} {reason}"

    def has_other_values(self, release: HelmRelease, application: Manifest) -> bool:
        app, source = self.values["apps"][release.name], application["spec"]["source"]
        if "type" in app:
            has_ours = app["type"] in source and same(
                app.get("kustomize", source[app["type"]]), source[app["type"]]
            )
        else:
            has_ours = same(application_values(application), app["values"])
        return not has_ours or source["targetRevision"] != app["version"]

    def _argo_lag(self, release: HelmRelease, live: Manifest, healthy: bool) -> str | None:
        sync, status = Sync(live), live.get("status")
        if self.has_other_values(release, live):
            return "has other values than the handoff"
        # An app whose last hook has failed is both synced and healthy.
        if sync.failure and sync.is_current:
            return f"failed to sync: {sync.failure}"
        if sync.is_running or not sync.is_compared:
            return "is syncing"
        if (state := dig(status, "sync", "status")) != "Synced":
            return f"is {state}: {dig(status, 'operationState', 'message') or 'it has not been synced'}"
        if healthy and (health := dig(status, "health", "status")) != "Healthy":
            return f"is {health}"
        return None


def _paused(app: str, cluster: str, pause: Mapping[str, str | None]) -> str:
    since = f" since {pause['since']}" if pause["since"] else ""
    reason = f" ({pause['reason']})" if pause["reason"] else ""
    return f"{app} is paused{since}{reason}. Argo CD leaves it alone until `stacks resume {app} {cluster}`."


def _readiness(release: Manifest) -> Mapping[str, Any]:
    """Empty until Flux has seen this generation. A change of values makes a new one."""
    conditions = (each for each in maps(dig(release, "status", "conditions")) if each["type"] == "Ready")
    return next(
        (e for e in conditions if e.get("observedGeneration") == release["metadata"]["generation"]), {}
    )


def _flux_lag(live: Manifest) -> str | None:
    if not (ready := _readiness(live)):
        return "has not been reconciled"
    return None if ready["status"] == "True" else f"is not ready: {ready.get('message')}"


def flux_failure(live: Manifest) -> str | None:
    ready = _readiness(live)
    return str(ready.get("message")) if ready.get("reason") in ("InstallFailed", "UpgradeFailed") else None


def application_values(application: Manifest) -> Any:
    """A chart's values, or what is laid over a Kustomization."""
    source = dig(application, "spec", "source")
    return dig(source, "kustomize") or parsed(dig(source, "helm", "values"))


def parsed(text: str | None) -> Any:
    """None for a document that is missing, or that a hand edit has broken."""
    try:
        return yaml.load(text or "", GoLoader)  # Helm wrote it.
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


def root_errors(published: Published) -> Iterator[str]:
    """The root Application counts as healthy even when it cannot render, so its conditions are what tell."""
    for kind in ("ApplicationSet", "Application") if published.where.has_root else ():
        live = published.clusters.engine.get(published.root._replace(kind=kind))
        if live is None:
            yield f"{kind} {published.where.root} does not exist"
        elif argocd.complaints(live):
            yield argocd.describe(live)
