"""A policy's statements in one form, however its JSON spells them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.documents import document_in

ANYONE = "*"


class Element(NamedTuple):
    """A statement's actions, resources or principals."""

    values: frozenset[str] = frozenset()
    negated: bool = False
    """Whether it stands for all but these, as `NotAction` does."""


class Condition(NamedTuple):
    operator: str
    key: str
    values: frozenset[str]


@dataclass(frozen=True)
class Statement:
    effect: str
    actions: Element
    resources: Element
    principals: Element
    """Each as `Service lambda.amazonaws.com`, or `*`."""
    conditions: frozenset[Condition]
    sid: str = field(default="", compare=False)


def statements_in(text: object) -> list[Statement] | None:
    """None if the text is not a policy."""
    document = document_in(text)
    if not isinstance(document, dict) or "Statement" not in document:
        return None
    try:
        return [_statement(each) for each in _listed(document["Statement"])]
    except (AttributeError, KeyError, TypeError):
        return None


def matches(pattern: str, text: str) -> bool:
    """By IAM's wildcards. If the text has wildcards too, whether the pattern matches all that it does."""
    wildcards = {"*": ".*", "?": "[^*]"}
    return bool(re.fullmatch("".join(wildcards.get(each) or re.escape(each) for each in pattern), text))


def _statement(given: Mapping[str, Any]) -> Statement:
    def element(name: str) -> Element:
        negated = f"Not{name}" in given
        return Element(frozenset(_texts(given.get(f"Not{name}" if negated else name))), negated)

    conditions = (
        Condition(operator, key, frozenset(_texts(values)))
        for operator, keys in (given.get("Condition") or {}).items()
        for key, values in keys.items()
    )
    return Statement(
        str(given["Effect"]),
        element("Action"),
        element("Resource"),
        element("Principal"),
        frozenset(conditions),
        str(given.get("Sid") or ""),
    )


def _texts(given: Any) -> Iterator[str]:
    if isinstance(given, dict):  # Principals, by their type.
        for kind, names in given.items():
            yield from (ANYONE if each == ANYONE else f"{kind} {each}" for each in _texts(names))
    else:
        yield from (each if isinstance(each, str) else json.dumps(each) for each in _listed(given))


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None else [given]
