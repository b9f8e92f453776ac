"""Add to a cluster's plan what GitOps will then do to its objects."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from bridge.changes import Change
from bridge.errors import BridgeError
from gitops import CHART_OF_CHARTS
from gitops.model import Document
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import apps
from stacks.fleet.app_files import AppFiles, Version
from stacks.fleet.results import HANDOFF, Outcome
from stacks.fleet.session import Session
from stacks.manifests.changes import ManifestChanges
from stacks.manifests.files import Snapshot

if TYPE_CHECKING:
    from stacks.manifests.application import Renderer
    from stacks.manifests.capabilities import Capabilities

_NO_COPY = "no `up` has kept a copy of its chart to compare with. The next one will."


def with_manifests(files: AppFiles, outcome: Outcome, applied: Checkpoint) -> Outcome:
    """The outcome has the handoff that is to be, and `applied` the one that was."""
    if outcome.status == "failed" or outcome.plan is None:
        return outcome
    found = _changes(files, applied, outcome.outputs)
    if not (found.objects or found.not_rendered or found.provisional):
        return outcome
    # The cluster itself has told of some, and knows better which of them stay.
    listed = {each.address: each.action for each in outcome.plan.changes if each.is_loss}
    objects = [replace(e, action=listed.get(e.address, e.action)) if e.is_loss else e for e in found.objects]
    lost = (each for each in objects if each.is_loss and each.address not in listed)
    outcome.plan.include(
        [*found.edits, *(Change(module=HANDOFF, address=e.address, action=e.action) for e in lost)]
    )
    status = "changed" if outcome.plan else outcome.status
    return replace(outcome, status=status, manifests=replace(found, objects=objects))


def _changes(files: AppFiles, applied: Checkpoint, planned: Mapping[str, Any]) -> ManifestChanges:
    old, new = applied.outputs.get("values"), planned.get("values")
    if not new or not planned.get("gitops"):
        names = [name for name, each in (files.cluster.addons | files.cluster.apps).items() if each.enabled]
        return ManifestChanges(not_rendered=dict.fromkeys(names, "its values are known after apply."))
    is_same = old == new and applied.outputs.get("gitops") == planned["gitops"]
    if is_same and files.applied and not files.are_edited:
        return ManifestChanges()
    before, after = _deployed(applied.outputs) if old else None, _deployed(planned)
    if not (after["apps"] or (before and before["apps"])):
        return ManifestChanges()
    if before and files.applied and not files.are_edited and _render_alike(before, after, files.now):
        return ManifestChanges()
    return _rendered(files, applied, planned)


def _deployed(outputs: Mapping[str, Any]) -> Document:
    """The values, without the apps that are left to the team's own Applications."""
    from components.gitops.location import HandoffLocation

    values, where = yaml.load(outputs["values"], yaml.CSafeLoader), HandoffLocation.parse(outputs["gitops"])
    ours = {each.name for each in where.releases if each.by_engine or not where.connection}
    return {**values, "apps": {name: app for name, app in values["apps"].items() if name in ours}}


def _render_alike(before: Document, after: Document, version: Version) -> bool:
    """A team's own chart-of-charts may read any of the values, and ours reads only these."""
    template = f"{version.repo.chart_of_charts}/templates"
    ours = Snapshot(
        {f"{template}/{e.name}": e.read_bytes() for e in (CHART_OF_CHARTS / "templates").iterdir()}
    )
    is_ours = version.files.under([template]) in ({}, ours.digests)
    return is_ours and before["apps"] == after["apps"] and _kubernetes(before) == _kubernetes(after)


def _kubernetes(values: Document) -> str | None:
    version: str | None = values["cluster"].get("kubernetesVersion")
    return version


def _rendered(files: AppFiles, applied: Checkpoint, planned: Mapping[str, Any]) -> ManifestChanges:
    from components.gitops.location import HandoffLocation
    from stacks.manifests.apps import Apps
    from stacks.manifests.plan import Side, between

    session, cluster = files.session, files.cluster
    live = capabilities(session, cluster, applied)

    def side(outputs: Mapping[str, Any], version: Version) -> Side:
        values, where = _deployed(outputs), HandoffLocation.parse(outputs["gitops"])
        entries = {**values["apps"], **version.last_sound}
        values["apps"] = {name: each for name, each in entries.items() if each}
        values["gitops"]["enabled"] = sorted(values["apps"])
        engine = renderer(session, cluster, version, live.at(_kubernetes(values)))
        releases = {each.name: each for each in where.releases if entries.get(each.name, True)}
        return Side(Apps(values, engine, by_flux=where.engine == "flux"), version.files, releases)

    before = side(applied.outputs, files.applied or files.now) if applied.outputs.get("values") else None
    found = between(before, side(planned, files.now))
    files.note_broken(found.broken, before.apps.values["apps"] if before else {})
    if before is None or files.applied:
        return found
    unseen = (
        name
        for name, each in before.apps.values["apps"].items()
        if files.now.files.under([each.get("path", "/")])
    )
    return replace(found, not_rendered={**dict.fromkeys(unseen, _NO_COPY), **found.not_rendered})


def renderer(
    session: Session, cluster: ClusterConfig, version: Version, capabilities: "Capabilities"
) -> "Renderer":
    from stacks.manifests.application import Renderer
    from stacks.manifests.project import logins_of
    from stacks.manifests.repositories import Repositories

    downloads = session.downloads
    downloads.logins |= logins_of(cluster)
    if cluster.sandbox and session.sandbox.running:
        downloads.passing.add(session.sandbox.chart_repo_url)

    def root_with(path: str) -> Path | None:
        if not version.files.under([path]):
            return None
        return downloads.once(version.files.digest, lambda: version.files.write_to(downloads.new_folder()))

    return Renderer(Repositories(version.repo, session.checkout, downloads, root_with), capabilities)


def capabilities(session: Session, cluster: ClusterConfig, applied: Checkpoint) -> "Capabilities":
    """The cluster's own if it exists and answers, and otherwise those that Kubernetes comes with."""
    from stacks.manifests.capabilities import Capabilities

    with suppress(BridgeError):
        return Capabilities.of(apps.published(session, cluster, applied).clusters.cluster)
    return Capabilities()
