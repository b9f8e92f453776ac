"""Run a part of a program: Pulumi is told of some resources, and leaves all others as they are.

Pulumi's `--target` alone would give the program nulls for what has not been made yet, and store stack outputs
that mix this run's values with the last one's. So the other resources are kept from the engine, and their
outputs are unknown, as in a preview. The program then ends with an error, after which Pulumi deletes nothing.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pulumi
from google.protobuf import empty_pb2

from bridge.plugin.protocol import resource_pb2
from stacks.config.graph import ancestors
from stacks.engine.automation import intercept
from stacks.engine.checkpoint import MODULE
from stacks.engine.command import PulumiError

_ENDED = "the targets are done, and the rest of the program is left out."

Identity = tuple[str, str]
"""A resource's type and name."""


@dataclass(frozen=True)
class Part:
    resources: Collection[Identity] = ()

    def run(self, operation: Callable[..., object], program: Callable[[], None]) -> None:
        """`operation` is a stack's `up` or `preview`."""

        def sieved() -> None:
            intercept(lambda engine: _Sieve(engine, self.resources))
            program()

        # A second guard for the others. Pulumi takes an empty list for everything.
        targets = [f"urn:pulumi:**{kind}::{name}" for kind, name in self.resources or [("no", "resource")]]
        try:
            operation(program=sieved, target=targets)
        except PulumiError as error:
            if set(error.causes) != {_ENDED}:
                raise


class Declarations:
    """Learns from a dry run what a program's resources need."""

    def __init__(self) -> None:
        self._identities: dict[str, Identity] = {}
        self._needs: dict[str, set[str]] = {}

    def watch(self) -> None:
        """Call it in the program, before that declares anything."""
        intercept(lambda engine: _Witness(engine, self._note))

    @property
    def modules(self) -> dict[str, str]:
        """By label, the URN."""
        found = self._identities.items()
        return {name.rpartition(".")[2]: urn for urn, (kind, name) in found if kind == MODULE}

    def part_for(self, labels: Collection[str]) -> Part:
        urns = {self.modules[each] for each in labels}
        needed = urns.union(*(ancestors(self._needs, each) for each in urns))
        return Part({self._identities[each] for each in needed & self._identities.keys()})

    def _note(self, urn: str, request: Any) -> None:
        self._identities[urn] = (request.type, request.name)
        self._needs[urn] = {request.parent, *request.dependencies}


@dataclass
class _Between:
    """Stands between a program and the engine's resource monitor."""

    engine: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.engine, name)


@dataclass
class _Witness(_Between):
    note: Callable[[str, Any], None]

    def RegisterResource(self, request: Any) -> Any:
        reply = self.engine.RegisterResource(request)
        self.note(reply.urn, request)
        return reply


@dataclass
class _Sieve(_Between):
    passing: Collection[Identity]

    def RegisterResource(self, request: Any) -> Any:
        if (request.type, request.name) in self.passing:
            return self.engine.RegisterResource(request)
        return resource_pb2.RegisterResourceResponse(
            urn=f"urn:pulumi:left::out::{request.type}::{request.name}"
        )

    def RegisterResourceOutputs(self, request: Any) -> Any:
        """Only the stack has any."""
        return empty_pb2.Empty()

    def SignalAndWaitForShutdown(self, request: Any) -> Any:
        """The SDK calls this once every resource is done, and none has failed."""
        if self.passing:
            raise pulumi.RunError(_ENDED)
