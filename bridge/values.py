"""Encode values as JSON text to pass through Pulumi, whose own encoding rounds integers and drops nulls.

A map or list that holds an Output is encoded element by element. So one unknown or secret element does not
make the whole value unknown or secret.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Final

Keys = tuple[str | int, ...]

SHORTEST_HIDDEN = 4
"""Hiding a shorter secret would garble every message, and so give it away."""
SHORTEST_TRACED = 8
"""A shorter secret turns up in unrelated values by chance."""


class Unknown(Enum):
    """A value that only an apply will tell."""

    UNKNOWN = "(known after apply)"


UNKNOWN: Final = Unknown.UNKNOWN


@dataclass(frozen=True)
class Secret:
    value: Any = field(repr=False)


def is_output(value: object) -> bool:
    """Whether this is a `pulumi.Output`, without the cost of importing Pulumi to find out."""
    sdk = sys.modules.get("pulumi.output")
    return isinstance(value, getattr(sdk, "Output", ()))


def to_json(value: Any) -> str:
    """Canonical JSON text, so that equal values are equal text."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def encode(value: Any) -> Any:
    """What to give Pulumi for a value whose leaves may be Outputs, Secrets or UNKNOWN."""
    if is_output(value):
        return value.apply(encode)
    if isinstance(value, Secret):
        return Secret(to_json(reveal(value.value)))
    if value is UNKNOWN:
        return value
    if any(is_output(leaf) or isinstance(leaf, Secret | Unknown) for _, leaf in leaves(value)):
        return _map_children(value, encode)
    return to_json(transform(value, lambda leaf: leaf))


def decode(wire: Any) -> Any:
    """The value that `encode` was given, with Secret and UNKNOWN in place of such Outputs."""

    def decode_leaf(leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            inner = decode(leaf.value)
            return Secret(reveal(inner)) if is_known(inner) else UNKNOWN
        # Outside a preview, Pulumi gives null for the output of a resource that it skipped.
        return UNKNOWN if leaf is UNKNOWN or leaf is None else json.loads(leaf)

    return transform(wire, decode_leaf)


def reveal(value: Any) -> Any:
    """The value with its secrets in clear."""
    return transform(value, lambda leaf: reveal(leaf.value) if isinstance(leaf, Secret) else leaf)


def is_known(value: Any) -> bool:
    return all(leaf is not UNKNOWN for _, leaf in leaves(reveal(value)))


def secret_texts(value: Any) -> set[str]:
    """Every string that is, or is inside, a secret."""
    secrets = [reveal(leaf) for _, leaf in leaves(value) if isinstance(leaf, Secret)]
    return {leaf for _, leaf in leaves(secrets) if isinstance(leaf, str)}


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Everything that is not a map or a list, with the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from leaves(child, (*keys, key))
    elif isinstance(value, list | tuple):
        for index, child in enumerate(value):
            yield from leaves(child, (*keys, index))
    else:
        yield keys, value


def transform(value: Any, change_leaf: Callable[[Any], Any]) -> Any:
    """A copy in plain dicts and lists, with every leaf changed."""
    if isinstance(value, Mapping | list | tuple):
        return _map_children(value, lambda child: transform(child, change_leaf))
    return change_leaf(value)


def dotted(keys: Keys) -> str:
    """`("rules", 0, "port")` as `rules[0].port`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def _map_children(container: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(container, Mapping):
        return {key: change(child) for key, child in container.items()}
    return [change(child) for child in container]
