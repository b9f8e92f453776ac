"""Poll Git for the commit that each ClusterStack's branch or tag points at, for `decide`.

The ClusterStacks of a namespace that follow the same one share a poll.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from bridge.errors import BridgeError
from stacks.operator import git
from stacks.operator.controller.api import AsyncApi
from stacks.operator.controller.cache import Cache
from stacks.operator.controller.credentials import credentials_for
from stacks.operator.controller.queue import Key
from stacks.operator.policy import Policy
from stacks.operator.resource import ClusterStack, Source, duration

POLLS_AT_A_TIME = 4


@dataclass(frozen=True)
class Head:
    commit: str | None = None
    error: str = ""


@dataclass
class _Branch:
    head: Head = field(default_factory=Head)
    asked_at: float = float("-inf")
    followers: set[Key] = field(default_factory=set)
    waiting: set[Key] = field(default_factory=set)
    hurry: asyncio.Event = field(default_factory=asyncio.Event)


class Heads:
    def __init__(self, api: AsyncApi, policy: Policy, cache: Cache) -> None:
        self._api, self._policy, self._cache = api, policy, cache
        self._new: asyncio.Queue[tuple[str, Source]] = asyncio.Queue()
        self._branches: dict[tuple[str, Source], _Branch] = {}
        self._polls = asyncio.Semaphore(POLLS_AT_A_TIME)

    def of(self, stack: ClusterStack) -> Head | None:
        """None until Git has been asked since the spec last changed; the stack is then woken.

        An older answer could pair a new spec with the commit before the one that it came with.
        """
        source = stack.spec.source
        if source is None or source.pinned:
            return Head(source.pinned if source else None)
        name = _branch_of(stack)
        if name not in self._branches:
            self._branches[name] = _Branch()
            self._new.put_nowait(name)
        branch = self._branches[name]
        branch.followers.add(stack.key)
        if branch.asked_at >= self._cache.asked_at.get(stack.key, 0):
            return branch.head
        branch.waiting.add(stack.key)
        branch.hurry.set()
        return None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._follow(await self._new.get()))

    async def _follow(self, name: tuple[str, Source]) -> None:
        branch, stacks = self._branches[name], self._cache.stacks
        while branch.followers:
            async with self._polls:
                branch.hurry.clear()
                asked_at, waiting, branch.waiting = time.monotonic(), branch.waiting, set()
                head = await self._ask(*name)
            woken = waiting | branch.waiting if head == branch.head else branch.followers
            branch.head, branch.asked_at = head, asked_at
            for key in woken:
                self._cache.wake_with_dependants(key)
            with suppress(TimeoutError):
                async with asyncio.timeout(duration(self._policy.poll_interval).total_seconds()):
                    await branch.hurry.wait()
            followers = (stacks[key] for key in branch.followers if key in stacks)
            branch.followers = {
                each.key
                for each in followers
                if each.spec.source and not each.spec.suspend and _branch_of(each) == name
            }
        del self._branches[name]

    async def _ask(self, namespace: str, source: Source) -> Head:
        try:
            credentials = await credentials_for(self._api, self._policy, namespace, source.repository)
            return Head(await asyncio.to_thread(git.resolve, source, credentials))
        except (BridgeError, OSError, ValueError) as error:
            return Head(error=str(error))


def _branch_of(stack: ClusterStack) -> tuple[str, Source]:
    assert stack.spec.source is not None
    return stack.metadata.namespace, stack.spec.source.model_copy(update={"path": "."})
