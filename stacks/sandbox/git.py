"""The Git repository that Argo CD syncs from."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bridge.files import write_atomically
from stacks.sandbox.home import Home, SandboxError

REPOSITORY = "platform.git"
BRANCH = "main"


def create(home: Home) -> None:
    bare = home.git / REPOSITORY
    _git(home.root, "init", "--bare", "--template=", bare)
    _git(bare, "symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
    _git(bare, "config", "http.receivepack", "true")
    first = _git(bare, "commit-tree", "-m", "Start the sandbox", _git(bare, "mktree"))
    _git(bare, "update-ref", "HEAD", first)


def commit_folders(home: Home, folders: Mapping[str, Path], *, edits: bool = True) -> None:
    """Put each folder at its path if it changed since the last time. What others pushed elsewhere stays."""
    receipt = home.git / "committed.json"
    committed: dict[str, str] = json.loads(receipt.read_bytes()) if receipt.exists() else {}
    folders = {path: folder for path, folder in folders.items() if edits or path not in committed}
    digests = {path: _digest(folder) for path, folder in folders.items()}
    changed = [path for path in folders if digests[path] != committed.get(path)]
    if not changed:
        return
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch).resolve()
        _git(clone, "clone", "--template=", home.git / REPOSITORY, ".")
        for path in sorted(folders, key=Path):  # A folder goes in before those inside it.
            if any(map(Path(path).is_relative_to, changed)):
                _replace(clone, path, folders[path])
        _git(clone, "add", "--all", "--force")
        _git(clone, "commit", "--allow-empty", "--message", f"Serve {', '.join(changed)}")
        _git(clone, "push", "origin", BRANCH)
    write_atomically(receipt, json.dumps(committed | digests).encode())


def _replace(clone: Path, path: str, folder: Path) -> None:
    target = (clone / path).resolve()
    if not target.is_relative_to(clone) or ".git" in target.relative_to(clone).parts:
        raise SandboxError(f'The sandbox cannot serve a chart at "{path}", outside its Git repository.')
    _git(clone, "rm", "-r", "--force", "--ignore-unmatch", "--", target)
    for file in _files(folder):
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / file, target / file)


def _files(folder: Path) -> list[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not {".git", ".stacks", ".venv", "__pycache__"} & set(path.parts))


def _digest(folder: Path) -> str:
    if not folder.is_dir():
        raise SandboxError(f"The sandbox cannot serve {folder}: there is no such folder.")
    digest = hashlib.sha256()
    for file in _files(folder):
        digest.update(os.fsencode(file) + hashlib.sha256((folder / file).read_bytes()).digest())
    return digest.hexdigest()


def _git(folder: Path, *arguments: str | Path) -> str:
    """Without the user's own settings, hooks and signing key."""
    done = subprocess.run(
        ["git", "-c", "user.name=sandbox", "-c", "user.email=sandbox@localhost", *arguments],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SandboxError(f"git {arguments[0]} failed in the sandbox's repository: {done.stderr.strip()}")
    return done.stdout.strip()
