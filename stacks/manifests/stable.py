"""Mark what a render does not settle: text that a chart generates anew each time, and unknown values.

Nothing in a chart says which those are. So it is rendered again, and what differs is marked.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import yaml

from bridge.documents import GoLoader
from bridge.kube.api import Manifest
from bridge.values import Keys, dotted, leaves
from gitops.text import to_yaml
from gitops.unknown import UNKNOWN, is_unknown
from stacks.manifests.application import sources_of
from stacks.manifests.objects import dig

GENERATED = "(generated at each render)"
_ANOTHER = "7919"
"""Stands in for an unknown text. It is a number too, so that what a chart converts differs as well."""
_WORDS = re.compile(r"""[^\s"',;@]+|.""", re.DOTALL)


def marked(first: Any, second: Any, mark: str) -> Any:
    """The first, with `mark` wherever the second differs."""
    if first in (second, GENERATED):
        return first
    if isinstance(first, dict) and isinstance(second, dict) and len(first) == len(second):
        if first.keys() == second.keys():
            return {key: marked(first[key], second[key], mark) for key in first}
        return {key if key in second else mark: marked(e, second.get(key), mark) for key, e in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [marked(*pair, mark) for pair in zip(first, second, strict=True)]
    if isinstance(first, str) and isinstance(second, str):
        return "\n".join(_marked_lines(first.split("\n"), second.split("\n"), mark))
    return mark


def _marked_lines(first: Sequence[str], second: Sequence[str], mark: str) -> list[str]:
    """Word by word, so that a real change beside a generated one still shows."""
    lines: list[str] = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, first, second).get_opcodes():
        ours, theirs = first[start:end], second[other_start:other_end]
        if tag == "equal" or len(ours) == len(theirs):
            lines += [_marked_words(*pair, mark) for pair in zip(ours, theirs, strict=True)]
        else:
            lines += ours if any(GENERATED in each for each in ours) else [mark]
    # A certificate is a line longer now and then.
    return [e for at, e in enumerate(lines) if not (at and e.strip() == lines[at - 1].strip() == mark)]


def _marked_words(first: str, second: str, mark: str) -> str:
    if first == second or UNKNOWN in first or GENERATED in first:
        return first
    ours, theirs = _WORDS.findall(first), _WORDS.findall(second)
    if len(ours) != len(theirs):
        return mark
    return "".join(one if one == other else mark for one, other in zip(ours, theirs, strict=True))


def unknown_values(application: Manifest) -> list[str]:
    return [dotted(keys) for keys, leaf in leaves(_values(application)) if is_unknown(leaf)]


def with_other_unknowns(application: Manifest, earlier: Manifest | None) -> Manifest:
    """With something else for each unknown value, of the type that it had in the earlier Application."""
    before = _values(earlier) if earlier else None

    def other(value: Any, keys: Keys) -> Any:
        if isinstance(value, dict):
            return {key: other(each, (*keys, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [other(each, (*keys, index)) for index, each in enumerate(value)]
        was = dig(before, *map(str, keys))
        if value == UNKNOWN and isinstance(was, bool | list | dict):
            return False if isinstance(was, bool) else was
        return value.replace(UNKNOWN, _ANOTHER) if isinstance(value, str) else value

    first, *rest = sources_of(application)
    helm = {**first["helm"], "valuesObject": None, "values": to_yaml(other(_values(application), ()))}
    return {**application, "spec": {**application["spec"], "sources": [{**first, "helm": helm}, *rest]}}


def _values(application: Manifest) -> Any:
    helm = dig(next(iter(sources_of(application)), None), "helm")
    return dig(helm, "valuesObject") or yaml.load(dig(helm, "values") or "", GoLoader)
