"""The types that the consumer checks share: a key that is read, a fault, and the `Consumer` protocol."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from gitops.keys import Source
from stacks.contract.view import ConsumerView

Kind = Literal["missing-key", "wrong-type", "render", "trust", "invalid"]


@dataclass(frozen=True)
class Read:
    source: Source
    key: str
    line: int | None = None
    file: str | None = None
    """Where that is not the consumer's own."""


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    key: str | None = None
    line: int | None = None
    file: str | None = None


class Consumer(Protocol):
    @property
    def file(self) -> str: ...

    @property
    def title(self) -> str: ...

    def reads(self, view: ConsumerView) -> Iterable[Read]:
        """The keys that it cannot do without. None, for a cluster that it does not select."""

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        """What is wrong although every key is there."""
