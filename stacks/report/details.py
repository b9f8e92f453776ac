"""The lines under a change: each attribute whole, with documents, policies and scripts as diffs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bridge.changes import SENSITIVE, Attribute, Change
from bridge.documents import Difference, changed_lines, inside
from bridge.iam.access import StatementChange, statement_changes, widens
from gitops.unknown import UNKNOWN
from stacks.manifests.objects import to_text
from stacks.report import words

_TERMS = {
    "principals": "principal",
    "notPrincipals": "any principal but",
    "actions": "action",
    "notActions": "any action but",
    "resources": "resource",
    "notResources": "any resource but",
    "conditions": "condition",
}


def of_change(change: Change) -> Iterator[str]:
    if change.action == "delete":
        yield from (f"{words.one_line(each.path)}: {words.before(each)}" for each in change.attributes)
        return
    is_new = change.action == "create"
    for each in change.attributes:
        if not (is_new and each.unknown):
            yield from _attribute(change, each)
    if is_new and (unknown := [words.one_line(each.path) for each in change.attributes if each.unknown]):
        yield f"{', '.join(unknown)}: {UNKNOWN}"


def of_drift(attribute: Attribute) -> Iterator[str]:
    path = words.one_line(attribute.path)
    if attribute.sensitive:
        yield f"{path}: {SENSITIVE}"
    elif lines := _within(attribute):
        yield from (f"{path}: a repair would change", *_indented(lines))
    else:
        yield f"{path}: is {words.before(attribute)}, should be {words.after(attribute)}"


def of_differences(differences: Iterable[Difference]) -> Iterator[str]:
    for each in differences:
        start = f"{words.SYMBOLS[each.action]} {words.one_line(each.path)}:"
        if each.action != "update":
            yield f"{start} {words.value(each.after if each.action == 'create' else each.before)}"
        elif None not in (each.before, each.after) and (lines := _between(each.before, each.after)):
            yield from (start, *_indented(lines))
        else:
            yield f"{start} {words.value(each.before)} -> {words.value(each.after)}"


def of_manifest(manifest: Mapping[str, Any]) -> Iterator[str]:
    """As YAML, without what the line above says."""
    metadata = {
        key: each
        for key, each in (manifest.get("metadata") or {}).items()
        if key not in ("name", "namespace")
    }
    body = {
        key: each for key, each in {**manifest, "metadata": metadata}.items() if key != "kind" and each != {}
    }
    return (words.one_line(f"+ {each}") for each in to_text(body).rstrip("\n").split("\n"))


def of_files(edit: Change) -> Iterator[str]:
    for each in edit.attributes:
        sign = "+" if each.before is None else "-" if each.after is None else "~"
        yield words.one_line(f"{sign} {each.path}")


def _attribute(change: Change, each: Attribute) -> Iterator[str]:
    start, lines = f"{words.one_line(each.path)}:", _within(each)
    marks = ["forces replacement"] * each.forces_replacement
    if not lines and widens(change, each):
        marks.append("MAY WIDEN" if each.unknown or each.sensitive else words.WIDENS)
    if each.sensitive:
        start += f" {SENSITIVE}"
    elif change.action == "create" and not lines:
        start += f" {words.after(each)}"
    elif not lines:
        start += f" {words.before(each)} -> {words.after(each)}"
    yield words.noted(start, marks)
    yield from _indented(lines)


def _within(attribute: Attribute) -> list[str]:
    if statements := statement_changes(attribute):
        return [line for each in statements for line in _statement(each)]
    return [] if attribute.unknown else _between(attribute.before, attribute.after)


def _between(before: Any, after: Any) -> list[str]:
    if differences := inside("{}" if before is None else before, "{}" if after is None else after):
        return list(of_differences(differences))
    if all(isinstance(each, str | None) for each in (before, after)) and "\n" in f"{before}{after}":
        return [] if after == UNKNOWN else list(map(words.one_line, changed_lines(before or "", after or "")))
    return []


def _statement(change: StatementChange) -> Iterator[str]:
    title = " ".join(filter(None, [words.SYMBOLS[change.action], change.effect, change.sid]))
    yield words.noted(words.one_line(title), [words.WIDENS] * change.widens)
    for name, word in _TERMS.items():
        if kept := change.kept.get(name):
            yield words.one_line(f"      {word} {', '.join(kept)}")
        for sign, terms in (("-", change.removed), ("+", change.added)):
            yield from (words.one_line(f"    {sign} {word} {each}") for each in terms.get(name, ()))


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {each}" for each in lines)
