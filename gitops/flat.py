"""The handoff as flat keys, under the names that gitops-bridge's ApplicationSets read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gitops import limits
from gitops.errors import HandoffError
from gitops.model import DOCUMENT_SECTIONS, Document
from gitops.paths import Keys, leaves
from gitops.text import as_text

_CLUSTER_KEYS = {"environment": "environment", "kubernetesVersion": "kubernetes_version"}
_ADDON_KEYS = {"roleArn": "iam_role_arn"}


@dataclass(frozen=True)
class AddonNames:
    """Where gitops-bridge's names for an addon are not simply its own in snake_case."""

    prefix: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FlatKey:
    keys: Keys
    """Where the value is in the document."""
    text: str


def flatten(document: Document, names: Mapping[str, AddonNames]) -> dict[str, FlatKey]:
    """Every key is an identifier. Maps nest with `_`, and a list is JSON."""
    flat: dict[str, FlatKey] = {}
    for keys, value in leaves({key: document[key] for key in DOCUMENT_SECTIONS if key in document}):
        if value is None or value == {}:
            continue
        key = limits.shorten(_flat_name(keys, names)).replace("-", "_")
        if key in flat:
            raise HandoffError(
                f"{'.'.join(flat[key].keys)} and {'.'.join(keys)} are both the flat key {key}: rename one"
            )
        flat[key] = FlatKey(keys, as_text(value))
    return flat


def addon_prefix(addon: str, names: Mapping[str, AddonNames]) -> str:
    return names.get(addon, AddonNames()).prefix or snake_case(addon)


def snake_case(text: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    return re.sub(r"[^A-Za-z0-9]+", "_", words).strip("_").lower()


def identifier(text: str) -> str:
    return re.sub(r"^(?=[0-9])", "x", snake_case(text))


def _flat_name(keys: Keys, names: Mapping[str, AddonNames]) -> str:
    match keys:
        case ("cluster", key) if key in _CLUSTER_KEYS:
            return _CLUSTER_KEYS[key]
        case ("addons", addon, key, *rest):
            renamed = {**_ADDON_KEYS, **names.get(addon, AddonNames()).keys}
            return identifier("_".join((addon_prefix(addon, names), renamed.get(key, key), *rest)))
    return identifier("_".join(keys))
