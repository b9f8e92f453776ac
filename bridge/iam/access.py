"""What a planned change does to access: the statements that it adds, edits and removes, and if it widens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from bridge.changes import SENSITIVE, Attribute, Change
from bridge.iam.policy import Element, Statement, statements_in
from bridge.iam.widening import grants_by_name, is_within

Terms = dict[str, list[str]]
"""A statement's `actions`, `resources`, `principals` and `conditions`, or `notActions` and the like."""


@dataclass(frozen=True)
class StatementChange:
    action: Literal["create", "update", "delete"]
    effect: str
    sid: str
    added: Terms
    removed: Terms
    kept: Terms
    widens: bool

    def as_json(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if part or name == "widens"}


def statement_changes(attribute: Attribute) -> Sequence[StatementChange]:
    """Empty unless the attribute holds a policy, and a statement of it changes."""
    sides = (attribute.before or "", attribute.after or "")
    if attribute.unknown or not all(isinstance(each, str) for each in sides):
        return ()
    return _between(*sides) if "Statement" in "".join(sides) else ()


def widens(change: Change, attribute: Attribute) -> bool:
    if change.action == "delete":
        return False
    if attribute.unknown and statements_in(attribute.before) is not None:
        return True
    is_hidden = attribute.sensitive or (SENSITIVE in (attribute.before, attribute.after) and attribute.after)
    if is_hidden and change.resource_type.startswith("aws_") and attribute.path.endswith("policy"):
        return True
    return grants_by_name(change, attribute) or any(each.widens for each in statement_changes(attribute))


def is_widening(change: Change) -> bool:
    return any(widens(change, each) for each in change.attributes)


@lru_cache(maxsize=1024)
def _between(before: str, after: str) -> Sequence[StatementChange]:
    old, new = (statements_in(each) if each else [] for each in (before, after))
    if old is None or new is None:
        return ()
    return [_change(was, now, old, new) for was, now in _paired(old, new)]


def _paired(
    old: list[Statement], new: list[Statement]
) -> Iterator[tuple[Statement | None, Statement | None]]:
    """Each changed statement with the old one that is most like it, if any is."""
    gone, come = [each for each in old if each not in new], [each for each in new if each not in old]
    scores = [(_likeness(was, now), i, j) for i, was in enumerate(gone) for j, now in enumerate(come)]
    earlier: dict[int, int] = {}
    for score, i, j in sorted(scores, key=lambda each: -each[0]):
        if score and j not in earlier and i not in earlier.values():
            earlier[j] = i
    yield from ((gone[earlier[j]] if j in earlier else None, now) for j, now in enumerate(come))
    yield from ((was, None) for i, was in enumerate(gone) if i not in earlier.values())


def _likeness(was: Statement, now: Statement) -> float:
    if was.effect != now.effect:
        return 0
    old, new = _terms(was), _terms(now)
    return bool(was.sid and was.sid == now.sid) + len(old & new) / len(old | new or {None})


def _change(
    was: Statement | None, now: Statement | None, old: list[Statement], new: list[Statement]
) -> StatementChange:
    statement = now or was
    assert statement
    if statement.effect == "Deny":
        wider = was is not None and not is_within(was, new)
    else:
        wider = now is not None and not is_within(now, old)
    before, after = _terms(was), _terms(now)
    return StatementChange(
        "create" if was is None else "delete" if now is None else "update",
        statement.effect,
        statement.sid,
        _grouped(after - before),
        _grouped(before - after),
        _grouped(before & after),
        wider,
    )


def _terms(statement: Statement | None) -> set[tuple[str, str]]:
    if statement is None:
        return set()

    def of(name: str, element: Element) -> set[tuple[str, str]]:
        return {(f"not{name.title()}" if element.negated else name, each) for each in element.values}

    return {
        *of("actions", statement.actions),
        *of("resources", statement.resources),
        *of("principals", statement.principals),
        *(("conditions", f"{e.operator} {e.key} {one}") for e in statement.conditions for one in e.values),
    }


def _grouped(terms: set[tuple[str, str]]) -> Terms:
    grouped: Terms = {}
    for name, text in sorted(terms):
        grouped.setdefault(name, []).append(text)
    return grouped
