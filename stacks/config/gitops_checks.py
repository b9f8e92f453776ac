"""Mistakes in `gitops`, `apps`, `secrets` and `handoff` that would show only once the cluster exists."""

from collections.abc import Callable, Iterator, Mapping

from bridge.errors import Problem, did_you_mean
from gitops import HandoffError, limits
from stacks.config.graph import references_in
from stacks.config.model import ClusterConfig


def gitops_problems(clusters: Mapping[str, ClusterConfig], declared: set[str]) -> Iterator[Problem]:
    """`declared` also names the clusters that could not be read."""
    for name, cluster in clusters.items():
        if cluster.gitops.hub in declared - clusters.keys():
            continue
        problems = [
            *_engine_problems(cluster),
            *_hub_problems(cluster, clusters),
            *_name_problems(cluster),
            *_secret_problems(cluster),
        ]
        yield from (Problem(("clusters", name, *each.path), each.message) for each in problems)


def _engine_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    gitops = cluster.gitops
    if not cluster.has_api:
        for name in cluster.secrets:
            yield Problem(("secrets", name), "a Secret needs a Kubernetes API, and this cluster has none.")
        return
    if gitops.engine == "argocd" and gitops.root_app and not gitops.repo and not cluster.sandbox:
        yield Problem(
            ("gitops",),
            "set repo, the Git repository that holds the chart-of-charts, or else rootApp: false.",
        )
    self_managed = (addon := cluster.addons.get("argocd")) is not None and addon.enabled
    if self_managed and gitops.engine == "argocd" and gitops.install and not cluster.hub_name:
        yield Problem(
            ("addons", "argocd"),
            "the bootstrap owns Argo CD's release. Once it has run, hand it over with gitops.install: false.",
        )


def _hub_problems(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> Iterator[Problem]:
    name, at = cluster.hub_name, ("gitops", "hub")
    if name is None or (name in clusters and not cluster.has_api):
        return
    if (hub := clusters.get(name)) is None:
        yield Problem(at, f'no cluster named "{name}".{did_you_mean(name, clusters)}')
    elif not hub.has_api or hub.gitops.engine != "argocd" or hub.hub_name:
        yield Problem(at, f"{name} cannot be a hub: it runs no Argo CD of its own.")
    elif hub.sandbox != cluster.sandbox:
        yield Problem(at, "a hub and its spokes are either all in the sandbox or all real.")


def _secret_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    for keys, reference in references_in(cluster):
        addon = cluster.addons[str(keys[1])] if keys[0] == "addons" and "values" in keys[2:3] else None
        published = (
            keys[0] == "apps" or keys[:2] == ("gitops", "annotations") or (addon and not addon.create_release)
        )
        if published and reference.keys[0] == "secretEnv":
            yield Problem(
                keys, f"{reference}: this is published. Write the value to a Secret with `secrets`."
            )


def _name_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    rules: list[tuple[tuple[str, str], Callable[[str], str], str]] = [
        *((("apps", name), limits.release_name, name) for name, app in cluster.apps.items() if app.enabled),
        *(
            (("apps", name), limits.release_name, app.moved_from)
            for name, app in cluster.apps.items()
            if app.enabled and app.moved_from
        ),
        *((("secrets", name), limits.object_name, name) for name in cluster.secrets),
    ]
    for path, rule, text in rules:
        try:
            rule(text)
        except HandoffError as error:
            yield Problem(path, f"{error}.")
    for key in cluster.gitops.custom_types.keys() - cluster.handoff.keys():
        message = f'handoff has no key "{key}".{did_you_mean(key, cluster.handoff)}'
        yield Problem(("gitops", "customTypes", key), message)
