"""Every release of a cluster, whether an addon's or the team's, with its one owner."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, cast

import pulumi

from bridge.errors import Refused
from components.catalog.app_needs import AppAccount
from components.catalog.charts import IDENTITY_ANNOTATION, values_at
from components.catalog.templates import overlay
from components.differences import for_argo_cd
from components.gitops import kustomize
from components.gitops.settings import AppSettings, GitOpsSettings
from components.parts import Addon, AppIdentity, Chart, Command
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
    addons: Iterable[Addon],
    apps: Mapping[str, AppSettings],
    identities: Mapping[str, AppIdentity],
    gitops: GitOpsSettings,
) -> list[Declared]:
    """In the order of their waves."""
    declared = [each for addon in addons for each in _of_addon(addon, gitops)]
    declared += [_of_app(name, app, identities.get(name), gitops) for name, app in apps.items()]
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


def _of_app(name: str, app: AppSettings, identity: AppIdentity | None, gitops: GitOpsSettings) -> Declared:
    if app.cloud and identity is None:
        raise Refused(f"the app {name} needs an identity: give `identities`, such as an EksApps.")
    identity, is_chart = identity or AppIdentity(name, {}), app.source_type == "helm"
    account = {"name": app.account_name(name), "annotations": dict(identity.annotations)}
    wiring = _wiring(app.account, account, identity) if app.account and is_chart else []
    release = Release(
        name=app.release(name),
        renamed_to=name if app.moved_from else None,
        namespace=app.namespace_of(name),
        owner="gitops" if app.app else "none",
        wave=app.wave,
        project=app.project,
        repo=app.repo or gitops.repo,
        chart=app.chart,
        path=app.path and posixpath.normpath(app.path),
        type=app.source_type,
        version=app.version or gitops.revision,
        values=reduce(overlay, [*wiring, app.values]),
        kustomize=kustomize.for_argo_cd(app.kustomize) or {},
        account=account if app.account and not is_chart else None,
        slice=app.handoff,
        ignore_differences=for_argo_cd(app.ignore_differences),
        keep_data=gitops.keep_data if app.keep_data is None else app.keep_data,
    )
    return Declared(release, identity.resources)


def _wiring(places: AppAccount, account: Mapping[str, Any], identity: AppIdentity) -> list[Any]:
    """The Helm values that give a chart's pods their service account and its identity."""
    rolling = {} if identity.revision is None else {IDENTITY_ANNOTATION: identity.revision}
    parts = (
        (places.path, account if identity.annotations else {"name": account["name"]}),
        (places.pod_annotations, rolling),
        (places.pod_labels, dict(identity.pod_labels)),
    )
    return [values_at(path, value) for path, value in parts if path and value]
