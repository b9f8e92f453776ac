"""What a resource type implements. No resource is ever replaced, or reported gone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from bridge.errors import BridgeError
from bridge.plugin.call import Call

PACKAGE = "gitops-bridge"

Properties = dict[str, Any]
"""Plain Python values, in which any part may be a `Secret` or `UNKNOWN`. Numbers are floats."""


def type_token(kind: str) -> str:
    return f"{PACKAGE}:index:{kind}"


@dataclass(frozen=True)
class Stored:
    """What Pulumi recorded at the last apply."""

    inputs: Properties
    outputs: Properties

    @property
    def survivors(self) -> list[str]:
        """Fingerprints of the drift that outlived its last repair."""
        return list(self.outputs.get("survivors", ()))


class PartialFailure(BridgeError):
    """An apply failed after it may have made something: Pulumi keeps the resource, and retries it."""

    def __init__(self, message: str, outputs: Properties) -> None:
        super().__init__(message)
        self.outputs = outputs


class Handler(ABC):
    """One instance serves every resource of its type in a run, from many threads.

    A run that was killed leaves a resource whose outputs are empty.
    """

    def check(self, call: Call, olds: Properties, news: Properties) -> Properties:
        """The inputs to store, given the stored ones (empty at first) and the program's."""
        return news

    def differs(self, call: Call, old: Stored, news: Properties) -> bool:
        """Whether `apply` must run. To have drift repaired, let `read` mark it in the outputs."""
        return old.inputs != news or bool(old.outputs.get("drifted"))

    @abstractmethod
    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        """Create or update, and return the outputs. Under `call.preview`, only plan.

        In a preview, outputs that are left out are unknown to the program.
        """

    @abstractmethod
    def read(self, call: Call, old: Stored) -> Properties:
        """Report drift, change nothing, and return the outputs."""

    @abstractmethod
    def delete(self, call: Call, old: Stored) -> None:
        """Under `call.preview`, only plan: Pulumi never asks for that, but `stacks` does."""
