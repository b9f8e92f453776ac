"""Let a person run a tofu command of their own on a module's state, and bring its record up to date.

No plan is approved, so rule 5 is theirs to keep. The state must still be this module's, current, and of this
world, and `protect` still counts.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bridge.errors import BridgeError, Refused
from bridge.gate import forward, intent, world
from bridge.gate.record import Intent
from bridge.gate.writing import Writing
from bridge.kube.late_credentials import provider_settings
from bridge.plugin.call import Call
from bridge.plugin.handler import Stored
from bridge.terraform import inputs
from bridge.terraform.configuration import Additions
from bridge.terraform.process import Finished
from bridge.terraform.spec import as_applied

_APPLYING = ("apply", "destroy")
_REACHING = (*_APPLYING, "import", "refresh")
"""These write to the state what they find in the cloud."""
_LOSING = (*_APPLYING, "state rm", "state push")
_WRITING = (*_REACHING, *_LOSING, "state mv", "state replace-provider", "taint", "untaint", "force-unlock")
_BACKING_UP = ("state mv", "state rm", "state replace-provider")
_NOT_OURS = {
    "init": "it is run for you. `stacks upgrade --providers` moves the providers' versions",
    "workspace": "a module's workspace is set in stacks.yaml",
    "fmt": "it needs no state, so run it in the module's folder",
    "test": "it needs no state, so run it in the module's folder",
}
_ALIASES = {
    "state move": "state mv",
    "state remove": "state rm",
    "state ls": "state list",
    "env": "workspace",
}


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    name: str
    """Such as `import` or `state rm`."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        if not words or words[0].startswith("-"):
            raise BridgeError("Give a tofu command first after --, such as: -- state list")
        name = " ".join([each for each in words if not each.startswith("-")][: 1 + (words[0] == "state")])
        name = _ALIASES.get(name, name)
        if name in _NOT_OURS:
            raise BridgeError(f"`tofu {name}` is not run here: {_NOT_OURS[name]}.")
        return cls(words, name)

    @property
    def applies(self) -> bool:
        return self.name in _APPLYING

    @property
    def moves_out(self) -> bool:
        """Whether it is a `state mv` into another state."""
        return self.name == "state mv" and any(e.lstrip("-").startswith("state-out") for e in self.words)

    def with_its_backup_in(self, file: Path) -> Sequence[str]:
        """Tofu would leave it, and the state's secrets, in the working folder: among the project's files."""
        if self.name not in _BACKING_UP:
            return self.words
        at = 1 + next(at for at, each in enumerate(self.words) if at and not each.startswith("-"))
        return [*self.words[:at], f"-backup={file}", *self.words[at:]]

    @property
    def may_write(self) -> bool:
        return self.name in _WRITING


class ByHand(Writing):
    @classmethod
    @contextmanager
    def opened(cls, call: Call, applied: Stored) -> Iterator[Self]:
        """With the variables as last applied, and the files as they are now, which an import needs."""
        with cls.open(call, inputs.with_the_files_on_disk(call, as_applied(applied)), applied) as module:
            yield module

    def check(self, command: Command) -> None:
        may_lose = command.name in _LOSING or command.moves_out
        if may_lose and self.safeguards.protect and not self._options.unprotect:
            raise Refused(f"it is protected, and `{command.name}` may lose a resource. Pass --unprotect.")
        if command.name in _REACHING:
            self._clusters = world.arrive_in_clusters(
                self.call, self.spec, self.applied, self.state, self._world
            )
            if keys := world.probed(self.spec, self.state, self.runner.folder.module_dir, self._other_worlds):
                self._arrive(keys, self.runner.ask(replace(self._additions, questions=world.probes(keys))))
            else:
                self._arrive((), "")

    def run(self, command: Command, *, capture: bool) -> Finished:
        """What an earlier run left unfinished stays so: its hooks are still owed."""
        earlier, before = self.unfinished, self.state
        if command.applies and not earlier:
            self._save_as_applied(intent.intent_of("apply", None, self.state, ()))
        words = command.with_its_backup_in(self.runner.folder.path / "by-hand.tfstate.backup")
        finished = self.runner.run_by_hand(words, self._additions, capture=capture)
        if finished.status < 0 or not command.may_write:
            return finished
        self.state = self.runner.state()
        if command.applies or self.state.document != before.document:
            self._record_the_result(earlier)
        return finished

    @property
    def _additions(self) -> Additions:
        return Additions(providers=provider_settings(self.call, self.spec.providers))

    def _record_the_result(self, unfinished: Intent | None) -> None:
        try:
            if not self._options.accept_lost_state:
                forward.refuse_a_step_back(self.state, self._versions_seen())
        except Refused as refusal:
            self.call.warn(f"the next `up` will refuse: {refusal}")
        else:
            self._save_as_applied(unfinished)

    def _save_as_applied(self, unfinished: Intent | None) -> None:
        """If the record and Pulumi differ about a safeguard, the stricter must stay."""
        protect, on_delete = self.safeguards
        self.spec = replace(
            self.spec, protect=protect, on_delete="forget" if on_delete == "forget" else "destroy"
        )
        self._save(unfinished)
