"""Choose what a comment leaves out when the plan is too long for it, and say what that was."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from stacks.report.outline import Group, Item

T = TypeVar("T")


class Cut(NamedTuple):
    part: object
    what: str
    """In the plural, with `{}` for how many."""
    only_details: bool = False


def in_order(groups: Sequence[Group], rows: Sequence[str], remarks: Sequence[str]) -> list[Cut]:
    """All that can go, the least important first. Losses and widenings are the last."""
    sections = [section for group in groups for section in group.sections]
    items = [item for section in reversed(sections) for item in section.items]
    plain, grave = [each for each in items if not each.is_grave], [each for each in items if each.is_grave]

    def details_of(chosen: list[Item], what: str) -> list[Cut]:
        longest_first = sorted(chosen, key=lambda each: -sum(map(len, each.details)))
        return [Cut(each, what, only_details=True) for each in longest_first if each.details]

    return [
        *details_of(plain, "the details of {} changes"),
        *(Cut(each, "{} changes that lose and widen nothing") for each in plain),
        *(Cut(each, "{} errors and warnings") for each in reversed(remarks)),
        *(Cut(each, "{} deferred modules") for each in sections if each.deferred),
        *details_of(grave, "the details of {} LOSSES AND WIDENINGS"),
        # A few rows stay to the end, since they have the plans' ids.
        *(Cut(each, "{} rows of the table") for each in reversed(rows[50:])),
        *(Cut(each, "{} LOSSES AND WIDENINGS") for each in grave),
    ]


class Omissions:
    def __init__(self, cuts: Sequence[Cut]) -> None:
        self._whole = {id(each.part) for each in cuts if not each.only_details}
        self._details = {id(each.part) for each in cuts if each.only_details}
        self._counts = Counter(e.what for e in cuts if not (e.only_details and id(e.part) in self._whole))

    @property
    def notice(self) -> str:
        listed = "; ".join(what.format(count) for what, count in reversed(self._counts.items()))
        whole = "The job's log, or `stacks preview`, has the whole plan."
        return listed and f"**Shortened to fit a comment. Left out: {listed}.** {whole}"

    def keep(self, parts: Iterable[T]) -> list[T]:
        return [each for each in parts if id(each) not in self._whole]

    def details(self, item: Item) -> Sequence[str]:
        return () if id(item) in self._details else item.details
