"""The operations that write to a module's state, its lock or its record. `writing` and `unlock` use them.

A preview or a drift check cannot construct a `Writer`, which is how rule 1 holds: looking writes nothing.
"""

import glob
import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from bridge.plugin.call import Call
from bridge.terraform.blobs import Blobs
from bridge.terraform.configuration import Additions
from bridge.terraform.locks import StateLock
from bridge.terraform.process import Finished
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Spec
from bridge.terraform.state import State
from bridge.terraform.store import StateStore
from bridge.terraform.tofu import TofuError


class WritableBlobs(Blobs):
    def write(self, key: str, content: bytes) -> None:
        with self._explained("write", key):
            self._driver.write(key, content)

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            self._driver.delete(key)


class Writer(Runner):
    _plan_flags = ()

    def __init__(self, call: Call, spec: Spec) -> None:
        call.require_leave_to_write()
        super().__init__(call, spec)

    @cached_property
    def store(self) -> WritableBlobs:
        store = StateStore.model_validate(self.spec.store)
        return WritableBlobs(store, self.call.project_dir, self.call.environ)

    def apply(self) -> str:
        """Apply the saved plan, which is exactly what the rules saw. Gives tofu's output."""
        flags = [f"-parallelism={self.spec.parallelism}"] if self.spec.parallelism else []
        self._make_a_roots_local_state()
        finished = self._setup.succeed("apply", "-json", *flags, str(self.folder.plan_file))
        if self.spec.encryption and self.backend.type == "local":
            self._drop_the_clear_backups()
        return finished.stdout

    def run_by_hand(self, words: Sequence[str], additions: Additions, *, capture: bool) -> Finished:
        self.init()
        self._make_a_roots_local_state()
        self._setup.configure(additions)
        # Every subcommand reads such a file, and the last by name beats a root's own.
        self.place.files["~stacks.auto.tfvars.json"] = self.folder.variables_file
        try:
            return self._tofu.run_attached(words, capture=capture)
        finally:
            self._setup.configure(Additions())

    def push(self, state: State) -> None:
        """Force-push a state. After a failed save tofu may reuse a serial, which its own check refuses."""
        self.init()
        (file := self.folder.scratch / "pushed.tfstate").write_text(json.dumps(state.document))
        self._setup.succeed("state", "push", "-no-color", "-force", str(file))

    def remove_from_state(self, addresses: Iterable[str]) -> None:
        # By default the backup, with the state's secrets, would be left among the project's files.
        self._setup.succeed("state", "rm", "-no-color", f"-backup={os.devnull}", *addresses)

    def lock(self) -> StateLock | None:
        """The state's lock, if it is held. Tofu names one only in an error, so this runs a no-op command."""
        if self.backend_in_use.type == "local":  # The operating system releases it when its holder dies.
            return None
        self.init()
        try:
            self._setup.succeed("state", "rm", "-no-color", "-dry-run", "terraform_data.no_such_resource")
        except TofuError as error:
            return StateLock.named_in(error)
        return None

    def force_unlock(self, lock_id: str) -> None:
        self.init()
        self._setup.succeed("force-unlock", "-force", lock_id)

    def _make_a_roots_local_state(self) -> None:
        """Or a first state would be made in a view, and be only there if this run is killed."""
        if self.spec.root and (backend := self.backend_in_use).type == "local":
            file = backend.file(self.spec.workspace)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.open("a").close()

    def _drop_the_clear_backups(self) -> None:
        file = self.backend.file(self.spec.workspace)
        for backup in file.parent.glob(f"{glob.escape(file.name)}.*backup"):
            if b'"encrypted_data"' not in backup.read_bytes():
                backup.unlink()

    def _spare_an_absent_state(self) -> None:
        """Does nothing: unlike a read-only run, a writer may create the state."""
