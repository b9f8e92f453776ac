"""A preview as a pull-request comment. All that users wrote is inside code fences, where it stays text."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from stacks.fleet.results import FleetResult, Outcome
from stacks.report import words
from stacks.report.outline import Group, groups
from stacks.report.shortening import Omissions, in_order

LIMIT = 65536
"""GitHub's, in characters. Counting bytes keeps within it however those are counted."""
MARKER = re.compile(r"<!-- stacks preview [0-9a-f]{12} -->\n")

_DIFF_SIGNS = {"create": "+", "replace": "-", "delete": "-", "update": "!"}
_TABLE_HEAD = ("| Cluster | Status | Changes | Replaced or deleted | Plan id |", "|---|---|---|---|---|")
_LONGEST_ERROR = 2000
_NAMES_IN_A_HEADING = 12


def comment(project: str, result: FleetResult, selection: Sequence[str] = ()) -> str:
    """Previews of the same project and `selection` replace each other."""
    key = sha256("\n".join([project, *sorted(selection)]).encode()).hexdigest()[:12]
    head = [f"<!-- stacks preview {key} -->\n### Plan for {_code(project)}", words.headline(result)]
    planned, rows, remarks = groups(result.with_plans), _rows(result.clusters), _remarks(result.clusters)
    cuts = in_order(planned, rows, remarks)

    def text(count: int) -> str:
        left_out = Omissions(cuts[:count])
        table = "\n".join([*_TABLE_HEAD, *shown]) if (shown := left_out.keep(rows)) else ""
        changes = (block for group in planned for block in _group(group, left_out))
        return "\n\n".join(filter(None, [*head, left_out.notice, table, *left_out.keep(remarks), *changes]))

    if len((whole := text(0)).encode()) <= LIMIT:
        return whole
    return text(bisect_left(range(len(cuts)), True, 1, key=lambda count: len(text(count).encode()) <= LIMIT))


def _rows(outcomes: Mapping[str, Outcome]) -> list[str]:
    return [
        f"| {_code(name)} | {words.status(each)} | {_tally(each)} | {_losses(each)} | {_plan_id(each)} |"
        for name, each in outcomes.items()
        if each.status != "unchanged" or words.tally(each)
    ]


def _tally(outcome: Outcome) -> str:
    return re.sub(r"\d+ (widening access|apps? not rendered)", r"**\g<0>** ⚠️", words.tally(outcome))


def _losses(outcome: Outcome) -> str:
    return f"**{len(outcome.losses)}** ⚠️" if outcome.losses else ""


def _plan_id(outcome: Outcome) -> str:
    return _code(outcome.plan_id) if outcome.plan_id and outcome.status != "failed" else ""


def _remarks(outcomes: Mapping[str, Outcome]) -> list[str]:
    said: dict[tuple[str, ...], list[str]] = {}
    for name, outcome in outcomes.items():
        message = (
            outcome.message
            if len(outcome.message) <= _LONGEST_ERROR
            else f"{outcome.message[:_LONGEST_ERROR]}..."
        )
        if lines := (*message.splitlines(), *(f"warning: {each}" for each in outcome.warnings)):
            said.setdefault(tuple(map(words.one_line, lines)), []).append(name)
    return [
        f"{_heading(names)}\n\n{_fenced('text', [f'  {each}' for each in lines])}"
        for lines, names in said.items()
    ]


def _group(group: Group, left_out: Omissions) -> Iterator[str]:
    lines = []
    for section in group.sections:
        items, deferred = left_out.keep(section.items), section.deferred if left_out.keep([section]) else ""
        lines += [f"@@ {section.title} @@"] * bool(items or deferred)
        lines += [f"# deferred: {deferred}"] * bool(deferred)
        for item in items:
            # The first column is what colours a line.
            sign, symbol = _DIFF_SIGNS.get(item.action, " "), words.SYMBOLS[item.action]
            lines.append(item.line if symbol.startswith(sign) else f"{sign} {item.line.removeprefix('~ ')}")
            lines += map(_detail, left_out.details(item))
    if lines:
        yield _heading(group.clusters) + " (the same in each)" * (len(group.clusters) > 1)
        yield _fenced("diff", lines)


def _detail(line: str) -> str:
    sign = line.lstrip()[:2]
    return f"{sign[0] if sign in ('+ ', '- ') else ' '}     {line}"


def _heading(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_IN_A_HEADING
    return f"#### {', '.join(map(_code, names[:_NAMES_IN_A_HEADING]))}" + f" and {more} more" * (more > 0)


def _fenced(language: str, lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _code(name: str) -> str:
    """For names, whose alphabets have none of these. A lock file or a state could still hold any."""
    return f"`{re.sub(r'[`|]', '?', words.one_line(name))}`"
