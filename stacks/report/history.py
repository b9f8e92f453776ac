"""The clusters' histories, as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

import click

from stacks.fleet.history import Entry
from stacks.fleet.results import in_words
from stacks.report.text import table
from stacks.report.words import one_line

_HEADINGS = ("WHEN (UTC)", "WHO", "COMMAND", "PLAN", "COMMIT", "RESULT")
_LONGEST_RESULT = 100


def history_lines(histories: Mapping[str, Sequence[Entry]]) -> Iterator[str]:
    for name, entries in histories.items():
        yield click.style(name, bold=True) + ": no run is recorded." * (not entries)
        if entries:
            yield from table([_HEADINGS, *map(_row, entries)])


def _row(entry: Entry) -> list[str]:
    who = (entry.caller or entry.user) + (f" for {entry.on_behalf_of}" if entry.on_behalf_of else "")
    commit = (entry.commit or "-")[:12] + " (dirty)" * bool(entry.dirty)
    cells = [f"{entry.started:%Y-%m-%d %H:%M:%S}", who, entry.command, entry.plan_id or "-", commit]
    return [*map(one_line, cells), one_line(_result(entry))[:_LONGEST_RESULT]]


def _result(entry: Entry) -> str:
    if entry.result == "unfinished":
        return "unfinished: still running, or killed"
    if entry.result == "failed":
        return f"failed: {entry.error}"
    return (
        f"{in_words(entry.changes, done=True)} in {', '.join(entry.modules)}" if entry.changes else "changed"
    )
