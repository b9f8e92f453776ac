"""The two locks on a stack: Pulumi's own in the store, and ours against other runs in this checkout."""

import getpass
import json
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import psutil
from filelock import FileLock, Timeout

from bridge.errors import Refused
from bridge.files import private_dir, write_atomically
from bridge.processes import ProcessId, age

_PULUMI_LOCK = re.compile(r"created by (?P<user>.*?)@(?P<host>\S+) \(pid (?P<pid>\d+)\) at (?P<time>\S+)")
_CLOUD_CONFLICT = "[409] Conflict: Another update is currently in progress"


@dataclass(frozen=True)
class Holder:
    user: str
    host: str
    pid: int
    since: datetime

    @classmethod
    def in_pulumi_cloud(cls) -> Self:
        """It does not say whose update it is."""
        return cls("", "", 0, datetime.now(UTC))

    @classmethod
    def named_in(cls, pulumi_output: str) -> Self | None:
        if _CLOUD_CONFLICT in pulumi_output:
            return cls.in_pulumi_cloud()
        found = _PULUMI_LOCK.search(pulumi_output)
        return found and cls(
            found["user"], found["host"], int(found["pid"]), datetime.fromisoformat(found["time"])
        )

    @property
    def alive_here(self) -> bool:
        """A process that is younger than the lock merely has the holder's pid."""
        if self.host != socket.gethostname() or not psutil.pid_exists(self.pid):
            return False
        process = ProcessId.of(self.pid)
        return process.alive and process.started <= self.since.timestamp() + 2

    def __str__(self) -> str:
        if not self.host:
            return "an update that is in progress in Pulumi Cloud"
        return f"{self.user}@{self.host} (pid {self.pid}) for {age(self.since)}"


class Locked(Refused):
    def __init__(self, holder: Holder) -> None:
        advice = "Wait for it." if holder.alive_here else "If that run is dead, `stacks unlock` releases it."
        super().__init__(f"it is locked by another run: {holder}. {advice}")
        self.holder = holder


@dataclass(frozen=True)
class CheckoutLock:
    """This checkout's hold on a stack, from its plan to the end of its apply."""

    file: Path

    @contextmanager
    def held(self, wait_for: Callable[[ProcessId], None]) -> Iterator[None]:
        private_dir(self.file.parent)
        lock = FileLock(f"{self.file}.lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise Locked(self._holder()) from None
        try:
            engine = self.last_engine
            self.record_engine(engine)
            if engine and engine.alive:
                wait_for(engine)
            yield
        finally:
            lock.release()

    @property
    def last_engine(self) -> ProcessId | None:
        """The `pulumi` of this checkout's last update, unless that was seen to succeed."""
        engine = json.loads(self.file.read_bytes())["engine"] if self.file.exists() else None
        return ProcessId(*engine) if engine else None

    def record_engine(self, engine: ProcessId | None) -> None:
        write_atomically(
            self.file, json.dumps({"run": ProcessId.of(psutil.Process().pid), "engine": engine}).encode()
        )

    def _holder(self) -> Holder:
        pid, started = json.loads(self.file.read_bytes())["run"] if self.file.exists() else (0, 0)
        return Holder(getpass.getuser(), socket.gethostname(), pid, datetime.fromtimestamp(started, UTC))
