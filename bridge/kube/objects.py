"""Live objects in the form in which we write them, and how the two differ."""

import base64
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

import yaml

from bridge.changes import Attribute, compare
from bridge.kube.api import Api, Manifest, Ref
from bridge.kube.connection import Connection
from bridge.values import UNKNOWN, transform


def read_data(
    connection: Connection,
    kind: Literal["ConfigMap", "Secret"],
    namespace: str,
    name: str,
    *,
    environ: Mapping[str, str],
    project_dir: Path,
) -> dict[str, str] | None:
    """A ConfigMap's or a Secret's data as text, or None if there is no such object."""
    live = Api(connection, environ, project_dir).get(Ref("v1", kind, namespace, name))
    return None if live is None else data_of(live)


def data_of(live: Manifest) -> dict[str, str]:
    data = live.get("data") or {}
    if live["kind"] != "Secret":
        return dict(data)
    return {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}


def for_apply(manifest: Manifest) -> Manifest:
    """Server-side apply does not track `stringData`, so a key dropped from it would stay for ever."""
    if "stringData" not in manifest:
        return manifest
    data = {key: base64.b64encode(text.encode()).decode() for key, text in manifest["stringData"].items()}
    return {**{key: part for key, part in manifest.items() if key != "stringData"}, "data": data}


def as_written(live: Manifest, *written: Manifest) -> Manifest:
    """The parts of a live object that any of these manifests sets, without others' additions."""
    if live["kind"] == "Secret":
        live = {**live, "stringData": data_of(live)}
    ours = dict(_project(live, written))
    # Readers take a ConfigMap's data whole, so an added key is an edit too.
    return {**ours, "data": data_of(live)} if live["kind"] == "ConfigMap" else ours


def _project(live: Any, shapes: Collection[Any]) -> Any:
    if isinstance(live, dict) and (maps := [each for each in shapes if isinstance(each, dict)]):
        children = {key: [each[key] for each in maps if key in each] for key in live}
        return {key: _project(live[key], inner) for key, inner in children.items() if inner}
    if isinstance(live, list) and (lists := [each for each in shapes if isinstance(each, list)]):
        return [
            _project(item, [each[at] for each in lists if at < len(each)]) for at, item in enumerate(live)
        ]
    return live


def surplus(live: Manifest, wanted: Manifest) -> Manifest:
    """A merge patch for the keys that an apply leaves behind, because a hand edit took them over."""

    def extra(have: Mapping[str, Any], want: Mapping[str, Any], *names: str) -> dict[str, None]:
        return {key: None for name in names for key in have.get(name, {}) if key not in want.get(name, {})}

    metadata = {name: extra(live["metadata"], wanted["metadata"], name) for name in ("labels", "annotations")}
    patch = {
        "metadata": {name: keys for name, keys in metadata.items() if keys},
        "data": extra(live, wanted, "data", "stringData"),
    }
    return {name: part for name, part in patch.items() if part}


def withdrawn(manifest: Manifest) -> Manifest:
    """To apply in its place. That takes our fields off the live object, except those that keep it alive."""
    metadata = manifest["metadata"]
    keeping = {
        key: e for key, e in metadata.get("annotations", {}).items() if key.startswith("argocd.argoproj.io/")
    }
    place = {key: metadata[key] for key in ("name", "namespace")}
    return {
        "apiVersion": manifest["apiVersion"],
        "kind": manifest["kind"],
        "metadata": {**place, "annotations": keeping},
    }


def differences(before: Any, after: Any) -> tuple[Attribute, ...]:
    """Text that holds the mark of an unknown counts as unknown."""
    return compare(before, transform(after, lambda leaf: UNKNOWN if _is_marked(leaf) else leaf))


def has_no_unknowns(value: Any) -> bool:
    return UNKNOWN.value not in json.dumps(value)


def _is_marked(leaf: object) -> bool:
    return isinstance(leaf, str) and UNKNOWN.value in leaf


def inside_documents(attribute: Attribute) -> tuple[Attribute, ...]:
    """Where both sides are JSON or YAML documents, the values that differ in them."""
    try:
        before, after = (yaml.load(each, yaml.BaseLoader) for each in (attribute.before, attribute.after))
    except (yaml.YAMLError, AttributeError):
        return (attribute,)
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return (attribute,)
    inner = compare({attribute.path: before}, {attribute.path: after})
    return inner or (attribute,)
