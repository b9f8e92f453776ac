"""A cluster's version and kinds: a chart may ask for them, and they tell which objects have a namespace."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Self

from bridge.kube.api import Api


def _built_in() -> dict[tuple[str, str], bool]:
    lines = files("stacks.manifests").joinpath("kinds.txt").read_text(encoding="utf-8").splitlines()[1:]
    rows = (each.split() for each in lines)
    return {(version, kind.rstrip("*")): "*" not in kind for version, *kinds in rows for kind in kinds}


@dataclass(frozen=True)
class Capabilities:
    version: str = "1.34.0"
    kinds: Mapping[tuple[str, str], bool] = field(default_factory=_built_in)
    """By API version and kind, whether it is namespaced."""

    @classmethod
    def of(cls, api: Api) -> Self:
        kinds = api.kinds()
        return cls(api.version(), kinds) if kinds else cls(api.version())

    def at(self, version: str | None) -> "Capabilities":
        """For a cluster whose handoff has this version, which may be ahead of the live one."""
        if not version or not version[0].isdigit() or f"{self.version}.".startswith(f"{version}."):
            return self
        return Capabilities(version if version.count(".") > 1 else f"{version}.0", self.kinds)

    @property
    def api_versions(self) -> list[str]:
        """Argo CD gives Helm each API version alone, and with each of its kinds."""
        return sorted({each for version, kind in self.kinds for each in (version, f"{version}/{kind}")})

    def is_namespaced(self, api_version: str, kind: str) -> bool | None:
        return self.kinds.get((api_version, kind))
