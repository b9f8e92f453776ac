"""Poll a cluster until nothing blocks or a deadline passes, and then report what still blocks.

Teardown, publishing and `up --wait` all wait through this.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from bridge.errors import Refused
from bridge.kube.errors import Blocked, KubeError, Unreachable
from bridge.plugin.call import Call

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0
_CONFLICT = 409


class Deadline:
    """One time limit for several waits."""

    def __init__(
        self,
        seconds: float,
        progress: Callable[[str], None],
        stopping: Callable[[], bool] = lambda: False,
        advice: str = "",
    ) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._progress = progress
        self._stopping = stopping
        self._advice = advice

    @classmethod
    def for_teardown(cls, call: Call) -> "Deadline":
        advice = (
            "Their cloud resources, IAM included, are kept. Clear what blocks and run this again, "
            "or bring the apps back with `stacks up --refresh`."
        )
        return cls(call.options.drain_timeout, call.progress, lambda: call.stopping, advice)

    @property
    def remaining(self) -> float:
        return max(0, self._end - time.monotonic())

    def wait(self, what: str, blockers: Callable[[], Sequence[str]]) -> None:
        """Call `blockers` until it has nothing to list. It may act, and is retried if it loses a race."""
        pause, reported = _FIRST_PAUSE, False
        while remaining := _attempt(blockers):
            if self._stopping():
                raise Refused(f"the run was stopped while it waited for {what}.")
            if not self.remaining:
                listing = "".join(f"\n  - {each}" for each in remaining)
                message = f"gave up after {self._seconds:g} s of waiting for {what}:{listing}\n{self._advice}"
                raise Blocked(message.strip())
            if not reported:
                self._progress(f"waiting for {what}")
                reported = True
            time.sleep(min(pause, self.remaining))
            pause = min(pause * 1.5, _LONGEST_PAUSE)


def _attempt(blockers: Callable[[], Sequence[str]]) -> Sequence[str]:
    try:
        return blockers()
    except KubeError as error:
        if error.status != _CONFLICT:
            raise
        return [str(error)]


@contextmanager
def unless_unreachable(call: Call) -> Iterator[None]:
    """A teardown stops at a cluster that does not answer, unless the user has said to go on."""
    try:
        yield
    except Unreachable as error:
        if not call.options.skip_unreachable:
            raise Unreachable(
                f"{error}\nNothing more was deleted. If the cluster is gone for good, go on with "
                "--skip-unreachable: its load balancers and nodes may then be left behind."
            ) from None
        call.warn(f"going on without the cluster: {error}")
