"""Apply or destroy a module, and update its record before and after. `terraform.handler` calls this."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from bridge.errors import BridgeError
from bridge.gate import intent, owner, sealing, world
from bridge.gate.admission import Admitted
from bridge.gate.forward import Unsaved
from bridge.gate.record import RECORD, SEALED_INPUTS, Intent, ModuleRecord, World
from bridge.gate.writer import Writer
from bridge.terraform import messages
from bridge.terraform.configuration import Additions
from bridge.terraform.plan import Plan
from bridge.terraform.state import State
from bridge.terraform.tofu import TofuError


class Writing(Admitted):
    _runner_type = Writer
    runner: Writer

    @contextmanager
    def doing(
        self, action: Literal["apply", "destroy"], plan: Plan | None, hooks: Sequence[str]
    ) -> Iterator[None]:
        """Record the action as unfinished, with `hooks` still to run, until the block ends without error."""
        self._intent = intent.intent_of(action, plan, self.state, [n for n in hooks if n in self.spec.hooks])
        self._keep_inputs()
        self._save(self._intent)
        self.runner.folder.remember("run", self._intent.run)
        self._close_the_last_run()
        yield
        self._save(released=action == "destroy")

    def apply(self, additions: Additions) -> None:
        """Apply the last plan, which was made with `additions`. Call it inside `doing`."""
        if self.shared:
            self._leave_the_shared_to_the_others()
            self.propose(self.plan(additions), removing=additions.destroy)
        try:
            output = self.runner.apply()
        except TofuError as error:
            raise self._record_failure(error) from error
        self.state = self.runner.state()
        if lost := self._left_out_of(output):
            raise BridgeError(f"tofu saved an empty state. {intent.name_orphans(lost)}")
        if self._intent.hooks:
            self._save(self._intent.model_copy(update={"creating": {}}))

    def settle(self) -> None:
        """Record a module that needs no change."""
        self._keep_inputs()
        self._save()
        self._close_the_last_run()

    def write_with_the_new_key(self) -> None:
        """Encrypt the state with the new key, by applying the last plan, which must be empty."""
        self.runner.apply()
        self.state = self.runner.state()

    def release(self) -> None:
        """Record that the state is no longer ours."""
        self._save(released=True)
        self._close_the_last_run()

    @property
    def world(self) -> World:
        return world.after(self.spec, self.state, self._world, self._here | self._clusters, self.call.environ)

    def _leave_the_shared_to_the_others(self) -> None:
        """Remove from this state the resources that another module's state still holds.

        The others may be doing the same. Each updates its record before it reads theirs, so the last one
        keeps the resource.
        """
        assert self.record
        holdings = owner.holdings(self.spec, self.state)
        given_up = {address: holdings[address] for address in self.shared}
        kept = tuple(each for each in self.record.holds if each not in given_up.values())
        self._write(self.record.model_copy(update={"holds": kept}))
        if theirs := owner.also_held(given_up, self._others(afresh=True)):
            self.runner.remove_from_state(theirs)
            self.state = self.runner.state()

    def _save(self, unfinished: Intent | None = None, *, released: bool = False) -> None:
        now, state = datetime.now(UTC), self.state
        record = ModuleRecord(
            urn=self.call.urn,
            # Later than the last, whatever this machine's clock says.
            written=max(now, self.record.written + timedelta(microseconds=1)) if self.record else now,
            lineage=state.lineage,
            serial=state.serial,
            resources=len(state.addresses),
            world=self.world,
            protect=self.spec.protect,
            on_delete=self.spec.on_delete,
            holds=tuple(sorted(owner.holdings(self.spec, state).values())),
            unfinished=unfinished,
            released=released,
        )
        self._write(record)
        if released:
            self.runner.store.write(f"terraform/{self.spec.state_key}{SEALED_INPUTS}", b"")

    def _write(self, record: ModuleRecord) -> None:
        store, folder = self.runner.store, self.runner.folder
        text = record.model_dump_json(indent=2, exclude_none=True)
        store.write(f"terraform/{self.spec.state_key}{RECORD}", f"{text}\n".encode())
        self.record = record
        folder.remember("record", (folder.recall("record") or {}) | {store.url: json.loads(text)})

    def _keep_inputs(self) -> None:
        """Store the inputs, encrypted, so that the module can be destroyed even if Pulumi never saves it."""
        if self.call.sealing_key:
            spec = replace(self.spec, pins=self.runner.providers_in_use or self.spec.pins)
            sealed = sealing.seal(self.call.sealing_key, spec.to_inputs())
            self.runner.store.write(f"terraform/{self.spec.state_key}{SEALED_INPUTS}", sealed)

    def _record_failure(self, error: TofuError) -> BridgeError:
        unsaved, left = Unsaved.left_by(self.runner), self._intent
        if unsaved:
            left = left.model_copy(update={"unsaved": unsaved.digest})
        # The store may be what failed. Then the intent stands as it is.
        with suppress(BridgeError, OSError):
            self.state = self.runner.state()
            saved_all = error.saved_all and not unsaved and not self._left_out_of(error.output)
            self._save(left.model_copy(update={"creating": {}}) if saved_all else left)
        if unsaved is None:
            return error
        if unsaved.state:
            advice = f"Its state is only in {unsaved.file}. Keep that file: the next `up` here saves it."
        else:
            advice = f"Its state could not be saved. {intent.name_orphans(dict.fromkeys(left.creating))}"
        return BridgeError(f"{advice}\n{error}")

    def _left_out_of(self, output: str) -> dict[str, str | None]:
        """The resources that tofu reported as created, if it then saved an empty state.

        An interrupt early in a first apply can make it do that.
        """
        return {} if self.state.addresses else messages.made(output)

    def _close_the_last_run(self) -> None:
        """Clear what an earlier run left in the work folder, which has been reported by now."""
        folder = self.runner.folder
        if folder.recall("begun"):
            folder.remember("begun", None)
        if unsaved := Unsaved.left_by(self.runner):
            unsaved.file.replace(folder.path / "abandoned.tfstate")

    def _do_without_the_damaged_state(self) -> None:
        if file := self.runner.state_file:
            self.call.warn(f"setting its damaged state aside as {file.replace(f'{file}.damaged')}.")

    def _overtake_the_lost_versions(self) -> None:
        """Raise the state's serial above the lost ones, or a backup of those would pass for the latest."""
        serials = [each.serial for each in self._versions_seen() if each.lineage == self.state.lineage]
        if self.state.lineage and (latest := max(serials, default=0)) > self.state.serial:
            self.runner.push(State({**self.state.document, "serial": latest + 1}))
            self.state = self.runner.state()

    def _rescue(self, unsaved: Unsaved) -> None:
        self.call.warn(f"saving the state that an earlier run could not, from {unsaved.file}.")
        assert unsaved.state
        self.runner.push(unsaved.state)
        self.state = self.runner.state()
        if self.record and self.unfinished:
            # Nothing else of the record may change: this run's plan has yet to be approved.
            rescued = self.unfinished.model_copy(update={"creating": {}, "unsaved": ""})
            self._write(self.record.model_copy(update={"unfinished": rescued}))
        unsaved.file.unlink()
