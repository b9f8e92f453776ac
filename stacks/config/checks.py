"""Rules that span several keys or clusters. None needs credentials or state."""

from collections.abc import Iterator, Mapping

from bridge.errors import Problem, did_you_mean
from bridge.values import Keys
from components.catalog.app_needs import module_of
from gitops import path_problem
from gitops.model import DOCUMENT_SECTIONS
from stacks.config import graph
from stacks.config.app_checks import app_problems
from stacks.config.gitops_checks import gitops_problems
from stacks.config.model import ClusterConfig
from stacks.config.platform_checks import platform_problems
from stacks.config.platforms import ACCOUNT_SECTIONS, PLATFORM_SECTIONS
from stacks.config.references import Reference

Clusters = Mapping[str, ClusterConfig]

REFERENCE_ROOTS = (*DOCUMENT_SECTIONS, "modules", "clusters", "env", "secretEnv")
ALWAYS_BUILT_IN = ("handoff", "drain", "bootstrap", "hub", "spoke", "account")


def fleet_problems(clusters: Clusters, declared: set[str]) -> Iterator[Problem]:
    """`declared` also names the clusters that could not be read."""
    holders: dict[str, str] = {}
    for name, cluster in clusters.items():
        if (holder := holders.setdefault(cluster.id, name)) != name:
            yield Problem(("clusters", name, "id"), f'the cluster {holder} has the id "{cluster.id}" too.')
        for problem in _cluster_problems(cluster, clusters, declared):
            yield Problem(("clusters", name, *problem.path), problem.message)
    if cycle := graph.cycle_in({name: graph.upstream_of(cluster) for name, cluster in clusters.items()}):
        yield Problem(("clusters", cycle[0]), f"these clusters need each other: {' -> '.join(cycle)}.")
    yield from platform_problems(clusters)
    yield from gitops_problems(clusters, declared)


def _cluster_problems(cluster: ClusterConfig, clusters: Clusters, declared: set[str]) -> Iterator[Problem]:
    if sum(getattr(cluster, section) is not None for section in PLATFORM_SECTIONS) > 1:
        yield Problem((), f"a cluster has at most one of {', '.join(PLATFORM_SECTIONS)}.")
    for index, other in enumerate(cluster.depends_on):
        if other not in declared:
            yield Problem(("dependsOn", index), _no_such("cluster", other, declared))
    for other in graph.upstream_of(cluster) & clusters.keys():
        if clusters[other].sandbox and not cluster.sandbox:
            yield Problem((), f"a real cluster cannot depend on the sandbox cluster {other}.")
    for keys, reference in graph.references_in_use(cluster):
        if message := _unresolvable(reference, keys, cluster, clusters, declared):
            yield Problem(keys, f"{reference}: {message}")
    yield from _module_problems(cluster)
    yield from app_problems(cluster)


def _module_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    modules, parts = cluster.enabled_modules, graph.parts_of(cluster)
    built_in = {*ALWAYS_BUILT_IN, *(name for name, addon in cluster.addons.items() if addon.enabled)}
    built_in |= cluster.platform.reserved_names
    built_in |= {module_of(cluster.apps[name].release(name)) for name in cluster.apps_with_identity}
    for name, module in modules.items():
        if name in built_in:
            yield Problem(("modules", name), "a built-in part of the cluster has this name. Choose another.")
        if module.moved_from in modules:
            yield Problem(("modules", name, "movedFrom"), f'the module "{module.moved_from}" is still there.')
        for index, needed in enumerate(module.depends_on):
            if needed not in parts and f"modules.{needed}" not in parts:
                yield Problem(
                    ("modules", name, "dependsOn", index), _no_such("enabled module", needed, set(modules))
                )
        for index, source in enumerate(module.vars_from):
            if source.is_in_the_cluster and not cluster.has_api:
                yield Problem(
                    ("modules", name, "varsFrom", index), "there is no Kubernetes cluster to read it from."
                )
    if cycle := graph.cycle_in(parts):
        keys = next((tuple(e.split(".")) for e in cycle if e.startswith(("modules.", "apps."))), ())
        is_alone = len(set(cycle)) == 1 and keys[:1] == ("apps",)
        advice = " A statement names the app's own by a word, such as `queue`." * is_alone
        yield Problem(keys, f"these need each other: {' -> '.join(cycle)}.{advice}")


def _unresolvable(
    reference: Reference, at: Keys, cluster: ClusterConfig, clusters: Clusters, declared: set[str]
) -> str | None:
    root, *rest = map(str, reference.keys)
    if root not in REFERENCE_ROOTS:
        suggestion = did_you_mean(root, REFERENCE_ROOTS)
        return f"a reference starts with one of {', '.join(REFERENCE_ROOTS)}.{suggestion}"
    if root == "secretEnv":
        if at[0] == "handoff":
            return "the handoff holds no secrets. Use `secrets` to write one to the cluster."
        return None if len(rest) == 1 else "write secretEnv.NAME."
    if root == "modules":
        if len(rest) < 2:
            return "write modules.NAME.OUTPUT."
        modules = set(cluster.enabled_modules)
        return None if rest[0] in modules else _no_such("enabled module", rest[0], modules)
    if root != "clusters":
        return _not_in_handoff([root, *rest], cluster)
    if len(rest) < 2:
        return "write clusters.NAME and then a path in its handoff."
    if rest[0] not in declared:
        return _no_such("cluster", rest[0], declared)
    return _not_in_handoff(rest[1:], clusters[rest[0]]) if rest[0] in clusters else None


def _not_in_handoff(keys: list[str], cluster: ClusterConfig) -> str | None:
    if keys[0] in ACCOUNT_SECTIONS and getattr(cluster, keys[0]) is None:
        return f"the cluster {cluster.name} has no {keys[0]} section."
    addons = dict.fromkeys(name for name, addon in cluster.addons.items() if addon.enabled)
    # A catalog entry may hand over keys of its own, which are checked when they are read.
    path = keys[:2] if keys[0] == "addons" else keys
    return path_problem(
        ".".join(path), addons=addons, custom=cluster.handoff, apps=cluster.apps_with_identity
    )


def _no_such(kind: str, name: str, names: set[str]) -> str:
    return f'no {kind} named "{name}".{did_you_mean(name, names)}'
