"""Where each value comes from and where it goes: module, handoff key, app. It needs no state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from bridge.values import Keys, dotted, leaves
from components.catalog.app_needs import module_of
from components.catalog.definition import AddonDefinition
from components.catalog.selection import enabled_addons
from components.catalog.templates import PLACEHOLDER
from gitops import paths
from gitops.model import DOCUMENT_SECTIONS, IDENTITY_ANNOTATIONS
from gitops.spec import HandoffSpec, Release
from gitops.unknown import is_unknown
from stacks.config import ClusterConfig, Config, graph
from stacks.config.lockfile import LockFile
from stacks.forecast.handoff import forecast

_OF_THE_NETWORK = re.compile(r"vpcId|vnetId|\w+SubnetIds?")
_IDENTITY_KEYS = {annotation: key for key, annotation in IDENTITY_ANNOTATIONS.items()}


@dataclass(frozen=True, order=True)
class End:
    """A module and its output, another cluster and its key, an app and a path in its values, or a Secret."""

    kind: Literal["module", "cluster", "app", "secret"]
    name: str
    part: str = ""


@dataclass(frozen=True)
class Wire:
    key: str | None
    """In the handoff. With None, the value goes straight to its readers."""
    sources: list[End]
    """With none, stacks.yaml gives it."""
    readers: list[End]


@dataclass(frozen=True)
class Wiring:
    modules: dict[str, list[End]]
    """Each with what it takes values from, or waits for."""
    wires: list[Wire]
    apps: list[str]


def wiring(config: Config, cluster: ClusterConfig) -> Wiring:
    handoff = forecast(config, cluster, LockFile.read(config.dir))
    facts = dict(
        paths.leaves(
            {each: handoff.document[each] for each in DOCUMENT_SECTIONS if handoff.document.get(each)}
        )
    )
    readings = [*_readings(cluster, handoff)]
    wires = [
        Wire(
            dotted(key),
            _sources(cluster, key, value),
            sorted({reader for read, reader in readings if _overlap(read, key)}),
        )
        for key, value in facts.items()
    ]
    for read in dict.fromkeys(read for read, _ in readings if read[0] in ("modules", "clusters")):
        readers = sorted({reader for other, reader in readings if other == read})
        wires.append(Wire(None, _origins(cluster, read), readers))
    return Wiring(_modules(cluster, wires), wires, [each.name for each in handoff.releases])


def _overlap(one: Keys, other: Keys) -> bool:
    return one[: len(other)] == other[: len(one)]


def _sources(cluster: ClusterConfig, key: Keys, value: Any) -> list[End]:
    from_module = any(is_unknown(leaf) for _, leaf in leaves(value))
    return _origins(cluster, key) if from_module or key[0] == "custom" else []


def _origins(cluster: ClusterConfig, keys: Keys) -> list[End]:
    """What makes the value that a reference or a handoff key names."""
    if keys[0] in ("modules", "clusters"):
        return [End("module" if keys[0] == "modules" else "cluster", str(keys[1]), dotted(keys[2:]))]
    if keys[0] == "custom":
        used = (each for at, each in graph.references_in(cluster.handoff) if _overlap(at, keys[1:]))
        return sorted({end for each in used for end in _origins(cluster, each.keys)})
    if keys[0] == "addons":
        return [End("module", str(each)) for each in keys[1:2] if cluster.platform.account.section]
    if keys[0] == "apps":
        names = [str(each) for each in keys[1:2]] or cluster.apps_with_identity
        return [End("module", module_of(cluster.apps[each].release(each))) for each in names]
    clouds = cluster.platform.modules if keys[0] != "secretEnv" else []
    of_network = _OF_THE_NETWORK.fullmatch(str(keys[-1]))
    return [End("module", each) for each in (clouds[:1] if of_network else clouds[-1:])]


def _modules(cluster: ClusterConfig, wires: list[Wire]) -> dict[str, list[End]]:
    clouds = [End("module", each) for each in cluster.platform.modules]
    modules = {each.name: clouds[:at] for at, each in enumerate(clouds)}
    for end in (end for wire in wires for end in wire.sources if end.kind == "module"):
        modules.setdefault(end.name, clouds[-1:])
    for name, module in cluster.enabled_modules.items():
        needs = {end for _, each in graph.references_in(module) for end in _origins(cluster, each.keys)}
        modules[name] = sorted(needs | {End("module", each.rpartition(".")[2]) for each in module.depends_on})
    return modules


def _readings(cluster: ClusterConfig, handoff: HandoffSpec) -> Iterator[tuple[Keys, End]]:
    """Each path that something in the cluster reads, and what reads it."""
    definitions = {
        each.name: each.definition for each in enabled_addons(cluster.addons, cluster.catalog, None)
    }
    for release in handoff.releases:
        held = [at for at, _ in leaves(release.values)]
        for at, read in _values(cluster, release, definitions.get(release.addon or "")):
            if any(_overlap(at, each) for each in held):
                yield read, End("app", release.name, dotted(at))
        for path in release.slice:
            yield tuple(path.split(".")), End("app", release.name, f"ConfigMap {release.name}-handoff")
    for name, secret in cluster.secrets.items():
        for at, reference in graph.references_in(secret.data):
            yield reference.keys, End("secret", f"{secret.namespace}/{name}", dotted(at))


def _values(
    cluster: ClusterConfig, release: Release, definition: AddonDefinition | None
) -> Iterator[tuple[Keys, Keys]]:
    """Places in a release's values, each with the path that it is made from."""
    addon = str(release.addon)
    written = cluster.addons[addon].values if definition else cluster.apps[release.key].values
    companion = (
        next(
            (
                each
                for each in definition.companions
                if release.name == each.chart or (each.each and release.name.startswith(f"{each.chart}-"))
            ),
            None,
        )
        if definition
        else None
    )
    if not companion:
        yield from ((at, reference.keys) for at, reference in graph.references_in(written))
    owner = ("addons", addon) if definition else ("apps", release.key)
    for at, _ in leaves(release.values):
        if at[-1:] and at[-1] in _IDENTITY_KEYS:
            yield at, (*owner, _IDENTITY_KEYS[str(at[-1])])
    if not definition:
        return
    on_cloud = definition.values_on(cluster.platform.cloud)
    templates = [companion.values] if companion else [definition.values, on_cloud]
    overridden = [at for at, _ in leaves(written) if not companion]
    for at, text in (each for template in templates for each in leaves(template)):
        if not any(_overlap(at, each) for each in overridden):
            for section, key, _ in PLACEHOLDER.findall(str(text)):
                yield at, ("addons", addon, key) if section == "addon" else (section, key)
