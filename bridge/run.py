"""The channel between `stacks` and the provider plugin that Pulumi starts: a private folder for each run.

Options, the approval and stop requests go in, and events come out. None of it is a resource input, so none is
stored. Plain `pulumi` has no such folder.
"""

import errno
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from bridge.changes import Approval, Change, Record

RUN_DIR_VARIABLE = "STACKS_RUN_DIR"
PROJECT_DIR_VARIABLE = "STACKS_PROJECT_DIR"
SANDBOX_VARIABLE = "STACKS_SANDBOX"
"""Set wherever the clouds and clusters are the sandbox's."""
RESTORE_VARIABLE = "STACKS_RESTORE"
"""JSON: variables that were changed for Pulumi alone, as everything below it must have them."""


class RunOptions(Record):
    """What the user asked of this run. Under plain `pulumi`, set STACKS_<NAME> instead."""

    approval: Approval | None = None
    """With None, every change that passes the guards is applied."""
    cloud_only: bool = False
    """Look for drift without calling the cluster's API."""
    ignore_drift: tuple[str, ...] = ()
    """Paths whose drift is neither reported nor a reason to repair."""
    spare_unreported_drift: bool = False
    """Plan a module that cannot be proven unchanged only if what it reads has changed, or it has drifted."""
    drain_timeout: float = 900
    """Seconds that a teardown waits for apps, load balancers and nodes."""
    skip_unreachable: bool = False
    """Go on with a teardown although the cluster does not answer."""
    drop_keys: bool = False
    """Publish although a consumer still reads a key that goes."""
    accept_lost_state: bool = False
    """Go on with the state that is there, although a later one was recorded."""
    accept_new_world: bool = False
    """Go on in another account, subscription or Kubernetes cluster than the recorded one."""
    unprotect: bool = False
    """Go on although `protect` was set when the module was last applied."""
    take_over: bool = False
    """Go on although a state or an object is another's."""
    forget_shared: bool = False
    """Forget, in place of deleting, a resource that another module's state also holds."""
    durable_folders: tuple[str, ...] | None = None
    """In a pod: the only folders in which a state lasts."""
    adopt_only: bool = False
    """Record the modules that have a state but are unknown to Pulumi, and change nothing."""

    @property
    def overrides_a_rule(self) -> bool:
        return self.accept_lost_state or self.accept_new_world or self.take_over


class Event(Record):
    kind: Literal["started", "planned", "drifted", "progress", "finished", "failed", "warning", "log"]
    module: str
    text: str = ""
    """With "planned", why the plan is deferred, if it is."""
    changes: tuple[Change, ...] = ()
    digest: str = ""
    """With a deferred plan, stands for what is known of the module, so that an edit to it shows."""

    @property
    def in_full(self) -> str:
        return f"{self.module}: {self.text}" if self.module else self.text


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, path: Path, options: RunOptions) -> Self:
        path.mkdir(mode=0o700, parents=True)
        (path / "options.json").write_text(options.model_dump_json(), encoding="utf-8")
        (path / "events.jsonl").touch()
        return cls(path)

    @classmethod
    def named_in(cls, environ: Mapping[str, str]) -> Self | None:
        return cls(Path(environ[RUN_DIR_VARIABLE])) if RUN_DIR_VARIABLE in environ else None

    @property
    def events_file(self) -> Path:
        return self.path / "events.jsonl"

    def options(self) -> RunOptions:
        return RunOptions.model_validate_json((self.path / "options.json").read_bytes())

    def emit(self, event: Event) -> None:
        # One write in append mode, so that lines from several threads never mix.
        line = f"{event.model_dump_json()}\n".encode()
        try:
            with self.events_file.open("ab", buffering=0) as events:
                if (written := events.write(line)) < len(line):
                    events.truncate(events.tell() - written)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            # A full disk must not stop the watch over a running tofu. No plan may go unseen, though.
            if event.kind in ("planned", "drifted", "warning"):
                raise

    def signal(self, request: Literal["stop", "interrupt"]) -> None:
        """After "stop" nothing new starts; "interrupt" also cuts short what is in flight."""
        (self.path / request).touch()

    def signalled(self, request: Literal["stop", "interrupt"]) -> bool:
        return (self.path / request).exists()


def run_options(environ: Mapping[str, str]) -> RunOptions:
    if folder := RunFolder.named_in(environ):
        return folder.options()
    scalars = RunOptions.model_fields.keys() - {"approval", "ignore_drift", "durable_folders"}
    names = {name: f"STACKS_{name.upper()}" for name in scalars}
    return RunOptions.model_validate({name: environ[key] for name, key in names.items() if key in environ})


def for_pulumi_alone(environ: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """The environment with changes that `restored` undoes. None unsets a variable."""
    before = {name: environ.get(name) for name in changes}
    return _changed(environ, {**changes, RESTORE_VARIABLE: json.dumps(before)})


def restored(environ: Mapping[str, str]) -> dict[str, str]:
    return _changed(environ, {**json.loads(environ.get(RESTORE_VARIABLE, "{}")), RESTORE_VARIABLE: None})


def _changed(environ: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**environ, **changes}.items() if value is not None}
