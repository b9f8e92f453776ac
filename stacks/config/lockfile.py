"""stacks.lock, which users commit: provider and chart versions, and where each cluster's state is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock
from pydantic import ConfigDict

from bridge.files import private_dir, write_atomically
from bridge.settings import Settings
from bridge.terraform.spec import Pins
from bridge.terraform.store import StateStore
from stacks.config import document, explain
from stacks.config.errors import ConfigError, Mistake
from stacks.config.model import FormatVersion

FILE_NAME = "stacks.lock"
HEADER = "# Written by `stacks up` and `stacks upgrade`. Commit it.\n"


class Deployed(Settings):
    name: str
    project: str
    state: StateStore


class OwnPins(Settings):
    """Where one cluster differs from the fleet."""

    charts: dict[str, str] = {}
    providers: dict[str, dict[str, str]] = {}


class LockFile(Settings):
    model_config = ConfigDict(frozen=False)

    version: FormatVersion = 1
    clusters: dict[str, Deployed] = {}
    """By id."""
    charts: dict[str, str] = {}
    """By addon."""
    providers: dict[str, dict[str, str]] = {}
    """By module source, the version of each provider."""
    overrides: dict[str, OwnPins] = {}
    """By cluster id. They beat `charts` and `providers`, which are the fleet's."""
    hashes: dict[str, dict[str, list[str]]] = {}
    """By provider and version: the registry's checksums, which cover Linux and macOS."""

    @classmethod
    def read(cls, project_dir: Path) -> Self:
        file = project_dir / FILE_NAME
        return cls._parse(file, document.read_text(file)).model_copy(deep=True) if file.exists() else cls()

    @classmethod
    @lru_cache(maxsize=1)  # Every cluster of a fleet reads it several times.
    def _parse(cls, file: Path, text: str) -> Self:
        mistakes: list[Mistake] = []
        root = document.parse(text, file, mistakes)
        lock, problems = explain.validate(cls, root.plain())
        mistakes += [Mistake(root.nearest(keys).place, each.path, each.message) for keys, each in problems]
        if lock is None or mistakes:
            raise ConfigError(mistakes)
        return lock

    @classmethod
    @contextmanager
    def editing(cls, project_dir: Path) -> Iterator[Self]:
        with FileLock(private_dir(project_dir / ".stacks") / "stacks.lock.lock"):
            lock = cls.read(project_dir)
            before = lock._content()
            yield lock
            if lock._content() != before:
                write_atomically(project_dir / FILE_NAME, lock._text().encode(), mode=0o644)

    def charts_of(self, cluster_id: str) -> dict[str, str]:
        own = self.overrides.get(cluster_id)
        return self.charts | (own.charts if own else {})

    def providers_of(self, cluster_id: str) -> dict[str, dict[str, str]]:
        own = self.overrides[cluster_id].providers if cluster_id in self.overrides else {}
        return {
            source: self.providers.get(source, {}) | own.get(source, {}) for source in self.providers | own
        }

    def pins(self, cluster_id: str = "") -> dict[str, Pins]:
        """By module source. Without a cluster, the fleet's."""
        return {
            source: {
                address: {"version": version, "hashes": self.hashes.get(address, {}).get(version, [])}
                for address, version in versions.items()
            }
            for source, versions in self.providers_of(cluster_id).items()
        }

    def pin_chart(self, cluster_id: str, name: str, version: str) -> None:
        """For this cluster alone."""
        own = self.overrides.setdefault(cluster_id, OwnPins())
        _override(self.charts, own.charts, name, version)

    def pin_provider(self, cluster_id: str, source: str, address: str, version: str) -> None:
        """For this cluster alone."""
        own = self.overrides.setdefault(cluster_id, OwnPins())
        _override(self.providers.get(source, {}), own.providers.setdefault(source, {}), address, version)

    def keep_hashes(self, used: Pins) -> None:
        for address, pin in used.items():
            if pin["hashes"]:
                known = self.hashes.setdefault(address, {}).get(pin["version"], [])
                self.hashes[address][pin["version"]] = sorted({*known, *pin["hashes"]})

    def _content(self) -> Any:
        return _without_empty_maps(self.model_dump(by_alias=True, exclude_none=True))

    def _text(self) -> str:
        return HEADER + yaml.dump(self._content(), Dumper=yaml.CSafeDumper, allow_unicode=True)


def _override(fleets: Mapping[str, str], own: dict[str, str], key: str, version: str) -> None:
    if fleets.get(key) == version:
        own.pop(key, None)
    else:
        own[key] = version


def _without_empty_maps(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: kept for key, each in value.items() if (kept := _without_empty_maps(each)) != {}}
