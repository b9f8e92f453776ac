"""The reconcile step for one ClusterStack: follow its Job, record the result, and start a Job if one is due.

A run is written to the status before its Job is made, and its result before its Job is deleted. Each
write names the version that it saw. So neither a restart nor a second controller repeats or loses one.
"""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from bridge.kube.errors import KubeError, Unreachable
from gitops.limits import shorten
from stacks.operator.controller import jobs, status
from stacks.operator.controller.api import AsyncApi, path_of
from stacks.operator.controller.cache import Cache
from stacks.operator.controller.decide import APPLIED, Due, Held, Idle, Verdict, World
from stacks.operator.controller.metrics import Metrics
from stacks.operator.controller.queue import Key, Slots
from stacks.operator.controller.runs import Runs
from stacks.operator.controller.writer import Writer
from stacks.operator.protocol import Report
from stacks.operator.resource import (
    FINALIZER,
    GROUP,
    PLURAL,
    ClusterStack,
    Run,
    Status,
)

FOLLOW_SECONDS = 10
CRD_PATH = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{PLURAL}.{GROUP}"


@dataclass
class Reconciler:
    api: AsyncApi
    cache: Cache
    world: World
    slots: Slots
    metrics: Metrics
    runs: Runs
    writer: Writer

    async def step(self, key: Key) -> float | None:
        """Reconcile once. Returns the seconds after which to requeue it, or None to wait for an event."""
        if key[0] not in self.cache.listed:
            return None
        try:
            await self.runs.sweep(key)
            stack = self.cache.stacks.get(key)
            return await self._advance(stack) if stack else None
        except KubeError as error:
            if error.status not in (404, 409):
                raise
            return 1 if await self.writer.read_again(key) else None
        finally:
            if self.is_busy(key):
                self.slots.hold(key)
            elif key in self.slots.taken or key not in self.cache.stacks:
                self.slots.leave(key)

    def is_busy(self, key: Key) -> bool:
        """A Job may outlive its ClusterStack, and then holds back a new one of the same name."""
        stack, its_jobs = self.cache.stacks.get(key), self.cache.jobs.get(key, {}).values()
        return bool(stack and stack.status.active_run) or not all(each.finished for each in its_jobs)

    async def _advance(self, stack: ClusterStack) -> float | None:
        if stack.status.active_run and (report := await self.runs.follow(stack, _now())):
            await self._record(stack, report)
            return None  # The write wakes it.
        wanted = self._needs_finalizer(stack)
        if wanted != (FINALIZER in stack.metadata.finalizers) and not (wanted and stack.deleting):
            await self.writer.set_finalizer(stack, wanted)
            return None
        now = _now()
        leaving = stack.deleting and FINALIZER not in stack.metadata.finalizers
        verdict = None if leaving else await self._verdict(stack, now)
        if not isinstance(verdict, Due) and not self.is_busy(stack.key):
            self.slots.leave(stack.key)
        if isinstance(verdict, Due) and self._may_start(stack, verdict):
            await self._start(stack, verdict)
        elif verdict:
            await self._describe(stack, verdict, now)
        if stack.status.active_run:
            return FOLLOW_SECONDS
        return (verdict.until - now).total_seconds() if isinstance(verdict, Idle) else None

    def _may_start(self, stack: ClusterStack, due: Due) -> bool:
        return not self.is_busy(stack.key) and self.slots.take(stack.key, routine=due.routine)

    async def _verdict(self, stack: ClusterStack, now: datetime) -> Verdict | None:
        verdict = self.world.decide(stack, now)
        if isinstance(verdict, Due) and verdict.action == "destroy" and not stack.status.active_run:
            crd = await self.api.get(CRD_PATH)
            if crd is None or crd["metadata"].get("deletionTimestamp"):
                message = "the CRD is being deleted, which destroys nothing. Unset destroyOnDeletion."
                return Held("Uninstalling", message, stalled=True)
        return verdict

    def _needs_finalizer(self, stack: ClusterStack) -> bool:
        last = stack.status.last_run
        nothing_left = last is None or (last.action == "destroy" and last.result in APPLIED)
        done = stack.deleting and nothing_left and not stack.status.active_run
        return stack.spec.destroy_on_deletion and not done

    async def _start(self, stack: ClusterStack, due: Due) -> None:
        namespace, name = stack.key
        job = f"{shorten(name, 50)}-{secrets.token_hex(3)}"
        run = Run(job=job, action=due.action, revision=due.revision, inputs=due.inputs, started_at=_now())
        stack = _with(stack, stack.status.model_copy(update={"active_run": run}))
        manifest = jobs.job_for(stack, run, self.world.policy)
        stack = await self.writer.set_status(stack, status.described(stack, due, run.started_at))
        try:
            made = await self.api.create(path_of("jobs", namespace), manifest)
        except Unreachable:
            raise  # It may have been made.
        except KubeError as error:
            await self._record(stack, Report(result="failed", message=f"cannot make a Job: {error}"))
            return
        if made:
            self.cache.put_job(made)
        if not due.routine:
            await self.writer.tell(
                stack, "Started", f"the Job {job} will {run.action} {run.revision or 'it'}."
            )

    async def _record(self, stack: ClusterStack, report: Report) -> None:
        now, before = _now(), stack.status.last_run
        stack = _with(stack, status.after_run(stack.status, report, now))
        # In one write, so that nobody reads the new result under the old conditions.
        verdict = self.world.decide(stack, now)
        new = status.described(stack, verdict, now) if verdict else stack.status
        await self.writer.set_status(stack, new)
        run = stack.status.last_run
        assert run is not None
        self.metrics.count(stack, run)
        if run.result != "unchanged" or not before or before.result not in APPLIED or stack.deleting:
            reason = "Destroyed" if run.action == "destroy" and run.result in APPLIED else None
            bad = run.result in ("failed", "drifted")
            await self.writer.tell(stack, reason or status.REASONS[run.result], run.message, warning=bad)

    async def _describe(self, stack: ClusterStack, verdict: Verdict, now: datetime) -> None:
        if (new := status.described(stack, verdict, now)) != stack.status:
            await self.writer.set_status(stack, new)
            if isinstance(verdict, Held) and not (stack.ready and stack.ready.reason == verdict.reason):
                bad = verdict.stalled or verdict.reason == "SourceUnavailable"
                await self.writer.tell(stack, verdict.reason, verdict.message, warning=bad)


def _with(stack: ClusterStack, new: Status) -> ClusterStack:
    return stack.model_copy(update={"status": new})


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
