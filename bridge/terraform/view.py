"""A view: a temporary mirror of a folder, in which `workplace` can add, replace or hide files for tofu.

Tofu takes its configuration and its lock file from its working folder alone. So a view is a temporary
tree, in which that folder and those above it are real folders that hold a link to each true entry.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from bridge.changes import Record

Changes = Mapping[Path, Path | None]
"""By its true path, where an entry leads instead. None hides it, and a relative path stays in the view."""


class View(Record):
    top: Path
    """Stands for `/`. It is outside the project, where a `fileset` of `**` would follow its links."""
    folder: Path
    changes: dict[Path, Path | None]

    @classmethod
    def of(cls, folder: Path, changes: Changes) -> Self:
        """No link may be on the way to `folder`. Call `build` next."""
        top = Path(tempfile.mkdtemp(prefix="stacks-view-")).resolve()
        return cls(top=top, folder=folder, changes=dict(changes))

    def shown(self, path: Path) -> Path:
        return self.top / path.relative_to("/")

    def build(self) -> None:
        unfolded = self._unfolded
        for folder in unfolded:
            self.shown(folder).mkdir(parents=True, exist_ok=True)
        for path in {*self.changes, *(each for folder in unfolded for each in _entries(folder))} - unfolded:
            target = self.changes.get(path, path)
            if target and (not target.is_absolute() or os.path.lexists(target)):
                self.shown(path).symlink_to(target)

    def posing_as(self, path: Path) -> str:
        """A $PWD under which `path.cwd` and `abspath()` give `path`, and not the view's own place.

        Go trusts a $PWD that leads to the working folder, and takes `..` out of it without following links.
        So this one goes down a link and up again: to `top` for the system, and to `/` for Go.
        """
        depth = len(self.top.parts)
        deep = self.top.joinpath(".deep", *["_"] * (depth - 1))
        deep.mkdir(parents=True)
        (self.top / ".down").symlink_to(deep)
        pwd = f"{self.top}/.down{'/..' * depth}{path}"
        assert Path(pwd).samefile(self.shown(self.folder))
        return pwd

    def close(self) -> None:
        """Put what was written in the view where it would have landed without one."""
        unfolded = self._unfolded
        for folder in unfolded - {Path("/")}:
            for written in _entries(self.shown(folder)):
                path = folder / written.name
                target = self.changes.get(path, path)
                is_ours = path in unfolded or (written.is_symlink() and written.readlink() == target)
                if target and not is_ours and target.parent.is_dir():
                    carry(written, path.parent / target)
        shutil.rmtree(self.top, ignore_errors=True)

    @property
    def _unfolded(self) -> set[Path]:
        return {self.folder, *(each for path in (self.folder, *self.changes) for each in path.parents)}


def carry(source: Path, target: Path) -> None:
    """Move a file or a folder, but over nothing that is newer: after a kill, this may come days later."""
    if not os.path.lexists(target):
        shutil.move(source, target)
    elif source.is_dir() and not source.is_symlink():
        for each in _entries(source) if target.is_dir() else ():
            carry(each, target / each.name)
    elif not target.is_dir() and source.lstat().st_mtime_ns >= target.lstat().st_mtime_ns:
        shutil.move(source, target)


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        yield from list(folder.iterdir())
