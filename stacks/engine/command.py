"""Start the `pulumi` CLI so that it saves its state and unlocks even if we are killed."""

import re
import subprocess
import tempfile
import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.errors import BridgeError
from bridge.processes import ProcessId
from bridge.toolchain import PULUMI, require

POLL_SECONDS = 0.1

_NEXT = r"Traceback|error:|warning:|Diagnostics:|[-+~<=>]* *[\w-]+:[\w/]+:[\w-]+ |$"
"""What starts the line after an error: another message, or the progress of a resource of some type."""
_ERROR = re.compile(rf"error: (.*?)(?=^\s*(?:{_NEXT})|\Z)", re.DOTALL | re.MULTILINE)
_SPINNER = re.compile(r"^@ [\w ]+\.{3,}\n", re.MULTILINE)
"""A timer prints it, so it may follow any line."""
_WRAPPERS = re.compile(r"^(python inline source runtime error: |Exception calling application: )+")


class PulumiError(BridgeError):
    def __init__(self, output: str) -> None:
        said = (_WRAPPERS.sub("", each).strip() for each in _ERROR.findall(_SPINNER.sub("", output)))
        specific = [
            each for each in said if not re.match(r"(update|preview) failed$|an unhandled error", each)
        ]
        super().__init__(re.sub(r"\n\s+", "\n", specific[0]) if specific else textwrap.shorten(output, 2000))
        self.output, self.causes = output, specific


@dataclass(frozen=True)
class Pulumi:
    """The CLI, for one backend."""

    environ: Mapping[str, str]
    """All of it: nothing of this process's own is added, so a sandbox never sees the user's credentials."""
    work_dir: Path
    on_start: Callable[[ProcessId], None] = lambda _: None
    on_tick: Callable[[], None] = lambda: None
    renew_credentials: Callable[[], None] = lambda: None

    def with_variables(self, variables: Mapping[str, str]) -> "Pulumi":
        return replace(self, environ={**self.environ, **variables})

    def run(self, arguments: Sequence[str], given: str = "") -> str:
        """What it printed on stdout. `given` is its stdin."""
        self.renew_credentials()
        with (
            tempfile.TemporaryFile("w+", encoding="utf-8") as stdin,
            tempfile.TemporaryFile("w+", encoding="utf-8") as out,
            tempfile.TemporaryFile("w+", encoding="utf-8") as err,
        ):
            stdin.write(given)
            stdin.seek(0)
            # In its own session and on files: neither Ctrl-C nor a closed pipe ends it before it has saved.
            process = subprocess.Popen(
                [require(PULUMI), "--non-interactive", "--color=never", *arguments],
                cwd=self.work_dir,
                env=self.environ,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            self.on_start(ProcessId.of(process.pid))
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            running = True
            while running:
                waiter.join(POLL_SECONDS)
                running = waiter.is_alive()
                self.on_tick()
                self.renew_credentials()
            out.seek(0)
            err.seek(0)
            if process.returncode < 0:
                raise PulumiError(f"error: pulumi was killed by signal {-process.returncode}.")
            if process.returncode:
                raise PulumiError(f"{out.read()}\n{err.read()}")
            return out.read()
