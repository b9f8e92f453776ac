"""The one place where tofu is started: in a session of its own, writing to files.

So it finishes, saves its state and unlocks even when everything above it is killed. A pipe would
kill it at its next line of output.
"""

import json
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from bridge.files import write_atomically
from bridge.processes import ProcessId

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    crashes: tuple[str, ...] = ()
    """Of pooled providers, which tofu cannot see."""


@dataclass(frozen=True)
class Supervisor:
    """Runs one command at a time, and keeps a record in `folder` until it is told to `forget` it."""

    folder: Path

    @property
    def _record(self) -> Path:
        return self.folder / "running.json"

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        environ: Mapping[str, str],
        on_start: Callable[[ProcessId], None] | None = None,
        on_line: Callable[[str], None] | None,
        should_interrupt: Callable[[], bool],
    ) -> Finished:
        """Without `on_line` the output is taken to hold secrets, and is never in a file that has a name."""
        stdout, stderr = self.folder / "stdout", self.folder / "stderr"
        with stdout.open("wb") as out, stderr.open("wb") as err, stdout.open("rb") as follower:
            if not on_line:
                stdout.unlink()
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            started = ProcessId.of(process.pid)
            if on_start:
                on_start(started)
            write_atomically(self._record, json.dumps(started).encode())
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            interrupted, running, partial = False, True, b""
            while running:
                waiter.join(POLL_SECONDS)
                running = waiter.is_alive()
                if on_line:
                    *lines, partial = (partial + follower.read()).split(b"\n")
                    for line in lines:
                        on_line(line.decode(errors="replace"))
                if running and not interrupted and should_interrupt():
                    # Once only: a second signal would make tofu quit without saving. To the whole
                    # group, as a terminal would, so that it reaches tofu behind a wrapper script.
                    started.signal_group(signal.SIGINT)
                    interrupted = True
            follower.seek(0)
            return Finished(process.returncode, follower.read().decode(errors="replace"), _text(stderr))

    def run_attached(
        self, command: Sequence[str], *, cwd: Path, environ: Mapping[str, str], capture: bool
    ) -> Finished:
        """In our own session and on our streams, so that it can prompt and Ctrl-C reaches it."""
        with TemporaryFile() as out, TemporaryFile() as err:
            streams = (out, err) if capture else (None, None)
            process = subprocess.Popen(command, cwd=cwd, env=environ, stdout=streams[0], stderr=streams[1])
            write_atomically(self._record, json.dumps(ProcessId.of(process.pid)).encode())
            process.wait()
            self.forget()
            out.seek(0)
            err.seek(0)
            stdout, stderr = (each.read().decode(errors="replace") for each in (out, err))
            return Finished(process.returncode, stdout, stderr)

    def survivor(self) -> ProcessId | None:
        """The command of an earlier run, if it is still at work."""
        if not self._record.exists():
            return None
        earlier = ProcessId(*json.loads(self._record.read_text()))
        return earlier if earlier.alive else None

    def unseen_output(self) -> str:
        """What a command printed that was killed, or whose end nobody saw."""
        stdout = self.folder / "stdout"
        return _text(stdout) if self._record.exists() and stdout.exists() else ""

    def forget(self) -> None:
        """Output goes too: a provisioner may have printed a secret."""
        for name in (self._record.name, "stdout", "stderr"):
            (self.folder / name).unlink(missing_ok=True)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")
