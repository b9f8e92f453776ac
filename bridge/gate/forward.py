"""Refuse a state that is older than recorded, lost or damaged (rule 3: a state only moves forward).

`admission` calls this before any plan. It also judges whether an `errored.tfstate` that a failed run left can
be pushed to the backend.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from bridge.errors import Refused
from bridge.gate.record import ModuleRecord
from bridge.terraform.blobs import Blobs
from bridge.terraform.folder import WORK_DIR, recalled
from bridge.terraform.loans import UNSAVED
from bridge.terraform.runner import Runner
from bridge.terraform.state import Damaged, State

FLEETING = "would die with this pod. Keep it in s3://, azblob:// or gs://, or on a PersistentVolumeClaim."
GO_ON = "To go on with what is there now, pass --accept-lost-state."


class Version(NamedTuple):
    """A state as someone last saw it: Pulumi, the record, or this checkout."""

    lineage: str
    serial: int
    resources: int


def refuse_a_step_back(state: State, seen: Iterable[Version]) -> None:
    for version in seen:
        if state.lineage == version.lineage and state.serial < version.serial:
            raise Refused(
                f"its state is older than recorded: serial {state.serial} with {len(state.addresses)} "
                f"resources, where serial {version.serial} had {version.resources}. What was made since "
                f"would be made again. Restore the latest version. {GO_ON}"
            )
        if state.lineage != version.lineage and version.resources:
            found = "another state" if state.addresses else "no state"
            raise Refused(
                f"its backend holds {found} where {version.resources} resources were recorded. Restore the "
                f"state, or the backend's settings. {GO_ON}"
            )


def newer_record(
    project_dir: Path, store: Blobs, state_key: str, stored: ModuleRecord | None
) -> ModuleRecord | None:
    """The record that this checkout last wrote, if it is newer than the store's, as after a restore."""
    remembered = (recalled(project_dir, state_key, "record") or {}).get(store.url)
    last_here = ModuleRecord.model_validate(remembered) if remembered else None
    if last_here and not last_here.world.sandbox and (not stored or last_here.written > stored.written):
        return last_here
    return None


def has_seen_more(project_dir: Path, store: Blobs, state_key: str, stored: ModuleRecord) -> bool:
    """Whether this checkout has a later version of a module than the store, or work that was never saved."""
    unsaved = project_dir / WORK_DIR / state_key / UNSAVED
    return unsaved.exists() or newer_record(project_dir, store, state_key, stored) is not None


def refuse_a_fleeting_state(runner: Runner, durable_folders: Iterable[str]) -> None:
    """In a pod, refuse a state that is in memory, or in a local file outside `durable_folders`."""
    backend = runner.backend_in_use
    file = backend.file(runner.spec.workspace).resolve() if backend.type == "local" else None
    if backend.type == "inmem" or (file and not any(map(file.is_relative_to, durable_folders))):
        raise Refused(f"its state {FLEETING}")


@dataclass(frozen=True)
class Unsaved:
    """The `errored.tfstate` that tofu leaves when it cannot write to the backend."""

    file: Path
    decrypted: Callable[[Path], State]

    @classmethod
    def left_by(cls, runner: Runner) -> Self | None:
        file = runner.folder.unsaved_file
        return cls(file, runner.decrypted) if file.exists() else None

    @property
    def digest(self) -> str:
        return sha256(self.file.read_bytes()).hexdigest()

    @cached_property
    def state(self) -> State | None:
        """None if the disk had no room for it either."""
        try:
            state = State.saved(self.file.read_bytes(), self.file)
        except Damaged:
            return None
        return self.decrypted(self.file) if state.is_encrypted else state if state.document else None

    def grew_from(self, saved: State, record: ModuleRecord | None, own_run: str | None) -> bool:
        """Whether this file continues the backend's state, `saved`, and so can safely be pushed over it.

        Tofu saves as it goes, so `saved` may be any version from the run's first to its last.
        """
        if self.state is None or self.state.serial < saved.serial:
            return False
        if saved.lineage not in ("", self.state.lineage):
            return False
        intent = record.unfinished if record else None
        if record and (intent is None or own_run not in (None, intent.run)):
            return False
        if intent and intent.unsaved not in ("", self.digest):
            return False
        # Plain tofu leaves no record, so see that nothing in the backend would be lost.
        kept, deleted = set(self.state.ids.values()), intent.deleting if intent else ()
        return all(each in kept or address in deleted for address, each in saved.ids.items())

    def only_here(self, saved: State) -> dict[str, str]:
        """By address, the ids of the resources that the saved state lacks."""
        ids, known = self.state.ids if self.state else {}, saved.ids
        return {address: each for address, each in ids.items() if known.get(address) != each}


def how_to_restore(damage: Damaged, state_file: Path | None, unsaved: Unsaved | None) -> Refused:
    backup = state_file and Path(f"{state_file}.backup")
    steps = ["Restore its latest whole version."]
    if backup and backup.exists() and backup.stat().st_size:
        steps.append(f"{backup} is the one from before the last apply.")
    if unsaved and unsaved.state:
        steps.append(f"The next `up` then saves {unsaved.file}, which has that apply's work, on top of it.")
    way = "pass --accept-lost-state" if state_file else "delete it and pass --accept-lost-state"
    return Refused(f"{damage} {' '.join(steps)} To go on without it, {way}.")
