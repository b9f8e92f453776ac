"""Decide whether a ClusterStack is due for a run, idle or held back. `reconciler` acts on the verdict.

Nothing here writes, or depends on what this process has seen before.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from stacks.operator.controller.heads import Head
from stacks.operator.controller.queue import Key
from stacks.operator.policy import Policy
from stacks.operator.resource import Action, ClusterStack, duration

APPLIED = ("changed", "unchanged")


@dataclass(frozen=True)
class Due:
    action: Action
    revision: str | None
    inputs: str
    routine: bool
    """Whether the last run had the same inputs, so that its result still stands."""


@dataclass(frozen=True)
class Idle:
    until: datetime


@dataclass(frozen=True)
class Held:
    reason: str
    message: str
    stalled: bool = False
    """Whether only an edit can help."""


Verdict = Due | Idle | Held


@dataclass(frozen=True)
class World:
    """All that a decision reads: the operator's settings, the ClusterStacks and their newest commits."""

    policy: Policy
    stacks: Mapping[Key, ClusterStack]
    dependants: Callable[[Key], list[Key]]
    head_of: Callable[[ClusterStack], Head | None]

    def decide(self, stack: ClusterStack, now: datetime) -> Verdict | None:
        """None while Git has yet to answer."""
        if stack.spec.suspend:
            return Held("Suspended", "spec.suspend is set.")
        if refusals := self._refusals(stack):
            return Held("NotAllowed", " ".join(refusals), stalled=True)
        if cycle := self._cycle(stack):
            return Held("DependencyCycle", f"these need each other: {' -> '.join(cycle)}.", stalled=True)
        return self._to_destroy(stack, now) if stack.deleting else self._to_reconcile(stack, now)

    def _to_reconcile(self, stack: ClusterStack, now: datetime) -> Verdict | None:
        head = self.head_of(stack)
        if head is None:
            return None
        if head.error:
            return Held("SourceUnavailable", head.error)
        verdict = self._when(stack, "reconcile", head.commit, now)
        if isinstance(verdict, Due):
            for name in stack.spec.depends_on:
                if reason := self._unsettled((stack.metadata.namespace, name)):
                    return Held("DependencyNotReady", f"{name} {reason}.")
        return verdict

    def _to_destroy(self, stack: ClusterStack, now: datetime) -> Verdict:
        if names := [name for _, name in self.dependants(stack.key)]:
            return Held("DependantsRemain", f"it is destroyed once these are gone: {', '.join(names[:20])}.")
        # The commit that deletes a ClusterStack often deletes its files too, so the newest will not do.
        source, status = stack.spec.source, stack.status
        tried = status.last_run.revision if status.last_run else None
        revision = (source.pinned or status.applied_revision or tried) if source else None
        return self._when(stack, "destroy", revision, now)

    def _when(self, stack: ClusterStack, action: Action, revision: str | None, now: datetime) -> Due | Idle:
        last, inputs = stack.status.last_run, self._inputs(stack, action, revision)
        if last is None or last.inputs != inputs:
            return Due(action, revision, inputs, routine=False)
        wait = duration(stack.spec.interval)
        if last.failures:
            wait = min(wait, duration(self.policy.retry_interval) * 2 ** min(last.failures - 1, 16))
        until = last.finished_at + wait
        return Idle(until) if until > now else Due(action, revision, inputs, routine=True)

    def _inputs(self, stack: ClusterStack, action: Action, revision: str | None) -> str:
        upstream = (self.stacks.get((stack.metadata.namespace, name)) for name in stack.spec.depends_on)
        changes = [
            each and each.status.changed_at and each.status.changed_at.timestamp() for each in upstream
        ]
        return sha256(repr((action, stack.edition, revision, changes)).encode()).hexdigest()[:16]

    def _unsettled(self, key: Key) -> str | None:
        """Why a dependency is not usable yet. Even a Ready one may lag behind a commit that both share."""
        stack = self.stacks.get(key)
        if stack is None:
            return "does not exist"
        if stack.deleting:
            return "is being deleted"
        last = stack.status.last_run
        if last is None or last.result not in APPLIED or self._refusals(stack):
            return "is not ready"
        if stack.spec.suspend:
            return None
        head = self.head_of(stack)
        current = head and not head.error and last.inputs == self._inputs(stack, "reconcile", head.commit)
        return None if current else "is not ready"

    def _refusals(self, stack: ClusterStack) -> list[str]:
        grant = self.policy.namespaces[stack.metadata.namespace]
        return list(grant.refusals(stack.spec, self.policy.image))

    def _cycle(self, stack: ClusterStack) -> list[str] | None:
        namespace, start = stack.key
        paths, seen = [[start]], set()
        for path in paths:
            reached = self.stacks.get((namespace, path[-1]))
            for name in reached.spec.depends_on if reached else ():
                if name == start:
                    return [*path, name]
                if name not in seen:
                    seen.add(name)
                    paths.append([*path, name])
        return None
