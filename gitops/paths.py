"""Dotted paths into the handoff, such as `addons.karpenter.roleArn`."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from gitops.model import DOCUMENT_SECTIONS, AddonFacts, AwsFacts, AzureFacts, ClusterFacts, Section
from gitops.unknown import UNKNOWN, is_unknown

Keys = tuple[str, ...]

_FIXED: dict[str, type[Section]] = {"cluster": ClusterFacts, "aws": AwsFacts, "azure": AzureFacts}


def path_problem(
    path: str,
    *,
    addons: Mapping[str, Collection[str] | None],
    custom: Collection[str] = (),
    apps: Collection[str] = (),
) -> str | None:
    """Why no handoff can have this path, or None if one can.

    `addons` has each enabled addon's keys, or None for the keys that any addon may have. `apps` are those
    that have something in a cloud.
    """
    section, *rest = path.split(".")
    if section not in DOCUMENT_SECTIONS:
        return _no_such("the handoff", section, DOCUMENT_SECTIONS)
    if not rest:
        return None
    named: dict[str, Collection[str]] = {"custom": custom, "addons": addons, "apps": apps}
    keys = named[section] if section in named else _keys(_FIXED[section])
    if section == "apps" and rest[0] not in apps:
        return f'no app named "{rest[0]}" has `aws` or `azure`.{suggestion(rest[0], apps)}'
    if rest[0] not in keys:
        return _no_such(section, rest[0], keys)
    if section == "addons" and len(rest) > 1:
        facts = addons[rest[0]] or _keys(AddonFacts)
        if rest[1] not in facts:
            return _no_such(f"addons.{rest[0]}", rest[1], facts)
    return None


def lookup(document: Mapping[str, Any], keys: Keys) -> Any:
    """The value at these keys. Raises KeyError, with a sentence for the user, if there is none."""
    value: Any = document
    for depth, key in enumerate(keys):
        if is_unknown(value):
            return UNKNOWN
        if not isinstance(value, Mapping) or key not in value:
            parent = ".".join(keys[:depth]) or "the handoff"
            raise KeyError(_no_such(parent, key, value if isinstance(value, Mapping) else ()))
        value = value[key]
    return value


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Everything that is not a map with entries. A list is one leaf."""
    if isinstance(value, Mapping) and value:
        for key, child in value.items():
            yield from leaves(child, (*keys, key))
    else:
        yield keys, value


def suggestion(word: str, choices: Collection[str], cutoff: float = 0.6) -> str:
    matches = get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f' Did you mean "{matches[0]}"?' if matches else ""


def _keys(model: type[Section]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _no_such(parent: str, key: str, choices: Collection[str]) -> str:
    return f'{parent} has no key "{key}".{suggestion(key, choices)}'
