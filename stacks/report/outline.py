"""Arrange a fleet's changes in sections, for the `text`, `markdown` and `page` reports.

Clusters that have the same change are grouped, so that it is shown once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from bridge.changes import SAFEGUARDS, SENSITIVE, Action, Attribute, Change
from gitops.unknown import UNKNOWN
from stacks.fleet.results import HANDOFF, Outcome
from stacks.report import words

APP = "app."
_APP_NOTES: dict[Action, str] = {
    "create": "will be installed",
    "update": "will resync",
    "delete": "DELETE, with its workloads",
    "forget": "keeps running, unmanaged",
}


@dataclass(frozen=True)
class Item:
    """A resource, an app or an object, and its attributes in words."""

    action: Action
    name: str
    note: str = ""
    details: tuple[str, ...] = ()
    destructive: bool = False

    @property
    def line(self) -> str:
        return f"{words.SYMBOLS[self.action]} {self.name}" + (f"  ({self.note})" if self.note else "")


@dataclass(frozen=True)
class Section:
    title: str
    items: tuple[Item, ...] = ()
    deferred: str = ""


@dataclass(frozen=True)
class Group:
    clusters: Sequence[str]
    sections: Sequence[Section]


def groups(outcomes: Mapping[str, Outcome]) -> list[Group]:
    """What the most clusters share comes first."""
    holders: dict[tuple[Section, str], list[str]] = {}
    for name, outcome in outcomes.items():
        for section, exact in sections(outcome):
            holders.setdefault((section, exact), []).append(name)
    shared: dict[tuple[str, ...], list[Section]] = {}
    for (section, _), names in holders.items():
        shared.setdefault(tuple(names), []).append(section)
    return [Group(names, shared[names]) for names in sorted(shared, key=lambda names: -len(names))]


def sections(outcome: Outcome) -> Iterator[tuple[Section, str]]:
    """A cluster's sections, in order: drift, modules, the handoff, apps and published objects.

    Each comes with its full values as text, for comparing clusters, since long values are shown cut short.
    """
    planned = [] if outcome.status == "drifted" else outcome.changes
    for (_, title), found in groupby(sorted(outcome.drift, key=_place), key=_place):
        changes = list(found)
        yield Section(f"drift in {title}", tuple(map(_drifted, changes))), repr(changes)
    for module, reason in outcome.deferred.items():
        yield Section(module, deferred=words.one_line(reason)), ""
    for (_, title), found in groupby(sorted(planned, key=_place), key=_place):
        changes = list(found)
        yield Section(title, tuple(item for each in changes for item in _planned(each))), repr(changes)


def _place(change: Change) -> tuple[int, str]:
    if change.address.startswith(APP) and (change.module == HANDOFF or change.module.endswith("-release")):
        return 2, "apps"
    if (change.module, change.address) == ("drain", "workloads"):
        return 2, "apps"
    if change.module == HANDOFF:
        return (1, HANDOFF) if change.address == HANDOFF else (3, "published objects")
    return 0, change.module


def _planned(change: Change) -> Iterator[Item]:
    title, name = _place(change), words.one_line(change.address)
    if title == (1, HANDOFF) and change.attributes:
        yield from (_key(each) for each in change.attributes if each.path != each.top_level or each.unknown)
    elif title == (2, "apps") and name.startswith(APP):
        app, _, of_app = name.removeprefix(APP).partition("/")
        name, note = (f"{app}: {of_app}", _note(change)) if of_app else (app, _APP_NOTES[change.action])
        yield Item(change.action, name, note, _details(change), change.is_loss)
    else:
        yield Item(change.action, name, _note(change), _details(change), change.is_loss)


def _note(change: Change) -> str:
    if change.is_hook:
        return "" if change.attributes else "will run"
    return "WEAKENED" if change.address in SAFEGUARDS else change.action.upper() * change.is_loss


def _key(key: Attribute) -> Item:
    path = words.one_line(key.path)
    if key.before is None:
        return Item("create", f"{path}: {words.after(key)}")
    if key.after is None and not key.unknown:
        return Item("delete", f"{path}: {words.before(key)}", "DROPPED", destructive=True)
    return Item("update", _difference(key))


def _details(change: Change) -> tuple[str, ...]:
    if change.action == "delete":
        return tuple(f"{words.one_line(each.path)}: {words.before(each)}" for each in change.attributes)
    if change.action != "create":
        return tuple(map(_difference, change.attributes))
    known = [
        f"{words.one_line(each.path)}: {words.after(each)}" for each in change.attributes if not each.unknown
    ]
    unknown = ", ".join(words.one_line(each.path) for each in change.attributes if each.unknown)
    return (*known, *[f"{unknown}: {UNKNOWN}"] * bool(unknown))


def _difference(each: Attribute) -> str:
    sides = SENSITIVE if each.sensitive else f"{words.before(each)} -> {words.after(each)}"
    return f"{words.one_line(each.path)}: {sides}" + "  (forces replacement)" * each.forces_replacement


def _drifted(change: Change) -> Item:
    notes = {
        "create": "missing",
        "replace": "a repair would REPLACE it",
        "delete": "a repair would DELETE it",
    }
    note = "never converges" if change.never_converges else notes.get(change.action, "")
    # An unknown is only what a repair would bring about, unless nothing else differs.
    causes = [each for each in change.attributes if each.forces_replacement or not each.unknown]
    details = (
        tuple(map(_departure, causes or change.attributes)) if change.action in ("update", "replace") else ()
    )
    return Item(change.action, words.one_line(change.address), note, details, change.is_loss)


def _departure(each: Attribute) -> str:
    sides = SENSITIVE if each.sensitive else f"is {words.before(each)}, should be {words.after(each)}"
    return f"{words.one_line(each.path)}: {sides}"
