"""The annotations, labels, ConfigMap keys and values that one cluster publishes, for the consumer checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from gitops.keys import Source, key_name, readable
from gitops.paths import lookup
from gitops.spec import HandoffSpec
from gitops.unknown import is_unknown


@dataclass(frozen=True)
class ConsumerView:
    handoff: HandoffSpec
    project_dir: Path
    fetch_charts: bool = False
    """Whether charts in Helm repositories are fetched and rendered, or only their values read."""
    published: bool = True
    """False for a cluster with no API, which has neither a Secret nor a ConfigMap."""

    @cached_property
    def _readable(self) -> dict[str, Any]:
        everything = readable(self.handoff)
        return {k: v for k, v in everything.items() if self.published or k.startswith(key_name("path", ""))}

    def all(self, source: Source) -> dict[str, Any]:
        prefix = key_name(source, "")
        return {k.removeprefix(prefix): value for k, value in self._readable.items() if k.startswith(prefix)}

    def has(self, source: Source, key: str) -> bool:
        """A value that is not known yet may turn out to be a map, with any keys."""
        if key_name(source, key) in self._readable:
            return True
        if source == "path":
            try:
                lookup(self.handoff.values, tuple(key.split(".")))
            except KeyError:
                return False
            return True
        return source != "label" and any(key.startswith(f"{each}_") for each in self._open_keys())

    def _open_keys(self) -> Iterator[str]:
        for key, each in self.handoff.flat.items():
            if each.keys[0] == "custom" and is_unknown(each.text):
                yield key

    def in_repo(self, path: str) -> Path | None:
        """A path from the root of the Git repository, if this checkout has it."""
        roots = (each for each in self.project_dir.parents if (each / ".git").exists())
        places = (root / path.lstrip("/") for root in (self.project_dir, *islice(roots, 1)))
        return next((each.resolve() for each in places if not is_unknown(path) and each.exists()), None)

    def value(self, source: Source, key: str) -> Any:
        return self._readable.get(key_name(source, key))
