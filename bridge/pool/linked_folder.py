"""The working folder of a pooled provider, filled with symlinks to the files of the module that it serves.

A running process cannot be moved to another folder, so `provider` changes the links for each lease. Relative
paths then resolve as they would without the pool.
"""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

_DEPTH = 24
"""How many `..` steps a relative path may take."""
_DOWN = ".stacks-down"


class LinkedFolder:
    def __init__(self, parent: Path) -> None:
        self._top = Path(tempfile.mkdtemp(dir=parent))
        self.path = self._top.joinpath(*[_DOWN] * _DEPTH)
        self.path.mkdir(parents=True)
        self._linked: dict[Path, set[str]] = {}
        self._lock = threading.Lock()

    def show(self, folder: Path, *, with_parents: bool) -> None:
        """Link the entries that `folder` has now. An apply may make a file and then upload it."""
        levels = [(self.path, folder)]
        if with_parents:
            levels += zip(self.path.parents[: _DEPTH - 1], folder.parents, strict=False)
        with self._lock:
            for ours, theirs in levels:
                linked = self._linked.setdefault(ours, set())
                for name in _names_in(theirs) - linked:
                    with suppress(FileExistsError):
                        (ours / name).symlink_to(theirs / name)
                        linked.add(name)

    def empty(self) -> bool:
        """Remove the links. False if the provider, or a program that it ran, has left a file of its own."""
        with self._lock:
            for ours, names in self._linked.items():
                for name in names:
                    (ours / name).unlink(missing_ok=True)
            used, self._linked = self._linked, {}
        return not any(_names_in(each) - {_DOWN} for each in used)

    def remove(self) -> None:
        shutil.rmtree(self._top, ignore_errors=True)


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208 It is asked before every call.
    except OSError:
        return set()
