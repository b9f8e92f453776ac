"""Read YAML as Kubernetes' tools do, and list what differs between two documents or two texts.

Plans use this for the JSON and YAML inside an attribute, and for the objects that an app renders.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from typing import Any, Final, Literal

import yaml

from bridge.values import Keys, dotted

_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"[yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF",
    "int": r"[-+]?(0b[01_]+|0o?[0-7_]+|0x[0-9a-fA-F_]+|0|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?",
    "merge": r"<<",
}
_ALIAS = re.compile(r"(?:^|[\s\[{,])\*\w", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)(#.*)")
_ABSENT: Final = object()


class GoLoader(yaml.CSafeLoader):
    """Go's YAML 1.1, as it reaches JSON: `y` is true, and dates, `1:30`, `=` and all keys are text."""

    yaml_implicit_resolvers = {
        None: [(_TAG + tag, re.compile(rf"(?:{each})\Z")) for tag, each in _SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        pairs = super().construct_mapping(node, deep).items()
        return {key if isinstance(key, str) else json.dumps(key): value for key, value in pairs}


GoLoader.add_constructor(f"{_TAG}bool", lambda _, node: node.value.lower() in ("y", "yes", "true", "on"))
GoLoader.add_constructor(f"{_TAG}binary", lambda _, node: node.value)


@dataclass(frozen=True)
class Difference:
    """One part of a document that is added, changed or removed."""

    path: str
    action: Literal["create", "update", "delete"]
    before: Any = None
    after: Any = None

    def as_json(self) -> dict[str, Any]:
        sides = {"create": ["after"], "update": ["before", "after"], "delete": ["before"]}[self.action]
        return {"path": self.path, "action": self.action, **{each: getattr(self, each) for each in sides}}


def differences(before: Any, after: Any, keys: Keys = ()) -> Iterator[Difference]:
    """A list's elements are matched up first, so that one insertion does not change all that follow it."""
    if before is _ABSENT:
        yield Difference(dotted(keys), "create", after=after)
    elif after is _ABSENT:
        yield Difference(dotted(keys), "delete", before=before)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, _ABSENT), after.get(key, _ABSENT), (*keys, key))
    elif isinstance(before, list) and isinstance(after, list):
        for index, old, new in _matched(before, after):
            yield from differences(old, new, (*keys, index))
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Difference(dotted(keys), "update", before, after)


def _matched(before: list[Any], after: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    matcher = SequenceMatcher(None, [*map(_identity, before)], [*map(_identity, after)], autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        old, new = before[old_start:old_end], after[start:end]
        if len(old) == len(new):
            yield from zip(range(start, end), old, new, strict=True)
        else:
            yield from ((index, each, _ABSENT) for index, each in enumerate(old, old_start))
            yield from ((index, _ABSENT, each) for index, each in enumerate(new, start))


def _identity(element: Any) -> str:
    name = element.get("name") if isinstance(element, dict) else None
    return json.dumps({"name": name} if name else element, sort_keys=True, default=str)


def document_in(text: object) -> dict[str, Any] | list[Any] | None:
    """The map or list that a text holds as JSON, or as YAML of more than one line."""
    if not isinstance(text, str):
        return None
    try:
        found = json.loads(text)
    except ValueError:
        try:
            # Aliases can make a few lines stand for billions of values.
            is_yaml = "\n" in text and not _ALIAS.search(text)
            found = yaml.load(text, GoLoader) if is_yaml else None
        except (yaml.YAMLError, ValueError, TypeError):
            return None
    return found if isinstance(found, dict | list) else None


def inside(before: object, after: object) -> list[Difference]:
    """What differs between the documents in two texts. Empty unless that tells the whole change."""
    old, new = document_in(before), document_in(after)
    if (
        old is None
        or type(old) is not type(new)
        or _COMMENT.findall(str(before)) != _COMMENT.findall(str(after))
    ):
        return []
    return list(differences(old, new))


def changed_lines(before: str, after: str) -> list[str]:
    """A unified diff with no headers. Each line starts with a sign, or with a space if it is only context."""
    if before.endswith("\n") == after.endswith("\n") or not (before and after):
        before, after = before.removesuffix("\n"), after.removesuffix("\n")
    old, new = (each.split("\n") if each else [] for each in (before, after))
    lines = list(unified_diff(old, new, lineterm="", n=2))[3:]
    return ["..." if each.startswith("@@") else f"{each[0]} {each[1:]}" for each in lines]
