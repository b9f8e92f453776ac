"""Filter drift by `ignoreDrift`, and mark the diffs that come back after every apply.

The provider plugin and `stacks drift` both use this, for Terraform resources and for Kubernetes objects.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from hashlib import sha256
from typing import Any

from bridge.changes import Attribute, Change
from bridge.values import to_json


def ignoring(patterns: Collection[str]) -> Callable[[str], bool]:
    """A pattern is MODULE.ADDRESS.ATTRIBUTE or the start of one, in which `*` stands for any text."""
    choices = "|".join(".*".join(map(re.escape, each.split("*"))) for each in patterns)
    matcher = re.compile(rf"(?:{choices})(?:[.\[]|\Z)", re.DOTALL)
    return lambda path: bool(patterns and matcher.match(path))


def sparing(live: Any, wanted: Any, path: str, is_ignored: Callable[[str], bool]) -> Any:
    """What is wanted, with the live value wherever its drift is ignored. None stands for absent."""
    if is_ignored(path):
        return live
    if not (isinstance(live, dict) and isinstance(wanted, dict)):
        return wanted
    parts = {
        key: sparing(live.get(key), wanted.get(key), f"{path}.{key}", is_ignored) for key in wanted | live
    }
    return {key: part for key, part in parts.items() if part is not None}


def without_ignored(changes: Iterable[Change], patterns: Collection[str]) -> list[Change]:
    ignored, kept = ignoring(patterns), []
    for change in changes:
        resource = f"{change.module}.{change.address}"
        left = tuple(each for each in change.attributes if not ignored(f"{resource}.{each.path}"))
        trimmed = change.model_copy(update={"attributes": left})
        # With its cause ignored, what is left of an update or a replacement is mere consequence.
        explained = change.action != "create" and left != change.attributes and not _has_cause(trimmed)
        if not ignored(resource) and not explained:
            kept.append(trimmed)
    return kept


def mark_endless(changes: Sequence[Change], survivors: Collection[str] = ()) -> list[Change]:
    """Mark the changes of one module that a repair would not end.

    `survivors` are the fingerprints of those that were still there after the last repair.
    """
    # No known value differs, so something like timestamp() makes a new one for every plan.
    computed = all((causes := _causes(each)) and all(one.unknown for one in causes) for each in changes)
    return [
        each.model_copy(update={"never_converges": computed or fingerprint(each) in survivors})
        for each in changes
    ]


def fingerprint(change: Change) -> str:
    """Of the live values, so that a later edit to the same attribute is ordinary drift again."""
    live = {each.path: each.before for each in change.attributes}
    return sha256(to_json([change.address, change.action, live]).encode()).hexdigest()[:16]


def _causes(change: Change) -> list[Attribute]:
    if change.action == "replace":
        return [each for each in change.attributes if each.forces_replacement]
    return list(change.attributes) if change.action == "update" else []


def _has_cause(change: Change) -> bool:
    return any(each.forces_replacement or not each.unknown for each in _causes(change))
