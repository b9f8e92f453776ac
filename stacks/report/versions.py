"""What `versions` and `upgrade` print. Clusters with the same result share one block."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import click

from stacks.fleet.versions.overview import Row
from stacks.fleet.versions.upgrade import Upgraded
from stacks.report.text import table
from stacks.report.words import one_line


def version_lines(clusters: Mapping[str, Mapping[str, Row]], *, if_empty: str) -> Iterator[str]:
    has_available = any(row.available for rows in clusters.values() for row in rows.values())
    headings = ["COMPONENT", "PINNED", "LIVE", *["AVAILABLE"] * has_available]

    def block(rows: Mapping[str, Row]) -> Iterable[str]:
        cells = [[name, *(each or "-" for each in row)][: len(headings)] for name, row in rows.items()]
        return table([headings, *cells]) if cells else [f"  {if_empty}"]

    return _grouped({name: block(rows) for name, rows in clusters.items()})


def upgrade_lines(results: Mapping[str, Upgraded]) -> Iterator[str]:
    def block(result: Upgraded) -> Iterator[str]:
        yield from table([[e.component, e.before or "-", "->", e.after, f"({e.file})"] for e in result.moved])
        yield from (f"  left {name}: {reason.rstrip('.')}." for name, reason in result.left.items())
        if not (result.moved or result.left):
            yield "  nothing to move"

    yield from _grouped({name: block(each) for name, each in results.items()})
    if any(each.moved for each in results.values()):
        yield "Nothing was applied. `stacks preview` shows what this does, and `stacks up` does it."


def upgrade_as_json(results: Mapping[str, Upgraded]) -> dict[str, Any]:
    clusters = {
        name: {
            "moved": [
                {"component": e.component, "from": e.before, "to": e.after, "file": e.file} for e in it.moved
            ],
            "left": [{"component": component, "reason": reason} for component, reason in it.left.items()],
        }
        for name, it in results.items()
    }
    return {"clusters": clusters}


def _grouped(blocks: Mapping[str, Iterable[str]]) -> Iterator[str]:
    alike = defaultdict(list)
    for name, lines in blocks.items():
        alike[tuple(lines)].append(name)
    for lines, names in alike.items():
        yield click.style(", ".join(names), bold=True)
        yield from map(one_line, lines)
