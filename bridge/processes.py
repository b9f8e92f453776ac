"""Identify a process by its pid and start time, so that a reused pid is not mistaken for it.

The locks and the provider pool use this to tell whether a tofu or a Pulumi is still running.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple, Self

import psutil


class ProcessId(NamedTuple):
    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> Self:
        return cls(pid, psutil.Process(pid).create_time())

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            # The start time is derived from the boot time, which moves when the clock is set.
            return abs(process.create_time() - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def signal_group(self, number: int) -> None:
        """For the leader of a process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def wait(self, give_up: Callable[[], bool]) -> bool:
        """Whether the process ended before `give_up` said so."""
        while self.alive:
            if give_up():
                return False
            time.sleep(0.2)
        return True


def age(since: datetime) -> str:
    seconds = max(0, int((datetime.now(UTC) - since).total_seconds()))
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
