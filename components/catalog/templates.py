"""Fill a definition's `<<aws.region>>` placeholders, with values that may not be known yet.

The syntax is one that stacks.yaml, IAM, Helm and Prometheus all leave alone.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from bridge.errors import BridgeError, did_you_mean
from bridge.settings import Deferred, is_pending

Scope = Mapping[str, Mapping[str, Any]]
"""What placeholders can name: a section, then a key."""

PLACEHOLDER = re.compile(r"<<\s*(cluster|aws|azure|addon|options)\.(\w+)\s*(?:\|\s*(\w+)\s*)?>>")


class PlaceholderError(BridgeError):
    """A placeholder names nothing."""


def fill(template: Any, scope: Scope) -> Any:
    """A lone placeholder keeps its type. If it is unset it is left out, and in a list, a list is spread."""
    if isinstance(template, str):
        return _fill_text(template, scope) if "<<" in template else template
    if isinstance(template, list):
        if all(isinstance(item, str) and "<<" not in item for item in template):
            return template
        return once_known(_spread, [fill(item, scope) for item in template])
    if isinstance(template, dict):
        filled = {key: fill(value, scope) for key, value in template.items()}
        kept = {key: value for key, value in filled.items() if value is not None or template[key] is None}
        keys = [fill(key, scope) for key in kept]
        if any(map(is_pending, keys)):
            return once_known(
                lambda both: dict(zip(both[1:], both[0], strict=True)), [[*kept.values()], *keys]
            )
        return dict(zip(keys, kept.values(), strict=True))
    return template


def overlay(base: Any, over: Any) -> Any:
    """Maps merge. Anything else in `over` replaces, null included."""
    if isinstance(base, dict) and is_pending(over):
        return once_known(lambda both: overlay(*both), [base, over])
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: overlay(base.get(key), value) for key, value in over.items()}
    return over


def once_known(combine: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    """The combined values: plain if they all are, so that a preview can show the result."""
    pending = next(filter(is_pending, values), None)
    if pending is None:
        return combine(values)
    if isinstance(pending, Deferred):
        return pending
    import pulumi  # Loaded already, since there is an Output. Validation does without it.

    return pulumi.Output.all(*values).apply(combine)


def _fill_text(text: str, scope: Scope) -> Any:
    if lone := PLACEHOLDER.fullmatch(text):
        return _value_of(*lone.groups(), scope=scope)
    pieces = PLACEHOLDER.split(text)
    parts: list[Any] = [pieces[0]]
    for section, key, conversion, after in zip(*(pieces[at::4] for at in range(1, 5)), strict=True):
        value = _value_of(section, key, conversion, scope=scope)
        if value is None:
            return None
        parts += [value, after]
    return once_known(lambda known: "".join(map(str, known)), parts)


def _value_of(section: str, key: str, conversion: str | None, *, scope: Scope) -> Any:
    if conversion == "optional":
        return scope.get(section, {}).get(key)
    value = _look_up(section, key, scope)
    if conversion not in (None, "text"):
        raise PlaceholderError(
            f"<<{section}.{key} | {conversion}>>: `text` or `optional` may follow the bar."
        )
    return once_known(lambda known: _as_text(*known), [value]) if conversion else value


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _look_up(section: str, key: str, scope: Scope) -> Any:
    known = scope.get(section, {})
    if key not in known:
        raise PlaceholderError(
            f"<<{section}.{key}>> names nothing on this cluster.{did_you_mean(key, known)}"
        )
    return known[key]


def _spread(items: list[Any]) -> list[Any]:
    return [
        each for item in items if item is not None for each in (item if isinstance(item, list) else [item])
    ]
