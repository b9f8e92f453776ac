"""Every Helm release of a cluster, whether an addon's or the team's, with its one owner."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import pulumi

from bridge.errors import Refused
from components.differences import for_argo_cd
from components.gitops.settings import AppSettings, GitOpsSettings
from components.parts import Addon, Chart, Command
from gitops import HandoffError, limits
from gitops.spec import Owner, Release


@dataclass(frozen=True)
class Declared:
    release: Release
    """Its repository and values may still hold Outputs."""
    resources: Sequence[pulumi.Resource] = ()
    """What must outlive its workloads."""
    chart: Chart | None = None
    """What Terraform installs, if it is the owner."""
    leftovers_command: Command = None


def declare(
    addons: Iterable[Addon], apps: Mapping[str, AppSettings], gitops: GitOpsSettings
) -> list[Declared]:
    """In the order of their waves."""
    declared = [each for addon in addons for each in _of_addon(addon, gitops)]
    declared += [Declared(_of_app(name, app, gitops)) for name, app in apps.items() if app.enabled]
    seen: set[str] = set()
    for each in declared:
        try:
            limits.release_name(each.release.name)
        except HandoffError as error:
            raise Refused(f"{error}.") from None
        if each.release.name in seen:
            raise Refused(f'two releases are named "{each.release.name}": rename the app.')
        seen.add(each.release.name)
    return sorted(declared, key=lambda each: (each.release.wave, each.release.name))


def _of_addon(addon: Addon, gitops: GitOpsSettings) -> Iterator[Declared]:
    for chart in addon.charts:
        # Our own charts configure a controller, and so stay on the GitOps side whoever installs that.
        by_terraform = addon.create_release and not chart.packaged
        owner: Owner = "terraform" if by_terraform else "gitops" if addon.app else "none"
        release = Release(
            name=chart.release,
            namespace=chart.namespace,
            owner=owner,
            wave=chart.wave,
            project=chart.project,
            repo=gitops.repo if chart.packaged else cast(str, chart.repo),
            chart=None if chart.packaged else chart.chart,
            path=posixpath.normpath(f"{gitops.path or '.'}/charts/{chart.chart}") if chart.packaged else None,
            version=gitops.revision if chart.packaged else chart.version,
            values=chart.values,
            addon=addon.name,
            ignore_differences=chart.ignore_differences,
            keep_data=gitops.keep_data,
        )
        # The addon's first wave is the controller, which must outlive what it made.
        goes_last = chart is min(addon.charts, key=lambda each: each.wave)
        leftovers = addon.leftovers_command if goes_last else None
        yield Declared(release, addon.resources, chart if by_terraform else None, leftovers)


def _of_app(name: str, app: AppSettings, gitops: GitOpsSettings) -> Release:
    return Release(
        name=name,
        namespace=app.namespace or name,
        owner="gitops" if app.app else "none",
        wave=app.wave,
        project=app.project,
        repo=app.repo or gitops.repo,
        chart=app.chart,
        path=app.path and posixpath.normpath(app.path),
        version=app.version or gitops.revision,
        values=app.values,
        slice=app.handoff,
        ignore_differences=for_argo_cd(app.ignore_differences),
        keep_data=gitops.keep_data if app.keep_data is None else app.keep_data,
    )
