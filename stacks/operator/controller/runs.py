"""Follow a run's Job for `reconciler`: give it its Git credentials, read its result, and delete it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from stacks.operator.controller import jobs
from stacks.operator.controller.api import AsyncApi, Manifest, path_of
from stacks.operator.controller.cache import Cache, Job
from stacks.operator.controller.credentials import credentials_for
from stacks.operator.controller.queue import Key
from stacks.operator.policy import Policy
from stacks.operator.protocol import Report
from stacks.operator.resource import ClusterStack, duration

CREATION_TIME = timedelta(seconds=30)
"""How long after a run is recorded its Job may still appear."""


@dataclass
class Runs:
    api: AsyncApi
    cache: Cache
    policy: Policy
    _supplied: set[str] = field(default_factory=set)
    """The Jobs that are known to have their credentials."""

    async def follow(self, stack: ClusterStack, now: datetime) -> Report | None:
        """None while the run goes on."""
        run = stack.status.active_run
        assert run is not None
        namespace, age = stack.metadata.namespace, now - run.started_at
        job = self.cache.jobs.get(stack.key, {}).get(run.job)
        if job is None and (found := await self.api.get(path_of("jobs", namespace, run.job))):
            job = self.cache.put_job(found)
        if job is None or job.finished:
            pods = await self._pods(namespace, run.job)
            # The pod of a deleted Job still has its grace period.
            alive = any(each["status"]["phase"] not in ("Succeeded", "Failed") for each in pods)
            return None if job is None and (alive or age < CREATION_TIME) else jobs.report_of(job, pods)
        if job.running:
            return None
        late = age > duration(self.policy.start_timeout)
        if late and (why := jobs.why_not_started(await self._pods(namespace, run.job))):
            await self._delete_job(stack.key, job)
            return Report(result="failed", message=f"the Job did not start in time: {why}")
        await self._supply(stack, job)
        return None

    async def _supply(self, stack: ClusterStack, job: Job) -> None:
        """The Job's pod waits for this Secret, which can name its owner only once that exists."""
        namespace = stack.metadata.namespace
        if job.name not in self._supplied:
            made = await self.api.get(path_of("jobs", namespace, job.name))
            if made and (source := jobs.order_of(made).spec.source):
                credentials = await credentials_for(self.api, self.policy, namespace, source.repository)
                await self.api.create(
                    path_of("secrets", namespace), jobs.credentials_secret(job, credentials)
                )
            self._supplied.add(job.name)

    async def sweep(self, key: Key) -> None:
        """Delete finished Jobs, but keep the last while someone may need its log."""
        stack, kept = self.cache.stacks.get(key), set()
        if stack and stack.status.active_run:
            kept.add(stack.status.active_run.job)
        if stack and (last := stack.status.last_run) and last.result in ("failed", "pending", "drifted"):
            kept.add(last.job)
        for job in list(self.cache.jobs.get(key, {}).values()):
            if job.finished and job.name not in kept:
                await self._delete_job(key, job)

    async def _delete_job(self, key: Key, job: Job) -> None:
        await self.api.delete(path_of("jobs", key[0], job.name))
        self.cache.drop_job(key, job.name)
        self._supplied.discard(job.name)

    async def _pods(self, namespace: str, job: str) -> list[Manifest]:
        pages = self.api.pages(path_of("pods", namespace), f"batch.kubernetes.io/job-name={job}")
        return [pod async for page in pages for pod in page["items"]]
