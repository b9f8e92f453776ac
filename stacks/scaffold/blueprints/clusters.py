"""Put the calls together into clusters, and take out whatever `validate` would refuse."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from components.catalog import builtin
from stacks.adopt.helm_values import as_text_in_yaml
from stacks.config import ConfigError, load
from stacks.config.editing import as_yaml
from stacks.config.errors import Mistake
from stacks.scaffold.blueprints import reading
from stacks.scaffold.blueprints.addons import Call

_REGION = "us-west-2"
_REPO = "https://git.example.com/platform.git"


@dataclass
class Converted:
    clusters: dict[str, Any] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    """A line for each setting that is not carried over."""
    differences: list[str] = field(default_factory=list)
    """What else differs from the module, or has to be filled in."""
    not_needed: list[str] = field(default_factory=list)


def convert(file: Path, engine: str = "argocd") -> Converted:
    source, found = reading.read(file), Converted()
    region = source.region if re.fullmatch(r"[a-z-]+-\d", str(source.region)) else None
    entries: dict[str, dict[str, Any]] = {}
    for label, arguments in source.calls.items():
        stated = str(arguments.pop("cluster_name", next(iter(entries), "")))
        if stated not in entries:
            entries[stated] = _new_cluster(found, stated, region or _REGION, engine)
        _add(found, entries[stated], Call(arguments), f"{label}: " * (len(source.calls) > 1))
    found.differences += [f"aws.region: the file does not tell it. Correct {_REGION}"] * (region is None)
    found.differences.append("gitops.repo: set it to where you push this folder")
    found.clusters = as_text_in_yaml(found.clusters)
    while mistake := _first_mistake(found.clusters):
        _take_out(found, mistake)
    for entry in found.clusters.values():
        entry["addons"] = {name: each or True for name, each in entry["addons"].items()}
        if not entry["apps"]:
            del entry["apps"]
    return found


def _new_cluster(found: Converted, stated: str, region: str, engine: str) -> dict[str, Any]:
    is_known = re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", stated, re.ASCII)
    name = stated if is_known else f"your-cluster-{len(found.clusters) + 1}".removesuffix("-1")
    if not is_known:
        found.differences.append(f"cluster_name: the file does not tell it. Correct aws.eks.existing: {name}")
    entry: dict[str, Any] = {
        "aws": {"region": region, "eks": {"existing": name}},
        "gitops": {"engine": engine, "repo": _REPO},
        "addons": {},
        "apps": {},
    }
    key = re.sub(r"[^a-z0-9]+", "-", name.lower())[:36].strip("-")
    found.clusters[f"{key}-{len(found.clusters) + 1}" if key in found.clusters else key] = entry
    return entry


def _add(found: Converted, entry: dict[str, Any], call: Call, prefix: str) -> None:
    apps = dict(call.apps)
    for name, addon in call.addons.items():
        if entry["addons"].setdefault(name, addon) is not addon:
            apps |= _second_release(name, addon, call)
    for name, app in apps.items():
        if entry["apps"].setdefault(name, app) is not app:
            call.left_out.append(f"the release {name}: another call has one of that name")
    if call.tags and entry["aws"].setdefault("tags", call.tags) != call.tags:
        call.left_out.append("tags: another call's are under aws.tags")
    if (argocd := call.addons.get("argocd")) is not None and entry["gitops"]["engine"] == "argocd":
        entry["gitops"] |= {"install": False, "namespace": argocd.get("namespace", "argocd")}
    found.left_out += [prefix + each for each in call.left_out]
    found.differences += [prefix + each for each in call.differences]
    found.not_needed += [each for each in call.not_needed if each not in found.not_needed]


def _second_release(name: str, addon: dict[str, Any], call: Call) -> dict[str, Any]:
    """A cluster has each addon once, so this one becomes an app."""
    definition = builtin()[name]
    app = {key: getattr(definition, key) for key in ("repo", "chart", "version", "namespace")}
    app |= {key: addon.pop(key) for key in (*app, "values", "app") if key in addon}
    release = addon.pop("release", definition.chart)
    call.differences.append(
        f"{name}: another call has it too, so this one is the app {release}, with no role"
    )
    call.left_out += [f"{name}.{key}: an app has no such setting" for key in addon]
    return {release: app}


def _first_mistake(clusters: dict[str, Any]) -> Mistake | None:
    with TemporaryDirectory() as folder:
        file = Path(folder, "stacks.yaml")
        file.write_text(as_yaml({"version": 1, "project": "converted", "clusters": clusters}), "utf-8")
        try:
            load(file)
        except ConfigError as error:
            return error.mistakes[0]
    return None


def _take_out(found: Converted, mistake: Mistake) -> None:
    """The setting at fault, or else its addon or app."""
    _, cluster, section, name, key = [*map(str, mistake.keys), *[""] * 5][:5]
    entries = found.clusters.get(cluster, {}).get(section, {})
    if name not in entries or (section in ("aws", "gitops") and name not in ("tags", "namespace")):
        raise ConfigError([mistake])
    entry, reason = entries[name], mistake.message.removesuffix(".")
    if section not in ("addons", "apps"):
        found.left_out.append(f"{section}.{name} = {as_yaml(entries.pop(name), flow=True)}: {reason}")
    elif key in entry:
        shown = "" if key == "values" else f" = {as_yaml(entry[key], flow=True)}"
        found.left_out.append(f"{name}.{key}{shown}: {reason}")
        del entry[key]
    elif entry.get("enabled", True):
        entry["enabled"] = False
        found.left_out.append(f"{name}: written, but switched off: {reason}")
    else:
        del entries[name]
        found.left_out.append(f"{name}: {reason}")
