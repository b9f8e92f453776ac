"""Arrange a fleet's changes in sections, for the `text`, `markdown` and `page` reports.

Clusters that have the same change are grouped, so that it is shown once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from bridge.changes import SAFEGUARDS, Action, Attribute, Change
from bridge.iam.access import is_widening
from stacks.fleet.results import HANDOFF, Outcome
from stacks.manifests.changes import GIT, ManifestChanges, ObjectChange
from stacks.report import details, words

APP = "app."
_APP_NOTES: dict[Action, str] = {
    "create": "will be installed",
    "update": "will resync",
    "delete": "DELETE, with its workloads",
    "forget": "keeps running, unmanaged",
}
_OBJECT_NOTES: dict[Action, str] = {"delete": "DELETE", "forget": "FORGET: it leaves the app, and is kept"}


@dataclass(frozen=True)
class Item:
    """A resource, an app or an object, and its attributes in words."""

    action: Action
    name: str
    note: str = ""
    details: tuple[str, ...] = ()
    destructive: bool = False
    widens: bool = False
    is_unseen: bool = False

    @property
    def is_grave(self) -> bool:
        return self.destructive or self.widens or self.is_unseen

    @property
    def line(self) -> str:
        return words.noted(
            f"{words.SYMBOLS[self.action]} {self.name}", [self.note, words.WIDENS * self.widens]
        )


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
    holders: dict[Section, list[str]] = {}
    for name, outcome in outcomes.items():
        for section in sections(outcome):
            holders.setdefault(section, []).append(name)
    shared: dict[tuple[str, ...], list[Section]] = {}
    for section, names in holders.items():
        shared.setdefault(tuple(names), []).append(section)
    return [Group(names, shared[names]) for names in sorted(shared, key=lambda names: -len(names))]


def sections(outcome: Outcome) -> Iterator[Section]:
    """A cluster's sections, in order: drift, modules, the handoff, apps, published objects, apps' objects."""
    planned = [] if outcome.status == "drifted" else outcome.changes
    manifests = outcome.manifests or ManifestChanges()
    rendered = {each.address for each in manifests.objects}
    installed = {
        each.address.removeprefix(APP)
        for each in planned
        if each.action == "create" and each.module == HANDOFF
    }
    planned = [each for each in planned if each.address not in rendered]
    for (_, title), changes in groupby(sorted(outcome.drift, key=_place), key=_place):
        yield Section(f"drift in {title}", tuple(map(_drifted, changes)))
    for module, reason in outcome.deferred.items():
        yield Section(module, deferred=words.one_line(reason))
    for (_, title), changes in groupby(sorted(planned, key=_place), key=_place):
        yield Section(title, tuple(item for each in changes for item in _planned(each)))
    for app, objects in groupby(manifests.objects, key=lambda each: each.app):
        items = (_object(each, is_new_app=app in installed) for each in objects)
        yield Section(f"objects of {words.one_line(app)}", tuple(items))
    for app, unknown in manifests.provisional.items():
        said = f"{', '.join(unknown)} is known after apply, and may change more of them."
        yield Section(words.one_line(f"objects of {app}"), deferred=words.one_line(said))
    if reasons := manifests.not_rendered.items():
        items = (Item("update", words.one_line(f"{app}: {why}"), is_unseen=True) for app, why in reasons)
        yield Section("NOT RENDERED, so these may change in any way", tuple(items))


def _object(change: ObjectChange, *, is_new_app: bool) -> Item:
    access = change.access
    rights = [*(f"+ may {each}" for each in access.granted), *(f"- may {each}" for each in access.revoked)]
    differences = (each for each in change.differences if not (rights and each.path.startswith("rules")))
    lines = (*map(words.one_line, rights), *details.of_differences(differences))
    # A new app has hundreds of lines, and a CRD thousands. `stacks render` prints those.
    is_bulk = is_new_app or change.identity.kind == "CustomResourceDefinition"
    if change.manifest and (change.widens or not is_bulk):
        lines = tuple(details.of_manifest(change.manifest))
    name, note = words.one_line(str(change.identity)), _OBJECT_NOTES.get(change.action, "")
    return Item(change.action, name, note, lines, change.is_loss, change.widens)


def _place(change: Change) -> tuple[int, str]:
    if change.address.startswith(APP) and (
        change.module in (HANDOFF, GIT) or change.module.endswith("-release")
    ):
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
    elif title == (2, "apps") and change.module == GIT:
        yield Item("update", name.removeprefix(APP), "edited in Git", tuple(details.of_files(change)))
    elif title == (2, "apps") and name.startswith(APP):
        app, _, of_app = name.removeprefix(APP).partition("/")
        name, note = (f"{app}: {of_app}", _note(change)) if of_app else (app, _APP_NOTES[change.action])
        note = "renamed" if [each.path for each in change.attributes] == ["name"] else note
        yield Item(change.action, name, note, tuple(details.of_change(change)), change.is_loss)
    else:
        lines = tuple(details.of_change(change))
        yield Item(change.action, name, _note(change), lines, change.is_loss, is_widening(change))


def _note(change: Change) -> str:
    if change.is_hook:
        return "" if change.attributes else "will run"
    if change.cause:
        return f"REPLACE, forced by {words.one_line(change.cause)}"
    return "WEAKENED" if change.address in SAFEGUARDS else change.action.upper() * change.is_loss


def _key(key: Attribute) -> Item:
    path = words.one_line(key.path)
    if key.before is None:
        return Item("create", f"{path}: {words.after(key)}")
    if key.after is None and not key.unknown:
        return Item("delete", f"{path}: {words.before(key)}", "DROPPED", destructive=True)
    first, *rest = details.of_change(
        Change(module=HANDOFF, address=HANDOFF, action="update", attributes=(key,))
    )
    return Item("update", first, details=tuple(each.removeprefix("    ") for each in rest))


def _drifted(change: Change) -> Item:
    notes = {
        "create": "missing",
        "replace": "a repair would REPLACE it",
        "delete": "a repair would DELETE it",
    }
    note = "never converges" if change.never_converges else notes.get(change.action, "")
    # An unknown is only what a repair would bring about, unless nothing else differs.
    causes = [each for each in change.attributes if each.forces_replacement or not each.unknown]
    shown = (causes or change.attributes) if change.action in ("update", "replace") else ()
    lines = tuple(line for each in shown for line in details.of_drift(each))
    return Item(change.action, words.one_line(change.address), note, lines, change.is_loss)
