"""What `stacks check` prints: its findings, how many consumers it checked, and each that it did not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from stacks.contract.consumers import Finding, findings_of
from stacks.contract.findings import Review
from stacks.report.words import one_line


class Consumer(NamedTuple):
    file: str
    name: str


@dataclass(frozen=True)
class Checked:
    """One cluster's."""

    findings: Sequence[Finding]
    whole: frozenset[Consumer] = frozenset()
    gaps: Sequence[tuple[Consumer, str]] = ()
    """What was not checked, or only in part, with the reason."""
    bystanders: frozenset[str] = frozenset()
    """The ApplicationSets that make nothing from this cluster's handoff."""

    @classmethod
    def of(cls, reviews: Sequence[Review]) -> Self:
        named = [
            (Consumer(each.file, f"app {each.app}" if each.app else each.title), each) for each in reviews
        ]
        gaps = list(dict.fromkeys((name, reason) for name, each in named for reason in each.gaps))
        whole = frozenset(name for name, each in named if each.is_consumer) - {name for name, _ in gaps}
        idle = (
            e.title
            for e in reviews
            if e.title.startswith("ApplicationSet ") and not (e.is_consumer or e.gaps)
        )
        return cls(findings_of(reviews), whole, gaps, frozenset(each.partition(" ")[2] for each in idle))


def as_json(results: Mapping[str, Checked]) -> dict[str, Any]:
    clusters = {
        name: {
            "status": "failed" if each.findings else "unchanged",
            "findings": [asdict(one) for one in each.findings],
            "checked": len(each.whole),
            "notSelectedBy": sorted(each.bystanders),
            "notChecked": [{"file": one.file, "consumer": one.name, "reason": why} for one, why in each.gaps],
        }
        for name, each in results.items()
    }
    return {"clusters": clusters}


def as_text(results: Mapping[str, Checked]) -> Iterator[str]:
    findings = [one for each in results.values() for one in each.findings]
    yield from (one_line(str(each)) for each in findings)
    gaps: dict[tuple[Consumer, str], list[str]] = {}
    for name, each in results.items():
        for gap in each.gaps:
            gaps.setdefault(gap, []).append(name)
    for (consumer, reason), names in gaps.items():
        clusters = names[0] if len(names) == 1 else _count(len(names), "cluster")
        yield one_line(f"not checked: {consumer.file}: {consumer.name}, for {clusters}: {reason}")
    if results and (idle := frozenset.intersection(*(each.bystanders for each in results.values()))):
        yield one_line(f"These ApplicationSets select none of the clusters: {', '.join(sorted(idle))}")
    partly = {consumer for consumer, _ in gaps}
    whole = {one for each in results.values() for one in each.whole} - partly
    yield (
        f"Found {_count(len(findings), 'problem')}. "
        f"Checked {_count(len(whole), 'consumer')}, for {_count(len(results), 'cluster')}."
        + f" {len(partly)} more {'was' if len(partly) == 1 else 'were'} not checked, or only in part."
        * bool(partly)
    )


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
