"""Rule 1: all that can write to a module's state, its lock or its record. No call that looks gets one."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from bridge.plugin.call import Call
from bridge.terraform.blobs import Blobs
from bridge.terraform.configuration import VARIABLES_FILE
from bridge.terraform.locks import StateLock
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Spec
from bridge.terraform.store import StateStore
from bridge.terraform.tofu import TofuError


class WritableBlobs(Blobs):
    def write(self, key: str, content: bytes) -> None:
        with self._explained("write", key):
            self._driver.write(key, content)


class Writer(Runner):
    _plan_flags = ()

    def __init__(self, call: Call, spec: Spec) -> None:
        call.require_leave_to_write()
        super().__init__(call, spec)

    @cached_property
    def store(self) -> WritableBlobs:
        store = StateStore.model_validate(self.spec.store)
        return WritableBlobs(store, self.call.project_dir, self.call.environ)

    def apply(self) -> None:
        """Apply the saved plan, which is exactly what the rules saw."""
        flags = [f"-parallelism={self.spec.parallelism}"] if self.spec.parallelism else []
        # A saved plan lacks the values of ephemeral variables.
        flags += [f"-var-file={VARIABLES_FILE}"] * (self.spec.root and self.spec.interface["ephemeral"])
        self._tofu.succeed("apply", "-json", *flags, str(self._plan_file))

    def push(self, state_file: Path) -> None:
        """Tofu's own check would refuse a serial that it gave out twice, as it does when a save fails."""
        self.init()
        self._tofu.succeed("state", "push", "-force", str(state_file))

    def remove_from_state(self, addresses: Iterable[str]) -> None:
        self._tofu.succeed("state", "rm", "-no-color", *addresses)

    def lock(self) -> StateLock | None:
        """Tofu tells only by refusing a command, so ask for one that would do nothing."""
        if self.backend.type == "local":  # The operating system releases it when its holder dies.
            return None
        self.init()
        try:
            self._tofu.succeed("state", "rm", "-no-color", "-dry-run", "terraform_data.no_such_resource")
        except TofuError as error:
            return StateLock.named_in(error)
        return None

    def force_unlock(self, lock_id: str) -> None:
        self.init()
        self._tofu.succeed("force-unlock", "-force", lock_id)

    def _spare_an_absent_state(self) -> None:
        """It is about to be written anyway."""
