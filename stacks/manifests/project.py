"""What a cluster's settings say about its apps' sources: the repository, the files in it, and the logins."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from bridge.errors import Problem
from components.gitops.settings import AppSettings
from gitops import CHARTS, HandoffError, limits
from stacks.config import ClusterConfig
from stacks.config.references import Template
from stacks.manifests.downloads import Login
from stacks.manifests.files import Checkout, Snapshot, with_local_dependencies
from stacks.manifests.folders import HOLDS, type_of
from stacks.manifests.kustomize import is_kustomization
from stacks.manifests.repositories import NO_REPO, GitOpsRepo
from stacks.web import is_loopback

SERVED_PATH = "gitops"
"""Where the sandbox's repository has the project's `gitops.path`."""


def is_served(cluster: ClusterConfig) -> bool:
    """Whether the sandbox's repository stands in for `gitops.repo`."""
    return cluster.sandbox and not is_loopback(cluster.gitops.repo)


def repo_of(cluster: ClusterConfig, sandbox_url: str = "") -> GitOpsRepo:
    if is_served(cluster):
        return GitOpsRepo(sandbox_url, "main", SERVED_PATH)
    return GitOpsRepo(cluster.gitops.repo or NO_REPO, cluster.gitops.revision, cluster.gitops.path)


def app_paths(checkout: Checkout, cluster: ClusterConfig) -> Iterator[str]:
    """Those of its apps' folders that follow the checkout, with the folders that these depend on."""
    for app in cluster.apps.values():
        if app.path and (root := _root_of(checkout, cluster, app)):
            yield from with_local_dependencies(root, app.path)


def typed_apps(checkout: Checkout, cluster: ClusterConfig) -> dict[str, AppSettings]:
    """The enabled apps, with the `type` that a folder in the checkout has, where none is written."""

    def typed(app: AppSettings) -> AppSettings:
        folder = None if app.type or app.kustomize else _folder_of(checkout, cluster, app)
        return app.model_copy(update={"type": found}) if folder and (found := type_of(folder)) else app

    return {name: typed(app) for name, app in cluster.apps.items() if app.enabled}


def folder_problems(checkout: Checkout, cluster: ClusterConfig) -> Iterator[Problem]:
    """Settings that do not fit what an app's folder holds. Paths start at the cluster."""
    for name, app in typed_apps(checkout, cluster).items():
        folder, here = _folder_of(checkout, cluster, app), ("apps", name)
        found = folder and type_of(folder)
        is_both = folder and app.source_type == "kustomize" and is_kustomization(folder)
        if found and app.source_type not in (found, "helm") and not is_both:
            key = "type" if app.type else "kustomize"
            yield Problem((*here, key), f"{app.path} holds {HOLDS[found]}, so this does not fit.")
        elif app.source_type != "helm" and cluster.gitops.engine == "flux":
            yield Problem(here, "with Flux an app must be a chart.")
        for key in app.values if app.source_type != "helm" else ():
            try:
                limits.data_key(key)
            except HandoffError as error:
                yield Problem((*here, "values", key), f"these values become a ConfigMap, so {error}.")


def _folder_of(checkout: Checkout, cluster: ClusterConfig, app: AppSettings) -> Path | None:
    root = _root_of(checkout, cluster, app)
    return root and root / posixpath.normpath(str(app.path).lstrip("/"))


def _root_of(checkout: Checkout, cluster: ClusterConfig, app: AppSettings) -> Path | None:
    own = repo_of(cluster)
    is_ours = own.is_at(app.repo or own.url) and app.version in (None, own.revision)
    follows = is_ours or (cluster.sandbox and not is_loopback(app.repo))
    return checkout.root_with(app.path) if app.enabled and app.path and follows else None


def files_of(checkout: Checkout, cluster: ClusterConfig) -> Snapshot:
    """All in the checkout that the cluster's apps are rendered from."""
    own = repo_of(cluster)
    if not (cluster.apps or cluster.addons) or checkout.is_pinned(own.revision):
        return Snapshot()
    names = ["chart-of-charts", *(f"charts/{each.name}" for each in CHARTS.iterdir() if cluster.addons)]
    if _adds_values_files(checkout, cluster) and posixpath.normpath(own.path or ".") != ".":
        names = ["."]
    places = {
        f"{own.path or '.'}/{each}": checkout.locate(f"{cluster.gitops.path or '.'}/{each}") for each in names
    }
    places |= {each: checkout.locate(each) for each in app_paths(checkout, cluster)}
    # `up` writes these, and the plan shows them as values.
    written = posixpath.normpath(f"{own.path or '.'}/values") + "/"
    return Snapshot({name: each for name, each in _read(checkout, places) if not name.startswith(written)})


def _adds_values_files(checkout: Checkout, cluster: ClusterConfig) -> bool:
    """If the team's chart-of-charts may, its apps can read anything in the folder around it."""
    chart = checkout.locate(f"{cluster.gitops.path or '.'}/chart-of-charts")
    return any(b"valueFiles" in each for each in checkout.read(chart).values()) if chart else False


def _read(checkout: Checkout, places: dict[str, Path | None]) -> Iterator[tuple[str, bytes]]:
    for path, place in places.items():
        for name, content in checkout.read(place).items() if place else ():
            yield posixpath.normpath(f"{path}/{name}"), content


def logins_of(cluster: ClusterConfig) -> dict[str, Login]:
    """Those of `gitops.repositories` that come from the environment."""

    def text(given: object) -> str | None:
        if isinstance(given, Template):
            keys = given.lone_keys
            return os.environ.get(str(keys[1])) if keys[:1] == ("secretEnv",) else None
        return given if isinstance(given, str) else None

    return {
        each.url: Login(text(each.username) or "", password)
        for each in cluster.gitops.repositories.values()
        if (password := text(each.password))
    }
