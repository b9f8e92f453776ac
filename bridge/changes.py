"""The changes in a plan, with secrets masked, and the check that an approval covers them.

The provider plugin reports in these types, and `stacks` shows and approves them.
"""

import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from bridge.values import UNKNOWN, Keys, Secret, dotted, is_known, reveal, to_json, transform

Action = Literal["create", "update", "replace", "delete", "import", "move", "forget"]
DESTRUCTIVE: frozenset[Action] = frozenset({"replace", "delete"})
SAFEGUARDS = ("protect", "onDelete")
"""The addresses under which a module reports that such a setting is weakened."""
HOOK = "hooks."
"""Starts the address of a hook that is new, changed or, with no attributes, due to run."""
SENSITIVE = "(sensitive)"
_RESOURCE_TYPE = re.compile(r'(?:module\.[\w-]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*([\w-]+)')


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Attribute(Record):
    """One value that differs. A sensitive one carries neither side."""

    path: str
    before: Any = None
    after: Any = None
    unknown: bool = False
    sensitive: bool = False
    forces_replacement: bool = False
    seal: str = Field(default="", repr=False)
    """A digest of a hidden new value, so that an approval is of that very value. Never show it."""

    def masked(self) -> Self:
        seal = self.seal or ("" if self.unknown else seal_of(self.after))
        return self.model_copy(update={"before": None, "after": None, "sensitive": True, "seal": seal})

    @property
    def top_level(self) -> str:
        return re.split(r"[.\[]", self.path)[0]


class Change(Record):
    module: str
    address: str
    """Relative to the module."""
    action: Action
    attributes: tuple[Attribute, ...] = ()
    never_converges: bool = False
    """Of drift: it is there again straight after an apply."""
    cause: str = ""
    """Of a replacement: the attributes that force it, or what else does. It is no part of a plan's id."""

    @property
    def resource_type(self) -> str:
        found = _RESOURCE_TYPE.match(self.address)
        return found[1] if found else ""

    @property
    def is_loss(self) -> bool:
        return self.action in (*DESTRUCTIVE, "forget") or self.address in SAFEGUARDS

    @property
    def is_hook(self) -> bool:
        return self.address.startswith(HOOK)

    def unsealed(self) -> Self:
        if not any(each.seal for each in self.attributes):
            return self
        attributes = tuple(each.model_copy(update={"seal": ""}) for each in self.attributes)
        return self.model_copy(update={"attributes": attributes})


class Approval(Record):
    """The changes that someone has seen and accepted, for one run."""

    changes: tuple[Change, ...] = ()
    deferred: frozenset[str] = frozenset()
    """Modules that could not be planned: they may add and update, but lose nothing."""

    def covers(self, change: Change) -> bool:
        if change.is_hook and not change.attributes:  # Any change to its module would have run it.
            return change.module in {*self.deferred, *(each.module for each in self.changes)}
        if change.module in self.deferred and not (change.is_loss or change.is_hook):
            return True
        return any(
            (shown.module, shown.address) == (change.module, change.address) and _includes(shown, change)
            for shown in self.changes
        )


def _includes(shown: Change, change: Change) -> bool:
    # A replacement may turn out to be a mere update, or what it replaces may have gone with its cluster.
    lesser = shown.action == "replace" and change.action in ("update", "create")
    # What was to be deleted may have gone by itself.
    lesser |= (shown.action, change.action) == ("delete", "forget")
    if shown.action != change.action and not lesser:
        return False
    if change.action == "delete":
        return True
    # The elements of a set move as they become known, so an unknown covers its whole attribute.
    undecided = {each.top_level for each in shown.attributes if each.unknown}
    # By seal, since a value may be shown in one plan and hidden in the next.
    decided = {each.path: each.masked().seal for each in shown.attributes}
    return all(
        each.top_level in undecided or decided.get(each.path) == each.masked().seal
        for each in change.attributes
        # A replacement does not list the attributes that stay as they were.
        if each.path in decided or (shown.action, change.action) != ("replace", "create")
    )


def seal_of(value: Any) -> str:
    return sha256(to_json(reveal(value)).encode()).hexdigest()


def compare(before: Any, after: Any) -> tuple[Attribute, ...]:
    """The leaves that differ between two values, which may hold Secret and UNKNOWN."""
    return tuple(_compare(before, after, ()))


def _compare(before: Any, after: Any, keys: Keys) -> Iterator[Attribute]:
    if before == after and isinstance(before, bool) == isinstance(after, bool) and is_known(after):
        return
    if isinstance(before, Secret) or isinstance(after, Secret):
        known = is_known(after)
        yield Attribute(
            path=dotted(keys), sensitive=True, unknown=not known, seal=seal_of(after) if known else ""
        )
        return
    old, new = _children(before), _children(after)
    if not old and not new:
        unknown = after is UNKNOWN
        yield Attribute(path=dotted(keys), before=before, after=None if unknown else after, unknown=unknown)
        return
    if after is UNKNOWN:
        shown = transform(before, lambda leaf: SENSITIVE if isinstance(leaf, Secret) else leaf)
        yield Attribute(path=dotted(keys), before=shown, unknown=True)
        return
    if not _is_container(before) or not _is_container(after):
        # A scalar on one side and a container on the other: report the scalar, then the leaves.
        yield from _compare(None if old else before, None if new else after, keys)
    for key in {**old, **new}:
        yield from _compare(old.get(key), new.get(key), (*keys, key))


def _is_container(value: Any) -> bool:
    return isinstance(value, Mapping | list)


def _children(value: Any) -> dict[str | int, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, list) else {}
