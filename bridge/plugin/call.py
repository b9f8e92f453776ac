"""What a handler knows about the run that it serves, and how it talks back."""

import json
import threading
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bridge import drift
from bridge.changes import SENSITIVE, Attribute, Change, seal_of
from bridge.errors import BridgeError, Refused
from bridge.run import Event, RunFolder, RunOptions, run_options
from bridge.values import SHORTEST_HIDDEN, SHORTEST_TRACED, transform

STOPPED = "the run was stopped before this could start."


def name_in(urn: str) -> str:
    return urn.split("::", 3)[3]


@dataclass
class Call:
    """One operation on one resource."""

    urn: str
    project_dir: Path
    environ: Mapping[str, str]
    """Use this, never `os.environ`: a sandbox cluster must not see the user's credentials."""
    listener: Callable[[Event], None]
    preview: bool = False
    """Whether the call only looks. The gate gives such a call nothing that can write."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    survivors: Collection[str] = ()
    """Fingerprints of the drift that outlived this resource's last repair."""
    sealing_key: str = field(default="", repr=False)
    """Encrypts what is kept of a module's inputs beside its state. Pulumi keeps the key among its secrets."""
    memo: dict[object, Any] = field(default_factory=dict, repr=False)
    """What need be asked only once in a run. All its calls share it."""
    _secrets: set[str] = field(default_factory=set, repr=False)

    @property
    def stack(self) -> str:
        return self.urn.split("::")[0].removeprefix("urn:pulumi:")

    @property
    def project(self) -> str:
        return self.urn.split("::")[1]

    @property
    def name(self) -> str:
        return name_in(self.urn)

    @property
    def label(self) -> str:
        """What people call the resource: `network` for `prod.network`."""
        return self.name.rpartition(".")[2]

    @cached_property
    def options(self) -> RunOptions:
        return run_options(self.environ)

    @property
    def stopping(self) -> bool:
        """Whether the user wants the run to end: finish what is in flight, and wait for nothing."""
        folder = RunFolder.named_in(self.environ)
        return self.cancelled.is_set() or (folder is not None and folder.signalled("stop"))

    @property
    def interrupted(self) -> bool:
        folder = RunFolder.named_in(self.environ)
        return folder is not None and folder.signalled("interrupt")

    @contextmanager
    def reported(self, doing: str) -> Iterator[None]:
        """Report an operation's start, if it is worth a name, and its end. Only a BridgeError leaves."""
        try:
            if doing and self.stopping:
                raise Refused(STOPPED)
            if doing:
                self.listener(Event(kind="started", module=self.label, text=doing))
            yield
        except Exception as error:
            expected = isinstance(error, BridgeError | OSError)
            if not expected:
                self.log(traceback.format_exc())
            message = self.redact(str(error) if expected else f"unexpected {type(error).__name__}: {error}")
            self.listener(Event(kind="failed", module=self.label, text=message))
            if isinstance(error, BridgeError):
                raise
            raise BridgeError(message) from error
        if doing:
            self.listener(Event(kind="finished", module=self.label, text=doing))

    def require_leave_to_write(self) -> None:
        if self.preview:
            raise AssertionError("a call that only looks asked for a way to write")

    def propose(self, changes: Sequence[Change]) -> None:
        """Report a plan. Outside a preview, raise `Refused` unless it may be applied now."""
        changes = self._redact_changes(changes)
        approval = self.options.approval
        if not self.preview and approval is not None:
            unseen = [f"{each.action} {each.address}" for each in changes if not approval.covers(each)]
            if unseen:
                raise Refused(
                    f"the approved plan did not show this: {', '.join(unseen)}. "
                    "Run again to see and approve the new plan."
                )
        if not self.preview and self.stopping:
            raise Refused(STOPPED)
        self.listener(Event(kind="planned", module=self.label, changes=changes))

    def defer(self, reason: str, digest: str = "") -> None:
        """Say why there can be no plan until something else has been applied."""
        self.listener(Event(kind="planned", module=self.label, text=self.redact(reason), digest=digest))

    def drifted(self, changes: Sequence[Change]) -> bool:
        """Report what a repair would do, where `before` is the live value, and say whether one is due."""
        changes = self._redact_changes(changes)
        counted = drift.without_ignored(changes, self.options.ignore_drift)
        marked = drift.mark_endless(counted, self.survivors)
        self.listener(Event(kind="drifted", module=self.label, changes=tuple(marked)))
        return not all(each.never_converges for each in marked)

    def outliving_repair(self, read: Callable[["Call"], object]) -> list[str]:
        """Look for drift once more, straight after a repair. The next call's `survivors`."""
        events: list[Event] = []
        again = replace(self, listener=events.append, preview=True, survivors=())
        again.options = self.options
        with suppress(BridgeError):  # The repair is done, and must be recorded whatever this finds.
            read(again)
        left = [change for each in events if each.kind == "drifted" for change in each.changes]
        self.survivors = [drift.fingerprint(each) for each in left]
        self.drifted(left)
        return list(self.survivors)

    def progress(self, text: str) -> None:
        self.listener(Event(kind="progress", module=self.label, text=self.redact(text)))

    def warn(self, text: str) -> None:
        self.listener(Event(kind="warning", module=self.label, text=self.redact(text)))

    def log(self, text: str) -> None:
        """For the run's log, and for `-v`."""
        self.listener(Event(kind="log", module=self.label, text=self.redact(text)))

    def hide(self, secrets: Iterable[str]) -> None:
        """Keep these texts out of everything that this call reports."""
        for secret in secrets:
            # Output comes line by line, and shells trim what they pass on.
            lines = (each.strip() for each in secret.splitlines())
            forms = {secret, secret.strip(), *(each for each in lines if len(each) >= SHORTEST_TRACED)}
            for form in forms:
                if len(form) >= SHORTEST_HIDDEN:
                    self._secrets |= {form, json.dumps(form)[1:-1]}

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, SENSITIVE)
        return text

    def _redact_changes(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        """Terraform loses a value's mark where a provider copies it to another attribute."""

        def redact(leaf: object) -> object:
            return self.redact(leaf) if isinstance(leaf, str) else leaf

        def redacted(each: Attribute) -> Attribute:
            before, after = transform(each.before, redact), transform(each.after, redact)
            seal = each.seal if after == each.after else seal_of(each.after)
            return each.model_copy(update={"before": before, "after": after, "seal": seal})

        return tuple(
            each.model_copy(update={"attributes": tuple(map(redacted, each.attributes))}) for each in changes
        )
