"""The copy of a module's local files that is kept with its state, and that every run works on.

With it, a module can be refreshed, ejected and destroyed after its folder is gone.
"""

import base64
import json
import os
import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from bridge.errors import BridgeError
from bridge.files import private_dir
from bridge.values import to_json

MAX_BYTES = 64 * 2**20
IGNORE_FILE = ".terraformignore"
NEVER_COPIED = (".git", ".terraform", ".terragrunt-cache", ".stacks", ".venv", "__pycache__", ".DS_Store")
STATE_FILES = ("*.tfstate", "*.tfstate.*")
CONFIG_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json", ".tfvars")
ELSEWHERE = "_modules"
"""Stands for the parent of a module given by absolute path, which differs on every machine."""

_PATH_LITERAL = re.compile(
    r"""(?:\$\{path\.(?P<base>module|root|cwd)\}/
         | "(?=\.\.?/)
         | \b(?:file\w*|templatefile)\(\s*"(?!\$\{path\.)
        )(?P<path>[^"$%*\n]*)(?P<computed>[$%*])?""",
    re.VERBOSE,
)


@dataclass
class Sources:
    """Files by their path from the project's folder, which may start with `../`."""

    files: dict[str, bytes] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)
    linked: set[str] = field(default_factory=set)
    """Other configurations' local states, which are read live."""
    watched: list[str] = field(default_factory=list)
    """Digests of files named by absolute path, which are read where they are."""

    @property
    def digest(self) -> str:
        hashes = {path: sha256(content).hexdigest() for path, content in self.files.items()}
        listing = [hashes, sorted(self.executable), sorted(self.linked), sorted(self.watched)]
        return sha256(to_json(listing).encode(errors="surrogateescape")).hexdigest()

    @property
    def depth(self) -> int:
        """How many folders above the project's the files reach."""
        return max((path.split("/").count("..") for path in (*self.files, *self.linked)), default=0)

    def pack(self) -> str:
        files = {path: base64.b64encode(content).decode() for path, content in sorted(self.files.items())}
        archive = {"files": files, "executable": sorted(self.executable), "linked": sorted(self.linked)}
        return base64.b64encode(zlib.compress(json.dumps(archive).encode())).decode()

    @classmethod
    def unpack(cls, packed: str) -> Self:
        archive = json.loads(zlib.decompress(base64.b64decode(packed)))
        files = {path: base64.b64decode(content) for path, content in archive["files"].items()}
        return cls(files, set(archive["executable"]), set(archive["linked"]))

    def write(self, base: Path, project_dir: Path) -> list[Path]:
        """Write the files as if `base` were the project's folder, and list them."""
        targets = {path: Path(os.path.normpath(base / path)) for path in (*self.files, *self.linked)}
        self._write(targets, project_dir)
        return list(targets.values())

    def write_around(self, folder: str, target: Path, project_dir: Path) -> Path:
        """Write the files with as few folders above `folder` as they need, and say where it is."""
        home = Path("/", *["_"] * self.depth)
        spots = {path: os.path.normpath(home / path) for path in (folder, *self.files, *self.linked)}
        top = os.path.commonpath(list(spots.values()))
        targets = {path: target / os.path.relpath(spot, top) for path, spot in spots.items()}
        root = targets.pop(folder)
        self._write(targets, project_dir)
        return root

    def _write(self, targets: dict[str, Path], project_dir: Path) -> None:
        for path, target in targets.items():
            private_dir(target.parent)
            target.unlink(missing_ok=True)
            if path in self.linked:
                target.symlink_to(project_dir / path)
            else:
                target.write_bytes(self.files[path])
                target.chmod(0o755 if path in self.executable else 0o644)


def portable_name(source: str) -> str:
    """What a local source is called in stored state: never an absolute path."""
    if Path(source).is_absolute():
        return f"./{ELSEWHERE}/{Path(source).name}"
    name = posixpath.normpath(source)
    return name if name == "." or name.startswith("..") else f"./{name}"


def collect(project_dir: Path, module: str | None, *, root: bool, mentioned: Iterable[str]) -> Sources:
    """A local module's folder, what its configuration names by path, and the `mentioned` files."""
    collector = _Collector(_Place(project_dir, "."))
    if module is not None:
        place = _Place(project_dir / module, posixpath.normpath(portable_name(module)))
        if not place.real.is_dir():
            raise BridgeError(f'its source "{module}" is not a folder.')
        if root:
            collector.cwd = place
        collector.add_folder(place)
    for text in mentioned:
        collector.add_mentioned(text)
    return collector.sources


