"""Refuse a plan that takes a Kubernetes control plane back, or past a minor version.

The cloud would refuse it too, but only once the plan's earlier steps have been applied.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bridge.changes import Change
from bridge.errors import Refused

_VERSION_IN = {"aws_eks_cluster": "version", "azurerm_kubernetes_cluster": "kubernetes_version"}
"""By resource type, the attribute."""
_MINOR = re.compile(r"1\.(\d+)(\.\d+)?")


class Upgrade(NamedTuple):
    address: str
    before: int
    after: int
    """Both are minor versions: 34 for 1.34."""


def upgrades_in(changes: Iterable[Change]) -> Iterator[Upgrade]:
    """A cluster that is replaced for another reason starts anew, at any version."""
    for change in changes:
        for each in change.attributes if change.resource_type in _VERSION_IN else ():
            in_place = change.action in ("update", "import", "move") or each.forces_replacement
            if each.path == _VERSION_IN[change.resource_type] and in_place:
                before, after = (_MINOR.fullmatch(str(it)) for it in (each.before, each.after))
                if before and after and before[1] != after[1]:
                    yield Upgrade(change.address, int(before[1]), int(after[1]))


def objection(before: int, after: int) -> str | None:
    if after < before:
        return f"Kubernetes cannot go back from 1.{before} to 1.{after}. Set its version to 1.{before}."
    if after > before + 1:
        return (
            f"Kubernetes upgrades one minor version at a time, and not from 1.{before} to 1.{after}. "
            f"Go to 1.{before + 1} first."
        )
    return None


def refuse_a_leap(changes: Iterable[Change]) -> None:
    for address, before, after in upgrades_in(changes):
        if reason := objection(before, after):
            raise Refused(f"{address}: {reason}")
