"""Locks on a module's state: who holds one, and whether that run can still be alive."""

import re
import socket
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import psutil

from bridge.processes import age
from bridge.terraform.environment import STATE_KEY_VARIABLE
from bridge.terraform.tofu import TofuError

SECONDS_TO_LOCK = 120
"""A tofu takes its lock at most this long after it starts."""

_LOCK_INFO = re.compile(
    r"Lock Info:\s+ID:\s+(?P<id>\S+).*?Who:\s+(?P<who>[^\n]*).*?Created:\s+(?P<at>[\d-]+ [\d:]+)", re.DOTALL
)


@dataclass(frozen=True)
class StateLock:
    id: str
    who: str
    since: datetime

    @classmethod
    def named_in(cls, error: TofuError) -> Self | None:
        found = _LOCK_INFO.search(str(error))
        return found and cls(
            found["id"], found["who"], datetime.fromisoformat(found["at"]).replace(tzinfo=UTC)
        )

    def __str__(self) -> str:
        return f"{self.who} for {age(self.since)}"

    def live_holder(self, state_key: str) -> int | None:
        """A lock names no pid, so suspect any tofu here that started just before it."""
        if self.who.rpartition("@")[2] != socket.gethostname():
            return None
        for process in psutil.process_iter(["name", "create_time", "status"]):
            found = process.info
            if found["name"] not in ("tofu", "terraform") or found["status"] == psutil.STATUS_ZOMBIE:
                continue
            started_before = -2 < self.since.timestamp() - found["create_time"] < SECONDS_TO_LOCK
            if started_before and _may_work_on(process, state_key):
                return process.pid
        return None


def _may_work_on(process: psutil.Process, state_key: str) -> bool:
    """Ours name their module in their environment. Any other may be at work on any state."""
    try:
        return process.environ().get(STATE_KEY_VARIABLE, state_key) == state_key
    except psutil.NoSuchProcess:  # It has ended since it was listed.
        return False
    except psutil.AccessDenied:
        return True
