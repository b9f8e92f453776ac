"""Render the handoff ConfigMap, and the smaller ones that apps ask for in their own namespaces."""

from collections.abc import Iterator

from gitops import limits
from gitops.errors import HandoffError
from gitops.flat import identifier
from gitops.paths import lookup
from gitops.spec import HandoffSpec, Manifest, Release
from gitops.text import as_text, to_json, to_yaml

DOCUMENT_KEY = "handoff_json"
VALUES_KEY = "values_yaml"


def handoff(handoff: HandoffSpec) -> Manifest:
    documents = {DOCUMENT_KEY: to_json(handoff.document), VALUES_KEY: to_yaml(handoff.values)}
    labels = {}
    if handoff.engine == "flux":
        # Flux turns single values such as an account id into numbers; a whole document keeps its types.
        documents |= {release_key(each): to_yaml(dict(each.values)) for each in handoff.delivered}
        labels["reconcile.fluxcd.io/watch"] = "Enabled"
    for key in documents.keys() & handoff.flat.keys():
        raise HandoffError(f"{'.'.join(handoff.flat[key].keys)} would be the flat key {key}, which is taken")
    data = {**{key: each.text for key, each in handoff.flat.items()}, **documents}
    return handoff.manifest("v1", "ConfigMap", handoff.config_map_name, {"labels": labels}, data=data)


def release_key(release: Release) -> str:
    return f"{identifier(limits.own_name(release.name))}_{VALUES_KEY}"


def slices(handoff: HandoffSpec) -> Iterator[Manifest]:
    for release in handoff.releases:
        data = {key: text for path in release.slice for key, text in _under(handoff, release, path)}
        values = {} if release.type == "helm" else release.values
        if release.slice or values:
            data |= {key: as_text(value) for key, value in values.items() if value is not None}
            name = slice_name(release.name)
            yield handoff.manifest("v1", "ConfigMap", name, {"namespace": release.namespace}, data=data)


def slice_name(release: str) -> str:
    return limits.own_name(release, "handoff")


def _under(handoff: HandoffSpec, release: Release, path: str) -> Iterator[tuple[str, str]]:
    keys = tuple(path.split("."))
    try:
        lookup(handoff.document, keys)
    except KeyError as error:
        raise HandoffError(f"apps.{release.key}.handoff asks for {path}, but {error.args[0]}") from None
    return ((key, each.text) for key, each in handoff.flat.items() if each.keys[: len(keys)] == keys)
