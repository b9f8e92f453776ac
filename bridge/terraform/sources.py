"""Collect and pack a module's local files, which are kept in Pulumi's state.

With them, `drift` and `destroy` see the module as it was applied, even if its folder has changed or gone.
`up` always uses the files on disk.
"""

import base64
import json
import os
import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from bridge.files import private_dir
from bridge.terraform.spec import Spec
from bridge.values import to_json

MAX_BYTES = 16 * 2**20
"""Beyond this, the largest files that are not configuration are left out."""
IGNORE_FILE = ".terraformignore"
NEVER_KEPT = (".git", ".terraform", ".terragrunt-cache", ".stacks", ".venv", "__pycache__", ".DS_Store")
STATE_FILES = ("*.tfstate", "*.tfstate.*")
ELSEWHERE = "_modules"
"""Stands for the parent of a module given by absolute path, which differs on every machine."""

_CONFIGURATION = re.compile(r"[^.].*\.(tf|tofu)(\.json)?")


@dataclass
class Sources:
    """Files by their name: a path from the project's folder, which may start with `../`."""

    files: dict[str, bytes] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)

    @classmethod
    def kept_with(cls, spec: Spec) -> Self:
        if not spec.files:
            return cls()
        archive = json.loads(zlib.decompress(base64.b64decode(spec.files.value)))
        files = {name: base64.b64decode(content) for name, content in archive["files"].items()}
        return cls(files, set(archive["executable"]))

    @property
    def digest(self) -> str:
        hashes = {name: sha256(content).hexdigest() for name, content in self.files.items()}
        return sha256(to_json([hashes, sorted(self.executable)]).encode(errors="surrogateescape")).hexdigest()

    @property
    def depth(self) -> int:
        """How many folders above the project's the files reach."""
        return max((name.split("/").count("..") for name in self.files), default=0)

    def pack(self) -> str:
        files = {name: base64.b64encode(content).decode() for name, content in sorted(self.files.items())}
        archive = {"files": files, "executable": sorted(self.executable), "linked": []}
        return base64.b64encode(zlib.compress(json.dumps(archive).encode())).decode()

    def write(self, base: Path) -> None:
        """As if `base` were the project's folder."""
        self.write_each({name: Path(os.path.normpath(base / name)) for name in self.files})

    def write_each(self, targets: Mapping[str, Path]) -> None:
        for name, target in targets.items():
            private_dir(target.parent)
            target.write_bytes(self.files[name])
            target.chmod(0o755 if name in self.executable else 0o644)


def portable_name(source: str) -> str:
    """What a local source is called in stored state, and in `path.module`: never an absolute path."""
    if Path(source).is_absolute():
        return f"./{ELSEWHERE}/{Path(source).name}"
    name = posixpath.normpath(source)
    return name if name == "." or name.startswith("..") else f"./{name}"


def origin(project_dir: Path, spec: Spec) -> Path:
    """The folder to which the names of the module's files are relative."""
    return (project_dir / spec.location).parent.parent.resolve() if spec.location else project_dir.resolve()


def on_disk(project_dir: Path, spec: Spec, name: str) -> Path:
    """Where one of the module's files or folders is."""
    first, _, rest = posixpath.normpath(name).partition("/")
    if spec.location and first == ELSEWHERE:
        return Path(os.path.normpath((project_dir / spec.location).parent / rest))
    return Path(os.path.normpath(origin(project_dir, spec) / name))


def is_configuration(name: str) -> bool:
    return _CONFIGURATION.fullmatch(posixpath.basename(name)) is not None


def configuration_in(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in entries if is_configuration(each.name) and each.is_file()]


def collect(project_dir: Path, spec: Spec, scripts: Iterable[str]) -> Sources:
    """The local folders that tofu named as the module's, and its hooks' scripts."""
    needed = {posixpath.normpath(each): project_dir / each for each in scripts}
    others: dict[str, Path] = {}
    for name in spec.interface.get("folders", ()):
        folder = on_disk(project_dir, spec, name)
        needed |= {posixpath.normpath(f"{name}/{each.name}"): each for each in configuration_in(folder)}
        others |= {posixpath.normpath(f"{name}/{each}"): folder / each for each in _files_in(folder)}
    room = MAX_BYTES
    for size, name in sorted((file.stat().st_size, name) for name, file in others.items()):
        if (room := room - size) >= 0:
            needed.setdefault(name, others[name])
    return Sources(
        {name: file.read_bytes() for name, file in needed.items()},
        {name for name, file in needed.items() if os.access(file, os.X_OK)},
    )


def _files_in(folder: Path) -> Iterator[str]:
    ignore_file = folder / IGNORE_FILE
    patterns = ignore_file.read_text(encoding="utf-8-sig").splitlines() if ignore_file.exists() else []
    return _walk(folder, "", GitIgnoreSpec.from_lines([*NEVER_KEPT, *STATE_FILES, *patterns]), frozenset())


def _walk(folder: Path, prefix: str, ignored: GitIgnoreSpec, above: frozenset[Path]) -> Iterator[str]:
    """The readable files below a folder, through links but not around their loops."""
    if folder.resolve() in above or not os.access(folder, os.R_OK | os.X_OK):
        return
    for entry in sorted(folder.iterdir()):
        relative = prefix + entry.name
        if entry.is_dir() and not ignored.match_file(f"{relative}/"):
            yield from _walk(entry, f"{relative}/", ignored, above | {folder.resolve()})
        elif entry.is_file() and os.access(entry, os.R_OK) and not ignored.match_file(relative):
            yield relative
