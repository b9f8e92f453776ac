"""Find what may read the handoff under some paths: Argo CD's and Flux's objects, and charts.

Kustomize builds each overlay there, so an object counts as it is patched, and not as its base has it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from bridge.errors import BridgeError
from bridge.kube.api import Manifest
from bridge.values import leaves
from stacks.contract.documents import Located, read_documents, read_text, shown, walk
from stacks.manifests import kustomize, objects
from stacks.manifests.downloads import Downloads
from stacks.manifests.errors import NotRendered
from stacks.manifests.plan import RENDERERS

KINDS = {
    "argoproj.io": ("Application", "ApplicationSet"),
    "helm.toolkit.fluxcd.io": ("HelmRelease",),
    "kustomize.toolkit.fluxcd.io": ("Kustomization",),
}
_CONTEXT = {"v1": ("ConfigMap", "Secret"), "source.toolkit.fluxcd.io": ("GitRepository",)}


class UnreadableConsumer(BridgeError):
    """A file that should hold consumers is missing, or is not YAML."""


@dataclass
class Found:
    documents: list[Located] = field(default_factory=list)
    charts: list[Path] = field(default_factory=list)
    context: list[Manifest] = field(default_factory=list)
    """The other objects that Flux's may refer to."""
    unbuilt: dict[str, str] = field(default_factory=dict)
    """By file, why an overlay could not be built."""


def may_consume(manifest: Manifest) -> bool:
    return manifest.get("kind") in KINDS.get(str(manifest.get("apiVersion")).partition("/")[0], ())


def among(documents: Iterable[str]) -> list[Manifest]:
    """The objects of those kinds, without parsing the rest."""
    likely = (each for each in documents if any(f"{group}/v" in each for group in KINDS))
    return list(filter(may_consume, objects.parse(likely)))


def require(paths: Iterable[Path], project_dir: Path) -> None:
    for path in paths:
        if not path.exists():
            raise UnreadableConsumer(f"{shown(path, project_dir)}: no such file or folder of consumers.")


def find(paths: Sequence[Path], project_dir: Path, downloads: Downloads) -> Found:
    require(paths, project_dir)
    places = list(dict.fromkeys(each for root in paths for each in walk(root.resolve())))
    found = Found(charts=[each for each in places if each.is_dir()])
    overlays = {each: set(_included(each, set())) for each in places if _is_overlay(each)}
    outermost = [each for each in overlays if not any(each in others for others in overlays.values())]

    def build(overlay: Path) -> list[Manifest]:
        try:
            text = kustomize.build(overlay.parent, {}, downloads.new_folder(), downloads.limits)
            return among(objects.documents_in(text))
        except NotRendered as error:
            found.unbuilt[shown(overlay, project_dir)] = str(error)
            return []

    built = {
        each: made for each, made in zip(outermost, RENDERERS.map(build, outermost), strict=True) if made
    }
    included = {file for each in built for file in overlays[each]}
    raw = {each: list(_read(each, project_dir)) for each in {*places, *included} if each.is_file()}
    found.context = [
        dict(one.content) for each in raw.values() for one in each if not may_consume(dict(one.content))
    ]
    found.documents = [
        one
        for each in places
        if each not in included
        for one in raw.get(each, ())
        if may_consume(dict(one.content))
    ]
    for overlay, manifests in built.items():
        bases = [one for each in sorted(overlays[overlay]) for one in raw.get(each, ())]
        own = Located(overlay, shown(overlay, project_dir), {}, {})
        found.documents += [replace(origin_of(each, bases) or own, content=each) for each in manifests]
    return found


def origin_of(manifest: Manifest, documents: Iterable[Located]) -> Located | None:
    """The document that it was most likely built from: the longest with its kind and name."""
    title = f"{manifest['kind']} {objects.dig(manifest, 'metadata', 'name')}"
    return max((each for each in documents if each.title == title), key=lambda e: len(e.lines), default=None)


def _is_overlay(file: Path) -> bool:
    settings = _settings(file) if file.name in kustomize.FILE_NAMES else {}
    # Flux's own kind may be in a file of this name, and a component is built only as part of another.
    return bool(settings) and settings.get("kind") != "Component" and not may_consume(settings)


def _settings(file: Path) -> Manifest:
    with suppress(OSError, yaml.YAMLError):
        if isinstance(settings := yaml.load(read_text(file), yaml.CBaseLoader), dict):
            return settings
    return {}


def _included(overlay: Path, seen: set[Path]) -> Iterator[Path]:
    """The files that an overlay names, and those that its bases do."""
    seen.add(overlay)
    for _, name in leaves(_settings(overlay)):
        with suppress(OSError, ValueError):  # Most texts in it are no paths.
            place = (overlay.parent / name).resolve()
            if place.suffix in (".yaml", ".yml", ".json") and place.is_file():
                yield place
            for base in (place / each for each in kustomize.FILE_NAMES):
                if base not in seen and base.is_file():
                    yield from (base, *_included(base, seen))


def _read(path: Path, project_dir: Path) -> Iterator[Located]:
    text, kinds = read_text(path), KINDS | _CONTEXT
    may_have_consumers = any(f"{group}/v" in text for group in KINDS)
    if not (may_have_consumers or any(kind in text for each in _CONTEXT.values() for kind in each)):
        return
    try:
        for each in read_documents(path, project_dir):
            if each.content.get("kind") in kinds.get(
                str(each.content.get("apiVersion")).partition("/")[0], ()
            ):
                yield each
    except (yaml.YAMLError, ValueError, TypeError) as error:
        if may_have_consumers:
            raise UnreadableConsumer(f"{shown(path, project_dir)}: {' '.join(str(error).split())}") from None
