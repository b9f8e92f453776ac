"""The files that apps are rendered from: those in the checkout, and a `Snapshot` of them to keep."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from stacks.manifests import kustomize
from stacks.manifests.errors import Unavailable
from stacks.manifests.programs import output_of

_NEVER_IN_GIT = {".git", ".stacks", ".terraform", ".venv", "__pycache__", "node_modules"}
_PINNED = re.compile(r"[0-9a-f]{40}|v?\d+\.\d+\.\d+.*|refs/tags/.*")


@dataclass(frozen=True)
class Checkout:
    """The project's folder and the Git repository around it, if there is one."""

    project_dir: Path
    _read: dict[Path, dict[str, bytes]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def top(self) -> Path:
        folders = (self.project_dir, *self.project_dir.parents)
        return next((each for each in folders if (each / ".git").exists()), self.project_dir)

    def root_with(self, path: str) -> Path | None:
        """The folder from which a repository's path leads to something: the project's, or else Git's."""
        inside = posixpath.normpath(path.lstrip("/"))
        roots = () if inside.startswith("..") else (self.project_dir, self.top)
        return next((each for each in roots if (each / inside).exists()), None)

    def locate(self, path: str) -> Path | None:
        return (root := self.root_with(path)) and root / posixpath.normpath(path.lstrip("/"))

    def read(self, place: Path) -> dict[str, bytes]:
        """By their paths from there. Many clusters have the same chart, and it is read once."""
        if place not in self._read:
            self._read[place] = {
                e.relative_to(place).as_posix(): e.read_bytes() for e in self._files_under(place)
            }
        return self._read[place]

    def _files_under(self, place: Path) -> list[Path]:
        """Those that a commit of everything would have. Links are followed, as Argo CD follows them."""
        if not place.is_dir():
            return [place] if place.is_file() else []
        try:
            listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
            names = output_of(listing, Unavailable, cwd=place).split("\0")[:-1]
        except Unavailable:
            names = []
        found = []
        # A folder that Git ignores whole, or that is in no repository, is taken as it is.
        for each in [place / name for name in names] or place.iterdir():
            is_circle = each.is_symlink() and place.resolve().is_relative_to(each.resolve())
            if (
                each.name not in _NEVER_IN_GIT
                and not is_circle
                and each.resolve().is_relative_to(self.top.resolve())
            ):
                found += self._files_under(each)
        return sorted(found)

    def is_pinned(self, revision: str) -> bool:
        """Whether it names a tag or a commit, which no edit changes."""
        return bool(_PINNED.fullmatch(revision)) or revision in self._tags

    @cached_property
    def _tags(self) -> set[str]:
        with suppress(Unavailable):
            return set(output_of(["git", "tag"], Unavailable, cwd=self.top).split())
        return set()

    @cached_property
    def remotes(self) -> list[str]:
        with suppress(Unavailable):
            return output_of(
                ["git", "config", "--get-regexp", r"^remote\..*\.url$"], Unavailable, cwd=self.top
            ).split()[1::2]
        return []

    def commit(self, *names: str) -> str | None:
        """Of the first of these that Git knows."""
        for name in names if (self.top / ".git").exists() else ():
            with suppress(Unavailable):
                command = ["git", "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"]
                return output_of(command, Unavailable, cwd=self.top).strip()
        return None

    def unpushed(self, url: str, path: str, synced: str) -> str | None:
        """What to say if a commit of this repository lacks what the checkout has committed under a path."""
        is_ours = address_of(url) in map(address_of, self.remotes)
        # A commit that is not here is newer than our last fetch, and so has all that this had.
        known = self.commit(synced, "@{upstream}") if is_ours else None
        with suppress(Unavailable):
            differing = ["git", "--literal-pathspecs", "diff", "--name-only", f"{known}...HEAD", "--", path]
            if known and output_of(differing, Unavailable, cwd=self.top):
                return f"is at {synced[:12]}, which lacks this commit's changes to {path}. Push or merge them"
        return None

    def copy_at(self, commit: str, scratch: Path) -> Path:
        """The repository's files at a commit. It uses an index of its own, so the repository is untouched."""
        tree, index = scratch / "tree", {"GIT_INDEX_FILE": str(scratch / "index")}
        (tree / ".git").mkdir(parents=True)
        for words in (
            ["read-tree", "--no-sparse-checkout", commit],
            ["checkout-index", "--all", f"--prefix={tree}/"],
        ):
            output_of(["git", *words], Unavailable, cwd=self.top, variables=index)
        return tree

    def within(self, copy: Path) -> "Checkout":
        return Checkout(copy / self.project_dir.relative_to(self.top))


def address_of(url: str) -> str:
    """Of a Git repository: the same for SSH and HTTPS."""
    bare = re.sub(r"^(\w+://)?([^/@]*@)?", "", url.lower().rstrip("/")).removesuffix(".git")
    return re.sub(r":(?!\d+/)", "/", bare, count=1)


def dependencies_of(chart: Path) -> list[dict[str, Any]]:
    found = []
    for name in ("Chart.yaml", "requirements.yaml"):
        # Helm will say what is wrong with a file that is broken.
        with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            found += yaml.load((chart / name).read_bytes(), yaml.BaseLoader)["dependencies"]
    return [each for each in found if isinstance(each, dict)]


def with_local_dependencies(root: Path, path: str) -> list[str]:
    """A folder's path, and those of a chart's `file://` dependencies, or of a Kustomization's bases."""
    paths = [posixpath.normpath(path)]
    for each in paths:
        repositories = (str(one.get("repository")) for one in dependencies_of(root / each))
        charts = [one.removeprefix("file://") for one in repositories if one.startswith("file://")]
        for relative in (*charts, *kustomize.bases_of(root / each)):
            other = posixpath.normpath(posixpath.join(each, relative))
            if other not in paths and not other.startswith(("..", "/")):
                paths.append(other)
    return paths


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By their paths in the repository."""

    @cached_property
    def digests(self) -> dict[str, str]:
        """Git may change line ends as it checks a file out, so those do not count."""
        texts = ((name, each.replace(b"\r\n", b"\n")) for name, each in sorted(self.files.items()))
        return {name: sha256(each).hexdigest()[:12] for name, each in texts}

    @property
    def digest(self) -> str:
        return sha256(repr(self.digests).encode()).hexdigest()[:16]

    def under(self, paths: Iterable[str]) -> dict[str, str]:
        """The digests of the files at or under these paths."""
        starts = tuple("" if each == "." else f"{each}/" for each in paths)
        return {name: each for name, each in self.digests.items() if f"{name}/".startswith(starts)}

    def write_to(self, folder: Path) -> Path:
        for file, content in self._inside(folder):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return folder

    def _inside(self, folder: Path) -> Iterator[tuple[Path, bytes]]:
        for name, content in self.files.items():
            if (file := folder / name).resolve().is_relative_to(folder.resolve()):
                yield file, content
