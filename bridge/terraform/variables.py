"""Check values against a module's variables. Tofu alone would silently drop a misspelt attribute."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bridge.errors import Problem, did_you_mean
from bridge.settings import is_pending
from bridge.terraform.interface import Variable
from bridge.values import UNKNOWN, Keys, Secret

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class _Typo(Problem):
    pass


def problems(values: Mapping[str, Any], variables: Mapping[str, Variable]) -> Iterator[Problem]:
    """What tofu would refuse too."""
    return (each for each in _findings(values, variables) if not isinstance(each, _Typo))


def typos(values: Mapping[str, Any], variables: Mapping[str, Variable]) -> Iterator[Problem]:
    """Attributes that tofu will drop, and that look like one which is not given."""
    return (each for each in _findings(values, variables) if isinstance(each, _Typo))


def _findings(values: Mapping[str, Any], variables: Mapping[str, Variable]) -> Iterator[Problem]:
    for name, value in values.items():
        if name in variables:
            yield from _check(value, variables[name]["type"], (name,))
        else:
            yield Problem((name,), f'the module has no variable "{name}".{did_you_mean(name, variables)}')


def missing(values: Mapping[str, Any], variables: Mapping[str, Variable]) -> Iterator[Problem]:
    for name, variable in variables.items():
        if variable["required"] and name not in values:
            yield Problem((name,), "the module requires this variable.")


def _check(value: Any, wanted: Any, keys: Keys) -> Iterator[Problem]:
    if isinstance(value, Secret):
        value = value.value
    if value is None or value is UNKNOWN or is_pending(value) or wanted == "dynamic":
        return
    kind = wanted if isinstance(wanted, str) else wanted[0]
    if not _converts(value, kind):
        yield Problem(keys, f"expected {'an' if kind == 'object' else 'a'} {kind}, not {_describe(value)}.")
    elif kind == "object":
        yield from _check_object(value, wanted[1], wanted[2] if len(wanted) > 2 else [], keys)
    elif kind == "tuple" and len(value) != len(wanted[1]):
        yield Problem(keys, f"expected {len(wanted[1])} elements, not {len(value)}.")
    elif kind == "tuple":
        for index, element in enumerate(value):
            yield from _check(element, wanted[1][index], (*keys, index))
    elif kind in ("list", "set", "map"):
        for key, element in value.items() if kind == "map" else enumerate(value):
            yield from _check(element, wanted[1], (*keys, key))


def _check_object(
    value: Mapping[str, Any], attributes: Mapping[str, Any], optional: list[str], keys: Keys
) -> Iterator[Problem]:
    for name, element in value.items():
        if name in attributes:
            yield from _check(element, attributes[name], (*keys, name))
        elif suggestion := did_you_mean(name, attributes.keys() - value.keys()):
            yield _Typo((*keys, name), f'no attribute named "{name}".{suggestion}')
    for name in sorted(attributes.keys() - value.keys() - set(optional)):
        yield Problem((*keys, name), "this attribute is required.")


def _converts(value: Any, kind: str) -> bool:
    """Terraform's own conversions."""
    match kind:
        case "string":
            return isinstance(value, str | int | float)
        case "number":
            return not isinstance(value, bool) and _NUMBER.fullmatch(str(value)) is not None
        case "bool":
            return isinstance(value, bool) or value in ("true", "false", "1", "0")
        case "map" | "object":
            return isinstance(value, Mapping)
    return isinstance(value, list)


def _describe(value: Any) -> str:
    """Never the value itself, which may be a secret."""
    names = {bool: "a bool", int: "a number", float: "a number", str: "this text", list: "a list"}
    return names.get(type(value), "a map")
