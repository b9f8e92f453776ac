"""Write versions into stacks.yaml and the files that it includes, for some clusters and no others."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

from bridge.errors import BridgeError
from bridge.files import write_atomically
from stacks.config import Config, ConfigError, document, load
from stacks.config.document import Node
from stacks.config.editing import Draft
from stacks.config.errors import Place
from stacks.config.lockfile import LockFile
from stacks.fleet.versions.inventory import components_of


class Edit(NamedTuple):
    cluster: str
    component: str
    keys: tuple[str, ...]
    version: str


def write(config: Config, edits: Sequence[Edit]) -> tuple[Config, dict[Edit, Path | str]]:
    """The configuration after that, and each edit's file or why it must be made by hand.

    If the result is not valid, or differs in any other version, no file is changed.
    """
    drafts, read = cache(Draft), cache(lambda file: document.read(file, []))
    done: dict[Edit, Path | str] = {}
    for (place, keys, version), alike in _by_origin(config, edits).items():
        is_whole = place and _heirs(config, place, keys) == {each.cluster for each in alike}
        layer = _shared_layer(read(place.file), place, keys) if place and is_whole else None
        for each in alike:
            file = (
                place.file
                if place and layer
                else config.merged.nearest(("clusters", each.cluster)).place.file
            )
            try:
                drafts(file).set((*(layer or ("clusters", each.cluster)), *keys), version)
                done[each] = file
            except ConfigError as error:
                done[each] = str(error)
    made = [each for each, where in done.items() if isinstance(where, Path)]
    originals = {file: file.read_bytes() for file in set(done.values()) if isinstance(file, Path)}
    try:
        for file in originals:
            drafts(file).save()
        return _reloaded(config, made) if made else config, done
    except BridgeError as error:
        for file in (each for each in originals if each.read_bytes() != originals[each]):
            write_atomically(file.resolve(), originals[file], mode=file.stat().st_mode & 0o777)
        raise BridgeError(f"Nothing was moved, because of what that would come to:\n{error}") from None


def _by_origin(
    config: Config, edits: Iterable[Edit]
) -> dict[tuple[Place | None, tuple[str, ...], str], list[Edit]]:
    groups = defaultdict(list)
    for each in edits:
        node = _at(config.merged, ("clusters", each.cluster, *each.keys))
        groups[node.place if node else None, each.keys, each.version].append(each)
    return groups


def _heirs(config: Config, place: Place, keys: Sequence[str]) -> set[str]:
    nodes = {name: _at(config.merged, ("clusters", name, *keys)) for name in config.clusters}
    return {name for name, node in nodes.items() if node and node.place == place}


def _shared_layer(root: Node, place: Place, keys: Sequence[str]) -> tuple[str, ...] | None:
    """`defaults` or the profile, if one has the value at that place."""
    profiles = root.child("profiles")
    layers = [("defaults",), *(("profiles", name) for name in (profiles.value or () if profiles else ()))]
    return next(
        (each for each in layers if (node := _at(root, (*each, *keys))) and node.place == place), None
    )


def _reloaded(before: Config, edits: Iterable[Edit]) -> Config:
    after = load(before.file)
    wanted = _versions(before) | {(each.cluster, each.component): each.version for each in edits}
    if astray := sorted({cluster for (cluster, _), _ in wanted.items() ^ _versions(after).items()}):
        raise BridgeError(f"{', '.join(astray)} would not get the right versions. Edit them by hand.")
    return after


def _versions(config: Config) -> dict[tuple[str, str], str | None]:
    return {
        (cluster.name, name): each.version
        for cluster in config.clusters.values()
        for name, each in components_of(cluster, LockFile()).items()
    }


def _at(root: Node, keys: Sequence[str]) -> Node | None:
    start: Node | None = root
    return reduce(lambda node, key: node and node.child(key), keys, start)