@dataclass(frozen=True)
class _Place:
    real: Path
    name: str

    def __truediv__(self, relative: str) -> "_Place":
        return _Place(self.real / relative, posixpath.normpath(f"{self.name}/{relative}"))

    def holds(self, other: "_Place") -> bool:
        return other.real.resolve().is_relative_to(self.real.resolve())


class _Collector:
    def __init__(self, project: _Place) -> None:
        self.project = self.cwd = project
        self.sources = Sources()
        self._folders: set[str] = set()
        self._size = 0

    def add_folder(self, folder: _Place) -> None:
        if folder.name in self._folders:
            return
        self._folders.add(folder.name)
        ignore_file = folder.real / IGNORE_FILE
        patterns = ignore_file.read_text(encoding="utf-8-sig").splitlines() if ignore_file.exists() else []
        ignored = GitIgnoreSpec.from_lines([*NEVER_COPIED, *STATE_FILES, *patterns])
        for relative in _walk(folder.real, "", ignored, frozenset()):
            self._add_file(folder / relative, folder)

    def add_mentioned(self, text: str) -> None:
        """A variable's or a command's word, which may or may not be a path."""
        if os.path.isabs(text):  # noqa: PTH117
            if os.path.isfile(text) and os.access(text, os.R_OK):  # noqa: PTH113 - no error for odd text
                self._count(Path(text), text, "Pass something other than the path of so large a file.")
                self.sources.watched.append(sha256(Path(text).read_bytes()).hexdigest())
        elif text:
            for base in {self.cwd, self.project}:
                self._add_path(base / text, base, folder_too="/" in text)

    def _add_path(self, place: _Place, origin: _Place, *, folder_too: bool = True) -> None:
        if os.path.isfile(place.real):  # noqa: PTH113
            if place.name.endswith(".tfstate"):
                self.sources.linked.add(place.name)
            else:
                self._add_file(place, origin)
        elif folder_too and os.path.isdir(place.real) and not place.holds(self.project):  # noqa: PTH112
            self.add_folder(place)

    def _add_file(self, file: _Place, origin: _Place) -> None:
        if file.name in self.sources.files:
            return
        self._count(file.real, file.name, f"List what it does not read in {origin.name}/{IGNORE_FILE}.")
        content = self.sources.files[file.name] = file.real.read_bytes()
        if os.access(file.real, os.X_OK):
            self.sources.executable.add(file.name)
        if file.name.endswith(CONFIG_SUFFIXES):
            module = _Place(file.real.parent, posixpath.dirname(file.name) or ".")
            self._follow_paths(content.decode(errors="replace"), module)

    def _count(self, file: Path, name: str, advice: str) -> None:
        self._size += file.stat().st_size
        if self._size > MAX_BYTES:
            raise BridgeError(f"its files pass the limit of {MAX_BYTES >> 20} MiB at {name}. {advice}")

    def _follow_paths(self, configuration: str, module: _Place) -> None:
        for found in _PATH_LITERAL.finditer(configuration):
            path = posixpath.dirname(found["path"]) if found["computed"] else found["path"]
            if path.startswith("/") and not found["base"] and not found["computed"]:
                self.add_mentioned(path)
            if not path or path.startswith("/"):
                continue
            # A bare path is a module's source or a file from the working folder: try both.
            bases = {"module": {module}, None: {module, self.cwd}}.get(found["base"], {self.cwd})
            for base in bases:
                self._add_path(base / path, module)


def _walk(folder: Path, prefix: str, ignored: GitIgnoreSpec, above: frozenset[Path]) -> Iterator[str]:
    """Files below a folder, through links but not around their loops."""
    if folder.resolve() in above:
        return
    for entry in sorted(folder.iterdir()):
        relative = prefix + entry.name
        if entry.is_dir() and not ignored.match_file(f"{relative}/"):
            yield from _walk(entry, f"{relative}/", ignored, above | {folder.resolve()})
        elif entry.is_file() and not ignored.match_file(relative):
            yield relative
