"""A module's private work folder. It is a cache: the files in it come from the module's stored copy."""

import glob
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bridge.errors import Refused
from bridge.files import private_dir, write_atomically
from bridge.plugin.call import Call
from bridge.terraform import messages
from bridge.terraform.process import Supervisor
from bridge.terraform.sources import Sources
from bridge.terraform.spec import Spec

WORK_DIR = ".stacks/work"
PLAN_FILE = "plan"
HOOK_FILES = "hook-"
_IN_USE = "in-use.json"
"""Lists the files that hold secrets, from before they are written until they are gone."""


class WorkFolder:
    def __init__(self, call: Call, spec: Spec) -> None:
        self.call, self.spec = call, spec
        self.path = private_dir(call.project_dir / WORK_DIR / spec.state_key)
        self.supervisor = Supervisor(self.path)
        self._generated: set[Path] = set()
        self._short_lived: set[Path] = set()

    @cached_property
    def sources(self) -> Sources:
        return Sources.unpack(self.spec.files.value) if self.spec.files else Sources()

    @property
    def project_copy(self) -> Path:
        """Stands for the project's folder, with room above it for sources that start with `../`."""
        return self.path.joinpath("copy", *["_"] * self.sources.depth)

    @property
    def module_dir(self) -> Path:
        if self.spec.is_local:
            return Path(os.path.normpath(self.project_copy / self.spec.source))
        return self.project_copy / str(self.spec.interface["dir"])

    @property
    def cwd(self) -> Path:
        """Where tofu runs."""
        return self.module_dir if self.spec.root else self.project_copy

    @contextmanager
    def opened(self) -> Iterator[None]:
        with FileLock(self.path / "lock"):
            self._wait_for_survivor()
            _clear(self.path)
            self._restore_sources()
            try:
                yield
            finally:
                _clear(self.path)

    def generate(self, where: Path, documents: Mapping[str, Any]) -> None:
        """Replace the files of the last call with these. They hold secrets, so none outlasts the run."""
        for file in self._generated:
            file.unlink(missing_ok=True)
        self._generated = {where / name for name in documents}
        self._list_for_clearing(self._generated)
        for name, document in documents.items():
            write_atomically(where / name, json.dumps(document, indent=2, ensure_ascii=False).encode())

    def forget_the_backend_afterwards(self) -> None:
        """`init` writes its settings down, and our stamp is a digest of them."""
        self._list_for_clearing({self.cwd / ".terraform" / "terraform.tfstate", self.path / "init.json"})

    def home_of(self, command: Sequence[str]) -> Path:
        """The project's folder, or its copy once a script that the command names is gone."""
        scripts = [word for word in map(os.path.normpath, command) if word in self.sources.files]
        all_there = all((self.call.project_dir / script).exists() for script in scripts)
        return self.call.project_dir if all_there else self.project_copy

    def recall(self, name: str) -> Any:
        return _recall(self.path / f"{name}.json")

    def remember(self, name: str, value: Any) -> None:
        write_atomically(self.path / f"{name}.json", json.dumps(value).encode())

    def discard(self) -> None:
        shutil.rmtree(self.path / "copy")
        for name in ("sources", "init"):
            self.remember(name, None)

    def _wait_for_survivor(self) -> None:
        if survivor := self.supervisor.survivor():
            self.call.progress(f"waiting for tofu (pid {survivor.pid}) of an earlier run to finish")
            if not survivor.wait(give_up=lambda: self.call.stopping):
                raise Refused(f"tofu (pid {survivor.pid}) of an earlier run is still at work.")

    def _list_for_clearing(self, files: set[Path]) -> None:
        if not files <= self._short_lived:
            self._short_lived |= files
            names = [os.path.relpath(each, self.path) for each in self._short_lived]
            write_atomically(self.path / _IN_USE, json.dumps(names).encode())

    def _restore_sources(self) -> None:
        """Files that the module itself wrote stay, as they would under plain tofu."""
        private_dir(self.project_copy)
        last = self.recall("sources") or {"for": None, "files": []}
        wanted = [self.spec.files_digest, str(self.call.project_dir)]
        if last["for"] == wanted and all((self.path / name).exists() for name in last["files"]):
            return
        self.remember("init", None)
        for name in last["files"]:
            (self.path / name).unlink(missing_ok=True)
        written = self.sources.write(self.project_copy, self.call.project_dir)
        self.remember(
            "sources", {"for": wanted, "files": [str(each.relative_to(self.path)) for each in written]}
        )


def sweep(project_dir: Path) -> None:
    """Remove the secrets that killed runs left in the work folders which nothing is using."""
    for listing in (project_dir / WORK_DIR).glob(f"*/*/*/{_IN_USE}"):
        with suppress(Timeout, OSError), FileLock(listing.parent / "lock", timeout=0):
            if not Supervisor(listing.parent).survivor():
                _clear(listing.parent)


def _clear(folder: Path) -> None:
    """Of a killed tofu's output, only the ids of what it was making are kept."""
    supervisor, begun = Supervisor(folder), folder / "begun.json"
    if (output := supervisor.unseen_output()) and not messages.ran_to_its_end(output):
        write_atomically(begun, json.dumps((_recall(begun) or {}) | messages.begun(output)).encode())
    supervisor.forget()
    for scratch in folder.glob(f"{HOOK_FILES}*"):
        shutil.rmtree(scratch)
    for file in (folder / name for name in (*(_recall(folder / _IN_USE) or ()), PLAN_FILE, _IN_USE)):
        for each in (*file.parent.glob(f".{glob.escape(file.name)}.*"), file):  # With drafts of it.
            each.unlink(missing_ok=True)


def _recall(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else None
