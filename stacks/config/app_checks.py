"""Mistakes in a cluster's `apps` that span several of them, or depend on the kind of cluster."""

from collections.abc import Iterator

from bridge.errors import Problem
from components.catalog.selection import enabled_addons
from components.gitops.settings import AppSettings
from gitops import path_problem
from stacks.config.model import ClusterConfig
from stacks.config.platforms import ACCOUNT_SECTIONS


def app_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    apps = {name: app for name, app in cluster.apps.items() if app.enabled}
    holders: dict[str, str] = {}
    addons = {each.release: each.name for each in enabled_addons(cluster.addons, cluster.catalog, None)}
    for name, app in apps.items():
        if addon := addons.get(app.release(name)):
            yield Problem(
                ("apps", name), f'the addon {addon} has the release name "{app.release(name)}" too.'
            )
        yield from _setting_problems(cluster, name, app)
        if app.moved_from in apps:
            yield Problem(("apps", name, "movedFrom"), f'the app "{app.moved_from}" is still there.')
        elif app.moved_from and (other := holders.setdefault(app.moved_from, name)) != name:
            yield Problem(("apps", name, "movedFrom"), f"{other} is moved from {app.moved_from} too.")
        if app.cloud and isinstance(account := app.account_name(name), str):
            place = f"{app.namespace_of(name)}/{account}"
            if (other := holders.setdefault(place, name)) != name:
                message = f"a service account has one identity, and {place} has that of {other}."
                yield Problem(("apps", name, "serviceAccount"), message)


def _setting_problems(cluster: ClusterConfig, name: str, app: AppSettings) -> Iterator[Problem]:
    for section in (each for each in ACCOUNT_SECTIONS if getattr(app, each)):
        if cluster.platform.account.section != section or not cluster.has_api:
            yield Problem(("apps", name, section), f"this needs a Kubernetes cluster under `{section}`.")
    given = app.service_account and app.service_account.name
    if given and isinstance(used := app.account_name(name), str) and used != given:
        yield Problem(
            ("apps", name, "serviceAccount"), f'its `values` name another, "{used}". Keep one of them.'
        )
    addons = dict.fromkeys(key for key, addon in cluster.addons.items() if addon.enabled)
    for index, wanted in enumerate(app.handoff):
        # Deeper keys may be a catalog entry's or an output's own, and are checked when they are read.
        path = ".".join(wanted.split(".")[:2])
        if problem := path_problem(
            path, addons=addons, custom=cluster.handoff, apps=cluster.apps_with_identity
        ):
            yield Problem(("apps", name, "handoff", index), problem)
