"""The objects in what Helm or Kustomize prints. A document is parsed only when needed, as CRDs are large."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from bridge.changes import SENSITIVE
from bridge.documents import GoLoader
from bridge.values import transform
from gitops.spec import Manifest
from stacks.manifests.errors import Broken

_SEPARATOR = re.compile(r"\n---(?:[ \t].*)?(?=\n|\Z)")
_SCHEMAS = re.compile(r"\n  versions:(?:\n(?:  [ -].*)?(?=\n))*")
_SYNC_HOOKS = {
    *("pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install"),
    *("PreSync", "Sync", "PostSync"),
}
_SECRET_DATA = ("data", "stringData")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
"""An annotation with a copy of the whole object."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_text = all(not pattern.match(text) for _, pattern in GoLoader.yaml_implicit_resolvers[None])
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, "|" if "\n" in text else None if is_text else '"'
        )


_Dumper.add_representer(str, _Dumper.represent_text)


class Identity(NamedTuple):
    kind: str
    namespace: str | None
    name: str
    group: str

    def __str__(self) -> str:
        return "/".join(filter(None, self[:3]))


def documents_in(text: str) -> list[str]:
    return [each.strip("\n") + "\n" for each in _SEPARATOR.split(f"\n{text}") if each.strip()]


def parse(documents: Iterable[str]) -> Iterator[Manifest]:
    """What a sync applies: the items of a list, and no test or hook for another occasion."""
    for document in documents:
        try:
            found = yaml.load(document, GoLoader)
        except (yaml.YAMLError, ValueError, TypeError):
            # Not the parser's message, which may quote a Secret.
            raise Broken(f"{_origin(document)} is not valid YAML.") from None
        is_list = isinstance(found, dict) and str(found.get("kind")).endswith("List") and "items" in found
        for each in (found["items"] or ()) if is_list else [found] * bool(found):
            if not isinstance(each, dict) or not isinstance(each.get("kind"), str):
                raise Broken(f"{_origin(document)} has something with no kind.")
            if not hooks_of(each) or hooks_of(each) & _SYNC_HOOKS:
                yield each


@lru_cache(maxsize=256)
def scopes_in(document: str) -> dict[str, str]:
    """By the kind that a CRD defines, `Namespaced` or `Cluster`. Its long schemas are left unread."""
    found = parse([_SCHEMAS.sub("", document)]) if "CustomResourceDefinition" in document else ()
    return {dig(each, "spec", "names", "kind"): dig(each, "spec", "scope") for each in found}


def to_text(manifest: Mapping[str, Any]) -> str:
    return yaml.dump(manifest, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def _origin(document: str) -> str:
    return found[1] if (found := re.match(r"# Source: (.*)", document)) else "a document"


def hooks_of(manifest: Manifest) -> set[str]:
    given = annotations_of(manifest)
    names = given.get("argocd.argoproj.io/hook") or given.get("helm.sh/hook") or ""
    return {each.strip() for each in str(names).split(",") if each}


def annotations_of(manifest: Manifest) -> Mapping[str, Any]:
    found = dig(manifest, "metadata", "annotations")
    return found if isinstance(found, dict) else {}


def is_secret(manifest: Manifest) -> bool:
    return manifest["kind"] == "Secret" and "/" not in str(manifest.get("apiVersion"))


def decoded(manifest: Manifest) -> Manifest:
    """A Secret with its data as text, so that what is generated in it can be told from the rest."""
    if not (is_secret(manifest) and isinstance(manifest.get("data"), dict)):
        return manifest
    data = dict(manifest["data"])
    for key, encoded in data.items():
        with suppress(ValueError, TypeError):
            data[key] = base64.b64decode(encoded).decode("latin-1")
    return {**manifest, "data": data}


def encoded(manifest: Manifest) -> Manifest:
    """The reverse of `decoded`."""
    if not (is_secret(manifest) and isinstance(manifest.get("data"), dict)):
        return manifest
    data = {
        key: base64.b64encode(str(e or "").encode("latin-1")).decode() for key, e in manifest["data"].items()
    }
    return {**manifest, "data": data}


def without_secrets(manifest: Manifest) -> Manifest:
    if not is_secret(manifest):
        return manifest
    if LAST_APPLIED in (annotations := annotations_of(manifest)):
        metadata = {**manifest["metadata"], "annotations": {**annotations, LAST_APPLIED: SENSITIVE}}
        manifest = manifest | {"metadata": metadata}
    return manifest | {key: hidden(manifest[key]) for key in _SECRET_DATA if manifest.get(key)}


def is_secret_data(manifest: Manifest, path: str) -> bool:
    return is_secret(manifest) and re.split(r"[.\[]", path)[0] in _SECRET_DATA


def hidden(value: Any) -> Any:
    return transform(value, lambda _: SENSITIVE)


def dig(value: Any, *keys: str) -> Any:
    """The value at these keys, or None if the document has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def maps(value: Any) -> list[Mapping[str, Any]]:
    """The maps in what should be a list of them."""
    return [each for each in value if isinstance(each, Mapping)] if isinstance(value, list) else []
