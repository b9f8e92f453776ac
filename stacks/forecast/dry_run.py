"""Run a Pulumi program with no engine, no state and no credentials, to learn what it declares."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import pulumi

from stacks.engine.automation import run_to_its_end

T = TypeVar("T")

# Pulumi's mocks answer from threads that see whichever program started last, so two at once can hang.
_ONE_AT_A_TIME = threading.Lock()


class NothingExists(pulumi.runtime.Mocks):
    """In a preview, every output that is left out is unknown."""

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        return None, {}

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], None]:
        return {}, None


def dry_run(
    program: Callable[[], pulumi.Output[T]],
    project: str,
    stack: str,
    mocks: pulumi.runtime.Mocks | None = None,
    *,
    preview: bool = True,
) -> T | None:
    """The value of the Output that the program returns, or None if that is unknown."""

    async def run() -> T | None:
        # The first failure is raised below. Every Output that depends on it would log it again.
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        pulumi.runtime.set_mocks(mocks or NothingExists(), project, stack, preview)
        results: list[pulumi.Output[T]] = []
        await run_to_its_end(lambda: results.append(program()))
        return await results[0].future()

    # Pulumi keeps its settings in context variables, so each program gets a context of its own.
    with _ONE_AT_A_TIME:
        return contextvars.Context().run(asyncio.run, run())
