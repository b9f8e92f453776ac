"""What refers to what: the order of a cluster's parts, and of the clusters."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from bridge.values import Keys
from stacks.config.model import ClusterConfig
from stacks.config.platforms import PLATFORM_SECTIONS
from stacks.config.references import Reference, templates_in

Graph = Mapping[str, set[str]]
"""By name, what must come first."""

CLOUD = "cluster"
"""The network and the cluster itself, among a cluster's parts."""


def references_in(settings: object) -> Iterator[tuple[Keys, Reference]]:
    for keys, template in templates_in(settings):
        for reference in template.references:
            yield keys, reference


def references_in_use(cluster: ClusterConfig) -> Iterator[tuple[Keys, Reference]]:
    """Without those in a module, an addon or an app that is switched off."""
    for keys, reference in references_in(cluster):
        if keys[0] not in ("modules", "addons", "apps") or getattr(cluster, str(keys[0]))[keys[1]].enabled:
            yield keys, reference


def upstream_of(cluster: ClusterConfig) -> set[str]:
    named = {
        str(each.keys[1])
        for _, each in references_in(cluster)
        if each.keys[0] == "clusters" and each.keys[1:]
    }
    hubs = {cluster.hub_name or cluster.name, *cluster.platform.upstream} - {cluster.name}
    return named | set(cluster.depends_on) | hubs


def parts_of(cluster: ClusterConfig) -> Graph:
    """The parts are CLOUD, `addons.NAME`, `apps.NAME`, `modules.NAME` and `custom.KEY`."""
    modules = cluster.enabled_modules
    addons = {f"addons.{name}" for name, addon in cluster.addons.items() if addon.enabled}
    apps = {f"apps.{name}" for name in cluster.apps_with_identity}
    graph = {CLOUD: set[str]()} | {part: {CLOUD} for part in addons | apps}
    graph |= {f"custom.{key}": set() for key in cluster.handoff}
    for name, module in modules.items():
        graph[f"modules.{name}"] = {each if "." in each else f"modules.{each}" for each in module.depends_on}
        if any(source.is_in_the_cluster for source in module.vars_from):
            graph[f"modules.{name}"].add(CLOUD)
    for keys, reference in references_in(cluster):
        needed = _parts_at(reference.keys, graph)
        if keys[0] == "providers":
            # A provider that a module's outputs configure is not given to that module.
            continue
        if keys[0] in ("addons", "apps") and keys[2:3] in (("values",), ("kustomize",)):
            continue  # Helm values feed no module.
        for part in _parts_at(("custom", *keys[1:]) if keys[0] == "handoff" else keys, graph):
            graph[part] |= needed
    return graph


def providers_for(module: str, cluster: ClusterConfig, graph: Graph) -> list[str]:
    """The cluster's provider settings that do not wait for this very module."""
    return [
        key
        for key, settings in cluster.providers.items()
        if not any(
            f"modules.{module}" in {part, *ancestors(graph, part)}
            for _, reference in references_in(settings)
            for part in _parts_at(reference.keys, graph)
        )
    ]


def ancestors(graph: Graph, name: str) -> set[str]:
    found: set[str] = set()
    frontier = [name]
    while frontier:
        fresh = graph.get(frontier.pop(), set()) - found
        found |= fresh
        frontier += fresh
    return found


def in_order(graph: Graph) -> list[str]:
    return list(TopologicalSorter({name: sorted(needs) for name, needs in graph.items()}).static_order())


def cycle_in(graph: Graph) -> list[str]:
    """Names that each need the next, back to the first; or none."""
    try:
        in_order(graph)
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _parts_at(keys: Keys, graph: Graph) -> set[str]:
    if keys[0] in (CLOUD, *PLATFORM_SECTIONS):
        return {CLOUD}
    if len(keys) == 1:
        return {part for part in graph if part.startswith(f"{keys[0]}.")}
    return {f"{keys[0]}.{keys[1]}"} & graph.keys()
