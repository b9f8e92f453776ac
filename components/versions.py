"""The versions that a kind of cluster has besides charts and providers: Kubernetes', and its cloud's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bridge.terraform.state import Instance

KUBERNETES = "kubernetes"


def in_order(version: str) -> tuple[tuple[int, ...], bool, tuple[int, ...]]:
    """A key to sort by. A version with a suffix, such as `-rc.1`, comes before the same one without."""
    release, _, suffix = version.partition("+")[0].partition("-")
    numbers, later = (tuple(map(int, re.findall(r"\d+", each))) for each in (release, suffix))
    return numbers, not suffix, later


@dataclass(frozen=True)
class VersionSetting:
    name: str
    version: str | None
    """None where the cloud chooses."""
    keys: tuple[str, ...] = ()
    """Where it is in the cluster's entry."""
    why_fixed: str = ""
    """Without `keys`, why no setting moves it."""
    variant: str = ""
    """A version fits another cluster only if this is the same there."""
    published_at: tuple[str, ...] = ()
    """Where the values file has it, if it is a chart's value."""


@dataclass(frozen=True)
class CloudAnswer:
    live: Mapping[str, str] = field(default_factory=dict)
    offered: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ClusterVersions:
    """This base is a cluster whose cloud is not asked. Everything is by a setting's name."""

    settings: Sequence[VersionSetting] = ()
    has_engine_chart: bool = True
    """Whether the GitOps engine is installed from its Helm chart."""

    def applied(self, resources: Iterable[Instance]) -> dict[str, str]:
        """As the resources in the state of the module `cluster` have them."""
        return {}

    def ask(
        self, handoff: Mapping[str, Any], environ: Mapping[str, str], kubernetes: str | None = None
    ) -> CloudAnswer:
        """What runs, and what the cloud offers for that version of Kubernetes, or for this one."""
        return CloudAnswer()
