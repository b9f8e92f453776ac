"""The states under a cluster's prefix that Pulumi has no module for, as after a run that was killed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from bridge.gate import sealing
from bridge.gate.record import RECORD, SEALED_INPUTS, ModuleRecord, names_under, records_among
from bridge.terraform.blobs import Blobs
from bridge.terraform.state import Damaged, State
from stacks.engine.checkpoint import Checkpoint


@dataclass(frozen=True)
class Survey:
    """What a store has of a cluster's modules.

    Make it before reading the checkpoint, or a module that another run adds in between would be a stray.
    """

    store: Blobs
    records: dict[str, ModuleRecord]
    unrecorded: list[str]
    """The keys of the states that have no record."""

    @classmethod
    def of(cls, store: Blobs, project: str, stack: str) -> "Survey":
        names = names_under(store, f"{project}/{stack}")
        states = (
            each.removesuffix(store.state_suffix) for each in names if each.endswith(store.state_suffix)
        )
        unrecorded = sorted(key for key in states if key + RECORD not in names)
        return cls(store, records_among(store, names), unrecorded)

    def strays(self, checkpoint: Checkpoint) -> dict[str, ModuleRecord]:
        """Oldest first."""
        known = checkpoint.state_keys
        live = (
            (key, each)
            for key, each in self.records.items()
            if key not in known and not each.released and (each.resources or each.unfinished)
        )
        return dict(sorted(live, key=lambda each: each[1].written))

    def ahead_of(self, checkpoint: Checkpoint) -> list[str]:
        """The modules whose state was written after Pulumi last recorded them, as by `stacks tofu`."""
        ahead = []
        for label, module in checkpoint.modules.items():
            record, applied = self.records.get(module.input("stateKey")), module.output("applied")
            if record and applied and not record.unfinished and record.serial > applied["serial"]:
                ahead.append(label)
        return ahead

    def recoverable(self, checkpoint: Checkpoint, key: str) -> dict[str, dict[str, Any]]:
        """By URN, the inputs with which each stray was last applied."""
        taken, found = {each.urn for each in checkpoint.resources}, {}
        for state_key, record in self.strays(checkpoint).items():
            sealed = key and self.store.read(f"terraform/{state_key}{SEALED_INPUTS}")
            if sealed and record.urn not in taken and (inputs := sealing.unseal(key, sealed)):
                found[record.urn] = inputs
        return found

    def unaccounted(self, checkpoint: Checkpoint, expected: Collection[str] = ()) -> dict[str, str]:
        """By state key, what to tell the user of each state that no module has, nor is `expected` to."""
        known = {*checkpoint.state_keys, *expected}
        counts: dict[str, int | None] = {
            key: each.resources or None for key, each in self.strays(checkpoint).items() if key not in known
        }
        counts |= {key: n for key in self.unrecorded if key not in known and (n := self._count(key)) != 0}
        return {
            key: f"the state {self.store.url}/{self.store.state_object(key)} belongs to no module, and "
            f"{f'holds {count}' if count else 'may hold'} resources. "
            f"Add the module {key.rpartition('/')[2]} again to take it back."
            for key, count in counts.items()
        }

    def _count(self, key: str) -> int | None:
        """None if it cannot be read."""
        try:
            state = State.saved(self.store.read(self.store.state_object(key)), key)
        except Damaged:
            return None
        return None if state.is_encrypted else len(state.addresses)
