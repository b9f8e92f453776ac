"""Turn a value that holds Outputs into plain JSON, in a preview too.

`Output.all` would make the whole document unknown, or secret, for the sake of one leaf. Here an
unknown leaf becomes a mark, so a preview still shows every other key, and a secret one is located.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi

from bridge.values import Keys
from gitops.unknown import UNKNOWN


@dataclass
class Resolved:
    value: Any = field(default=None, repr=False)
    secrets: list[Keys] = field(default_factory=list)
    """Where the value holds secrets, which are in clear in it."""
    resources: set[pulumi.Resource] = field(default_factory=set)


def resolve_outputs(value: Any) -> pulumi.Output[Resolved]:
    """Always known and never secret: whoever uses it must look at `secrets`."""

    async def whole(_: None) -> Resolved:
        resolved = Resolved()
        resolved.value = await _resolve(value, (), resolved)
        return resolved

    def depending(resolved: Resolved) -> pulumi.Output[Resolved]:
        return pulumi.Output(
            resolved.resources, _done(resolved), is_known=_done(True), is_secret=_done(False)
        )

    start: pulumi.Output[Any] = pulumi.Output.from_input(None)
    resolved: pulumi.Output[Resolved] = start.apply(whole)
    return resolved.apply(depending)


def _done(result: Any) -> asyncio.Future[Any]:
    future = asyncio.get_running_loop().create_future()
    future.set_result(result)
    return future


def without_outputs(value: Any) -> Any:
    """The value as it is known before anything runs."""
    if isinstance(value, Mapping):
        return {key: without_outputs(child) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [without_outputs(child) for child in value]
    return UNKNOWN if isinstance(value, pulumi.Output) else value


async def _resolve(value: Any, keys: Keys, resolved: Resolved) -> Any:
    if isinstance(value, pulumi.Output):
        resolved.resources |= await value.resources()
        if await value.is_secret():
            resolved.secrets.append(keys)
        return await _resolve(await value.future(), keys, resolved) if await value.is_known() else UNKNOWN
    if isinstance(value, Mapping):
        return {str(key): await _resolve(child, (*keys, key), resolved) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [await _resolve(child, (*keys, at), resolved) for at, child in enumerate(value)]
    # Other providers' integers reach a program as floats.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
