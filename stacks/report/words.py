"""The words for a change, which the terminal, comments, pages and notifications share."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bridge.changes import SENSITIVE, Action, Attribute
from gitops.unknown import UNKNOWN
from stacks.fleet.results import FleetResult, Outcome, counted

SYMBOLS: dict[Action, str] = {
    "create": "+",
    "update": "~",
    "replace": "-/+",
    "delete": "-",
    "import": "<=",
    "move": "->",
    "forget": ".",
}
WIDENS = "WIDENS"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def tally(outcome: Outcome) -> str:
    """What a cluster's changes come to."""
    endless = sum(each.never_converges for each in outcome.drift)
    if outcome.status == "drifted":
        parts = [f"{len(outcome.drift) - endless} to repair"] * (len(outcome.drift) > endless)
    elif outcome.status == "failed" and not (outcome.applied or outcome.denied):
        parts = []
    else:
        parts = [counted(outcome.changes, done=outcome.applied)]
        parts += [f"{len(outcome.deferred)} deferred"] * bool(outcome.deferred and not outcome.applied)
        wider = 0 if outcome.applied else outcome.widenings
        parts += [f"{wider} widening access"] * bool(wider)
    if outcome.manifests and outcome.status != "failed":
        objects, unseen = len(outcome.manifests.objects), len(outcome.manifests.not_rendered)
        parts += [f"{objects} object{'s' * (objects > 1)} in apps"] * bool(objects)
        parts += [f"{unseen} app{'s' * (unseen > 1)} not rendered"] * bool(unseen)
    parts += [f"{endless} never converging"] * bool(endless)
    return ", ".join(filter(None, parts))


def status(outcome: Outcome) -> str:
    """As a preview means it."""
    if outcome.removed or outcome.denied:
        return "removed" if outcome.removed else "denied"
    return "to change" if outcome.status == "changed" else outcome.status


def headline(result: FleetResult) -> str:
    """`3 clusters: 2 to change, 1 unchanged.`"""
    counts, total = Counter(map(status, result.clusters.values())), len(result.clusters)
    if not total:
        return "No cluster is affected."
    parts = ", ".join(f"{count} {word}" for word, count in sorted(counts.items()))
    return f"{total} cluster{'s' * (total > 1)}: {parts}."


def before(attribute: Attribute) -> str:
    return SENSITIVE if attribute.sensitive else value(attribute.before)


def after(attribute: Attribute) -> str:
    return SENSITIVE if attribute.sensitive else UNKNOWN if attribute.unknown else value(attribute.after)


def value(given: Any) -> str:
    return one_line(json.dumps(given, ensure_ascii=False))


def noted(text: str, notes: Iterable[str]) -> str:
    joined = "; ".join(filter(None, notes))
    return f"{text}  ({joined})" if joined else text


def one_line(text: str) -> str:
    """Users' text can then neither start a line of its own, nor move a terminal's cursor."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
