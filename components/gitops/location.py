"""The stack output that lets a command find a published handoff again, and follow it to the apps."""

from bridge.kube.target import HelmRelease, Target
from gitops.flat import AddonNames


class HandoffLocation(Target):
    engine: str
    route: str
    config_map: str
    addon_names: dict[str, AddonNames]
    has_root: bool
    releases: tuple[HelmRelease, ...]
