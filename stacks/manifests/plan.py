"""Compare a cluster's apps as last applied with what they are to be, and render those that differ."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from bridge.changes import Change, compare
from bridge.kube.target import HelmRelease
from stacks.manifests import diff
from stacks.manifests.application import sources_of
from stacks.manifests.apps import ROOT, Apps
from stacks.manifests.changes import GIT, ManifestChanges, ObjectChange
from stacks.manifests.diff import App
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.files import Snapshot
from stacks.manifests.unknowns import unknown_values

# One more than the cores, since some wait for a download. All the clusters of a run share them.
RENDERERS = ThreadPoolExecutor((os.cpu_count() or 1) + 1)


@dataclass(frozen=True)
class Side:
    apps: Apps
    files: Snapshot
    releases: Mapping[str, HelmRelease]
    """By name, whoever owns them."""

    def files_of(self, app: App | None) -> dict[str, str]:
        return self.files.under(app.renderer.paths_read(app.application)) if app else {}


def between(before: Side | None, after: Side) -> ManifestChanges:
    try:
        new = after.apps.by_name
        old = _earlier_apps(before) if before else {}
    except NotRendered as error:
        unseen = dict.fromkeys(after.apps.values["apps"], f"the {ROOT} does not render.")
        edits = _edits(ROOT, before.files.digests, after.files.digests) if before else []
        broken = (
            {ROOT: [after.apps.renderer.repositories.own.chart_of_charts]}
            if isinstance(error, Broken)
            else {}
        )
        return ManifestChanges(not_rendered={ROOT: str(error), **unseen}, edits=edits, broken=broken)
    names = sorted(old | new)
    sizes = dict(
        zip(names, RENDERERS.map(lambda name: _size(old.get(name), new.get(name)), names), strict=True)
    )
    # The largest first, or it would be left to render alone at the end.
    results = {e: RENDERERS.submit(_of_app, e, before, after) for e in sorted(names, key=lambda e: -sizes[e])}
    found = [*_of_root(before, after), *(results[name].result() for name in names)]
    return ManifestChanges(
        [one for each in found for one in each.objects],
        {app: reason for each in found for app, reason in each.not_rendered.items()},
        [one for each in found for one in each.edits],
        {app: paths for each in found for app, paths in each.broken.items()},
        {app: values for each in found for app, values in each.provisional.items()},
    )


def _size(old: App | None, new: App | None) -> int:
    """Of a chart that is sure to be rendered."""
    with suppress(NotRendered):
        if new and (old is None or _inputs(old) != _inputs(new)):
            folders = (
                new.renderer.locate(each)[1] for each in sources_of(new.application) if each.get("chart")
            )
            return sum(file.stat().st_size for each in folders for file in each.rglob("*"))
    return 0


def _earlier_apps(before: Side) -> dict[str, App]:
    try:
        return before.apps.by_name
    except NotRendered as error:
        raise Unavailable(
            f"there is nothing to compare with, since as it was last applied, {error}"
        ) from None


def _of_app(name: str, before: Side | None, after: Side) -> ManifestChanges:
    old, new = before.apps.by_name.get(name) if before else None, after.apps.by_name.get(name)
    was = before.releases.get(name) if before else None
    release = after.releases.get(name) or was
    # An app that only loses its Application keeps running, and the engine is never uninstalled.
    if new is None and (name in after.releases or was is None or was.is_engine):
        return ManifestChanges()
    if old is None and was and not was.by_engine and before and name not in before.apps.values["apps"]:
        return ManifestChanges(not_rendered={name: "it takes over objects that were not ours to render."})
    edits: list[Change] = []
    provisional = {name: unknown} if old and new and (unknown := unknown_values(new.application)) else {}
    try:
        if before and old and new:
            edits = _edits(name, before.files_of(old), after.files_of(new))
            if not edits and _inputs(old) == _inputs(new):
                return ManifestChanges()
        if new:
            _require_followed(new, after)
        keeps_data = release.keep_data if release else True
        objects = diff.changes(name, old, new, keeps_data=keeps_data, by_helm=after.apps.by_flux)
    except NotRendered as error:
        broken = (
            {name: list(new.renderer.paths_read(new.application))}
            if new and isinstance(error, Broken)
            else {}
        )
        return ManifestChanges(
            not_rendered={name: str(error)}, edits=edits, broken=broken, provisional=provisional
        )
    app = after.apps.values["apps"].get(name, {})
    published = ("ServiceAccount", app.get("namespace"), app.get("serviceAccount"))
    objects = [each for each in objects if not (each.is_loss and each.identity[:3] == published)]
    return ManifestChanges(objects, edits=edits if objects else (), provisional=provisional)


def _inputs(app: App) -> object:
    spec = app.application["spec"]
    return [spec.get(key) for key in ("source", "sources", "destination")], app.renderer.capabilities.version


def _require_followed(app: App, side: Side) -> None:
    for path in app.renderer.paths_read(app.application):
        if app.renderer.repositories.checkout.locate(path) and not side.files.under([path]):
            raise Unavailable(f"it reads {path}, which is in neither its own folder nor gitops.path.")


def _of_root(before: Side | None, after: Side) -> Iterator[ManifestChanges]:
    """What an edit to the chart-of-charts does by itself. What new values do to it, the plan has already."""
    if before is None or after.apps.by_flux or not (before.apps.by_name and after.apps.values["apps"]):
        return
    if edits := _edits(ROOT, before.files_of(before.apps.root), after.files_of(after.apps.root)):
        old = replace(before.apps, values=after.apps.values).root
        found = ManifestChanges(not_rendered={ROOT: "its old files do not take the new values."}, edits=edits)
        with suppress(NotRendered):
            objects = diff.changes(ROOT, old, after.apps.root, keeps_data=True, by_helm=False)
            found = ManifestChanges([*map(_never_pruned, objects)], edits=edits if objects else ())
        yield found


def _never_pruned(change: ObjectChange) -> ObjectChange:
    return replace(change, action="forget") if change.action == "delete" else change


def _edits(app: str, before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    attributes = compare(dict(before), dict(after))
    return [Change(module=GIT, address=f"app.{app}", action="update", attributes=attributes)] * bool(
        attributes
    )
