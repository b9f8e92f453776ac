"""Plans and outcomes, as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

import click

from stacks.fleet.results import Outcome
from stacks.report import words
from stacks.report.outline import groups

_COLOURS = {"create": "green", "update": "yellow", "replace": "red", "delete": "red", "forget": "yellow"}


def plans(outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    for group in groups(outcomes):
        first, *others = group.clusters
        note = f"(the same in these {len(group.clusters)})" if others else outcomes[first].plan_id or ""
        yield f"{click.style(', '.join(group.clusters), bold=True)}  {note}".rstrip()
        for section in group.sections:
            yield f"  {section.title}"
            if section.deferred:
                yield f"    deferred: {section.deferred}"
            for item in section.items:
                yield click.style(f"    {item.line}", fg=_COLOURS.get(item.action), bold=item.is_grave)
                yield from (f"        {each}" for each in item.details)
        yield ""


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Indented, in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def summary(name: str, outcome: Outcome) -> str:
    """One line: `dev: would change, 3 to create, 1 to delete (plan-3f9c1a2b7d40)`."""
    status = "would change" if outcome.status == "changed" and not outcome.applied else outcome.status
    line = ", ".join(filter(None, [click.style(f"{name}: {status}", bold=True), words.tally(outcome)]))
    if outcome.status in ("changed", "pending") and not outcome.applied and (plan_id := outcome.plan_id):
        line += f" ({plan_id})"
    return (
        f"{line}, {outcome.message}"
        if outcome.message and outcome.status not in ("failed", "pending")
        else line
    )
