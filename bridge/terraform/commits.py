"""Read and check out the commits of modules that come from Git, so every checkout uses the applied ones.

`downloads` and `discovery` call this on the clones that `tofu get` made.
"""

import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TypedDict

from bridge.errors import BridgeError
from bridge.terraform.manifest import Manifest

_SUBFOLDER = re.compile(r"(?<!:)//(?!/)[^?]*")


class Commit(TypedDict):
    id: str
    source: str
    """A digest of its URL, which may hold a credential."""
    branch: bool


class Clones:
    def __init__(self, manifest: Manifest, environ: Mapping[str, str]) -> None:
        self._manifest = manifest
        # Under a Git hook, these would lead to the project's repository.
        self._environ = {
            k: v for k, v in environ.items() if not re.match("GIT_(DIR|WORK_TREE|INDEX_FILE)", k)
        }

    def commits(self, keys: Collection[str]) -> dict[str, Commit]:
        return {
            key: Commit(
                id=self._git(key, "rev-parse", "HEAD"), source=source, branch=self._is_on_a_branch(key)
            )
            for key, source in self._sources().items()
            if key in keys
        }

    def on_a_branch(self) -> list[Path]:
        return [self._folder(key) for key in self._sources() if self._is_on_a_branch(key)]

    def move_to(self, commits: Mapping[str, Commit]) -> bool:
        """Check these commits out. True if any clone moved, and so may call other modules now."""
        moved = False
        for key, source in self._sources().items():
            wanted = commits.get(key)
            if wanted and wanted["source"] == source and self._git(key, "rev-parse", "HEAD") != wanted["id"]:
                if self._run(key, "cat-file", "-e", wanted["id"]).returncode:
                    self._git(key, "fetch", "origin", wanted["id"])
                self._git(key, "reset", "--hard", wanted["id"])
                self._git(key, "submodule", "update", "--init", "--recursive")
                moved = True
        return moved

    def _sources(self) -> dict[str, str]:
        """By key, for those that are there."""
        urls = {
            key: _SUBFOLDER.sub("", each["Source"].replace(":///", ":/"))
            for key, each in self._manifest.read().items()
            if each["Source"].startswith("git::") and self._folder(key).is_dir()
        }
        clones = {url: self._folder(key) / ".git" for key, url in urls.items() if self._is_a_clone(key)}
        for key, url in urls.items():
            # A second call of one URL gets a copy of the first's files alone.
            if url in clones and not self._is_a_clone(key):
                shutil.copytree(clones[url], self._folder(key) / ".git", symlinks=True)
        return {key: sha256(url.encode()).hexdigest()[:12] for key, url in urls.items() if url in clones}

    def _folder(self, key: str) -> Path:
        return self._manifest.data_dir / "modules" / key

    def _is_a_clone(self, key: str) -> bool:
        return (self._folder(key) / ".git").is_dir()

    def _is_on_a_branch(self, key: str) -> bool:
        return self._run(key, "symbolic-ref", "--quiet", "HEAD").returncode == 0

    def _git(self, key: str, *arguments: str) -> str:
        reply = self._run(key, *arguments)
        if reply.returncode:
            raise BridgeError(f"`git {' '.join(arguments)}` failed for its source: {reply.stderr.strip()}")
        return reply.stdout.strip()

    def _run(self, key: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["git", *arguments],
            cwd=self._folder(key),
            env=self._environ,
            start_new_session=True,  # The first Ctrl-C lets what is in flight finish.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
