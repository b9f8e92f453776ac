"""The pool's provider processes. A `relay` borrows them, and each serves one tofu command at a time."""

import os
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bridge.pool.messages import LeaseRequest
from bridge.pool.provider import Provider

PATIENCE_SECONDS = 2
"""How long to wait for a busy provider. A small plan returns one sooner than a new one can warm up."""
PATIENCE_AT_THE_LIMIT_SECONDS = 20
"""Plans queue, which bounds the pool's memory. Applies never do: one may keep its provider for an hour."""
MOST_LEASES = 100
"""After this many leases a provider is replaced, along with whatever it has leaked."""
_KEPT_FOR_EACH_CLUSTER = 2
"""One for its own settings, and one for an alias."""


@dataclass(eq=False)
class _Kind:
    """Providers that are interchangeable: one program, environment and set of credentials."""

    program: str
    moved: float = field(default_factory=time.monotonic)
    """When one was last lent."""


@dataclass(eq=False)
class _Loan:
    kind: _Kind
    lasting: bool
    provider: Provider | None
    """None while it starts."""


class RunningProviders:
    def __init__(self, size: int, folder: Path) -> None:
        self._size, self._folder = max(size, os.cpu_count() or 1), folder
        self._kinds: dict[object, _Kind] = {}
        self._loans: list[_Loan] = []
        self._idle: dict[Provider, _Kind] = {}
        """The longest unused comes first."""
        self._changed = threading.Condition()

    def borrow(self, request: LeaseRequest, configuration: bytes | None, *, lasting: bool) -> Provider:
        """An idle provider that fits the request, or else a new one.

        With a `configuration`, the caller holds a provider already and needs another, as for an alias. It
        then never waits for a busy one, since that could deadlock.
        """
        key = (request["checksum"], request["settings"], frozenset(request["environ"].items()), configuration)
        arrived = time.monotonic()
        with self._changed:
            kind = self._kinds.setdefault(key, _Kind(request["checksum"]))
            while not (idle := self._take_idle(kind)):
                seconds = self._wait_until(kind, lasting, arrived) - time.monotonic()
                if seconds <= 0 or configuration:
                    break
                self._changed.wait(seconds)
            self._loans.append(loan := _Loan(kind, lasting, idle))
            kind.moved = time.monotonic()
            if idle:
                return idle
            self._make_room()
        try:
            loan.provider = Provider(request, self._folder)
            return loan.provider
        finally:
            with self._changed:
                kind.moved = time.monotonic()
                if loan.provider is None:
                    self._loans.remove(loan)

    def give_back(self, provider: Provider, *, reusable: bool) -> None:
        reusable = provider.end_lease() and reusable
        with self._changed:
            loan = next(each for each in self._loans if each.provider is provider)
            self._loans.remove(loan)
            if reusable and self._size and provider.leases < MOST_LEASES:
                self._idle[provider] = loan.kind
                self._make_room()
            else:
                provider.stop()
            self._changed.notify_all()

    def clear(self) -> None:
        """Stop the idle providers, and from now on each that comes back."""
        with self._changed:
            self._size = 0
            self._make_room()

    def _take_idle(self, kind: _Kind) -> Provider | None:
        found = next((each for each, its in reversed(self._idle.items()) if its is kind and each.alive), None)
        if found:
            del self._idle[found]
        return found

    def _wait_until(self, kind: _Kind, lasting: bool, arrived: float) -> float:
        """When to give up on a provider that is lent, and start another."""
        of_this_kind = [each for each in self._loans if each.kind is kind]
        if not of_this_kind:
            return arrived
        if any(each.provider is None for each in of_this_kind):
            return time.monotonic() + PATIENCE_SECONDS
        loans = [each for each in self._loans if each.kind.program == kind.program]
        if len(loans) < self._size:
            return arrived + PATIENCE_SECONDS
        queues = not lasting and sum(not each.lasting for each in loans) >= self._size
        return kind.moved + (PATIENCE_AT_THE_LIMIT_SECONDS if queues else PATIENCE_SECONDS)

    def _make_room(self) -> None:
        """Stop surplus idle providers. The limit is per binary, so small ones do not push out a large one."""
        running = Counter(kind.program for kind in (*self._idle.values(), *(it.kind for it in self._loans)))
        for provider, kind in list(self._idle.items()):
            if running[kind.program] > self._size * _KEPT_FOR_EACH_CLUSTER:
                running[kind.program] -= 1
                del self._idle[provider]
                provider.stop()
