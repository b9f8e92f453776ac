"""The controller's work queue of ClusterStacks, and the `maxJobs` limit on concurrent Jobs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from heapq import nsmallest

from bridge.errors import BridgeError

Key = tuple[str, str]
"""A namespace and a name."""

LONGEST_RETRY = 60

log = logging.getLogger(__name__)


class WorkQueue:
    """A key is queued at most once, and never worked on twice at a time."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[Key] = asyncio.Queue()
        self._wanted: set[Key] = set()
        self._busy: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._retries: dict[Key, float] = {}

    def wake(self, key: Key) -> None:
        if key not in self._wanted and key not in self._busy:
            self._queue.put_nowait(key)
        self._wanted.add(key)

    async def work(self, step: Callable[[Key], Awaitable[float | None]]) -> None:
        """`step` says in how many seconds to come back, if nothing wakes the key before."""
        while True:
            key = await self._queue.get()
            self._wanted.discard(key)
            self._busy.add(key)
            if timer := self._timers.pop(key, None):
                timer.cancel()
            try:
                delay = await step(key)
                self._retries.pop(key, None)
            except Exception as error:
                log.warning("%s/%s: %s", *key, error, exc_info=not isinstance(error, BridgeError))
                delay = self._retries[key] = min(self._retries.get(key, 0.25) * 2, LONGEST_RETRY)
            self._busy.discard(key)
            if key in self._wanted:
                self._queue.put_nowait(key)
            elif delay is not None:
                self._timers[key] = asyncio.get_running_loop().call_later(delay, self.wake, key)


class Slots:
    """The cap on Jobs. First come, first served, but a change goes before any routine run."""

    def __init__(self, limit: int, wake: Callable[[Key], None]) -> None:
        self._limit, self._wake = limit, wake
        self.taken: set[Key] = set()
        self.waiting: dict[Key, bool] = {}
        """In order of arrival, whether the run is routine."""

    def take(self, key: Key, *, routine: bool) -> bool:
        """Whether the key gets a slot now. If not, it is woken when its turn comes."""
        self.waiting[key] = routine
        if key not in self._next():
            return False
        self.hold(key)
        return True

    def hold(self, key: Key) -> None:
        """Count a Job that exists already, even beyond the limit."""
        self.waiting.pop(key, None)
        self.taken.add(key)

    def leave(self, key: Key) -> None:
        if key in self.taken or key in self.waiting:
            self.taken.discard(key)
            self.waiting.pop(key, None)
            for each in self._next():
                self._wake(each)

    def _next(self) -> list[Key]:
        return nsmallest(max(self._limit - len(self.taken), 0), self.waiting, key=self.waiting.__getitem__)
