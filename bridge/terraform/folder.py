"""A module's work folder under `.stacks/work`: tofu's data folder, its lock file and our notes on runs.

`runner` opens it under a lock, and that also cleans up after a run that was killed.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bridge.errors import Refused
from bridge.files import private_dir, write_atomically
from bridge.plugin.call import Call
from bridge.terraform import former_copy, loans, lock_file, messages, sources, watchdog
from bridge.terraform.loans import UNSAVED
from bridge.terraform.manifest import Manifest
from bridge.terraform.process import Supervisor
from bridge.terraform.sources import Sources
from bridge.terraform.spec import Spec
from bridge.terraform.view import View

WORK_DIR = ".stacks/work"
_SCRATCH = "stacks-scratch-"
_IN_USE = "in-use.json"
"""A marker that exists until the folder is cleaned up. It lists further files to delete then."""


class WorkFolder:
    def __init__(self, call: Call, spec: Spec) -> None:
        self.call, self.spec = call, spec
        self.path = private_dir(call.project_dir / WORK_DIR / spec.state_key).resolve()
        self.supervisor = Supervisor(self.path)
        self.data_dir = self.path / "data"
        self.lock_file, self.unsaved_file = self.path / lock_file.NAME, self.path / UNSAVED
        self.download_dir = self.path / former_copy.NAME
        """Where a remote root is fetched."""
        self.manifest = Manifest(self.data_dir)

    @cached_property
    def scratch(self) -> Path:
        """Holds secrets, so it outlasts no run, and is outside the project, which a module may archive."""
        return Path(self.recall("scratch"))

    @property
    def plan_file(self) -> Path:
        return self.scratch / "plan"

    @property
    def variables_file(self) -> Path:
        return self.scratch / "values.tfvars.json"

    @cached_property
    def sources(self) -> Sources:
        return Sources.kept_with(self.spec)

    @cached_property
    def kept(self) -> Path:
        """A temporary copy of the files stored at the last apply, laid out as the project's folder was."""
        base = private_dir(self.scratch.joinpath("kept", *["_"] * self.sources.depth))
        self.sources.write(base)
        return base

    @property
    def module_dir(self) -> Path:
        spec = self.spec
        if not spec.is_local:
            named = spec.interface["dir"]
            return self.download_dir / named if spec.root else Path(self.manifest.downloaded(named))
        if (
            not spec.is_built_in
            and (folder := sources.on_disk(self.call.project_dir, spec, spec.source)).is_dir()
        ):
            return folder
        return Path(os.path.normpath(self.kept / spec.source))

    @contextmanager
    def opened(self) -> Iterator[None]:
        with FileLock(self.path / "lock"):
            self._wait_for_survivor()
            _clear(self.path)
            former_copy.dissolve(self.path, partial(sources.on_disk, self.call.project_dir, self.spec))
            self.remember("in-use", [])
            self.remember("scratch", str(Path(tempfile.mkdtemp(prefix=_SCRATCH)).resolve()))
            private_dir(self.data_dir)
            try:
                with watchdog.watching(self.scratch, may_remove=self.call.preview):
                    yield
            finally:
                _clear(self.path)

    def generate(self, documents: Mapping[str, Any]) -> dict[str, Path]:
        """Write JSON documents, and say where each is."""
        files = {name: self.scratch / f"generated-{index}" for index, name in enumerate(documents)}
        for name, file in files.items():
            file.write_text(json.dumps(documents[name], indent=2, ensure_ascii=False), encoding="utf-8")
        return files

    def forget_the_backend_afterwards(self) -> None:
        """For backend settings with secrets: delete the files in which `init` and we record them."""
        self.remove_afterwards(self.data_dir / "terraform.tfstate", self.path / "init.json")

    def remove_afterwards(self, *files: Path) -> None:
        """Delete these files when the folder is closed or, after a kill, next opened."""
        self.remember(
            "in-use", [*self.recall("in-use"), *(os.path.relpath(each, self.path) for each in files)]
        )

    def home_of(self, command: Sequence[str]) -> Path:
        """Where to run a command: the project's folder, or the kept files if one of its scripts is gone."""
        scripts = [word for word in map(os.path.normpath, command) if word in self.sources.files]
        all_there = all((self.call.project_dir / script).exists() for script in scripts)
        return self.call.project_dir if all_there else self.kept

    def recall(self, name: str) -> Any:
        return _recall(self.path / f"{name}.json")

    def remember(self, name: str, value: Any) -> None:
        write_atomically(self.path / f"{name}.json", json.dumps(value).encode())

    def discard(self) -> None:
        shutil.rmtree(self.data_dir)
        self.remember("init", None)

    def _wait_for_survivor(self) -> None:
        if survivor := self.supervisor.survivor():
            self.call.progress(f"waiting for tofu (pid {survivor.pid}) of an earlier run to finish")
            if not survivor.wait(give_up=lambda: self.call.stopping):
                raise Refused(f"tofu (pid {survivor.pid}) of an earlier run is still at work.")


def sweep(project_dir: Path) -> None:
    """Remove the secrets that killed runs left in the work folders which nothing is using."""
    for listing in (project_dir / WORK_DIR).glob(f"*/*/*/{_IN_USE}"):
        with suppress(Timeout, OSError), FileLock(listing.parent / "lock", timeout=0):
            if not Supervisor(listing.parent).survivor():
                _clear(listing.parent)


def recalled(project_dir: Path, state_key: str, name: str) -> Any:
    """What a work folder remembers, without making or opening it."""
    return _recall(project_dir / WORK_DIR / state_key / f"{name}.json")


def borrower_name(folder: Path) -> str:
    return sha256(bytes(folder.resolve())).hexdigest()[:16]


def leave_the_seat(folder: Path) -> None:
    """Remove the view and links of the last tofu command, as `seat.json` lists them, even after a kill."""
    if (seat := _recall(folder / "seat.json")) is None:
        return
    former_copy.take_down(folder)
    if "view" in seat:
        View.model_validate(seat["view"]).close()
    if "home" in seat:
        if (state := messages.unsaved_state(Supervisor(folder).unseen_output())) is not None:
            write_atomically(folder / UNSAVED, state.encode(), durable=True)
        loans.unbar(Path(seat["home"]), borrower_name(folder))
        loans.unlink(Path(seat["home"]), seat["links"])
    (folder / "seat.json").unlink()


def _clear(folder: Path) -> None:
    """Of a killed tofu's output, only the ids of what it was making are kept."""
    leave_the_seat(folder)
    supervisor, begun = Supervisor(folder), folder / "begun.json"
    if (output := supervisor.unseen_output()) and not messages.ran_to_its_end(output):
        write_atomically(begun, json.dumps((_recall(begun) or {}) | messages.begun(output)).encode())
    supervisor.forget()
    if (scratch := Path(_recall(folder / "scratch.json") or "")).name.startswith(_SCRATCH):
        shutil.rmtree(scratch, ignore_errors=True)
    for name in (*(_recall(folder / _IN_USE) or ()), "scratch.json", _IN_USE):
        (folder / name).unlink(missing_ok=True)


def _recall(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else None
