"""The controller's in-memory copy of the ClusterStacks and Jobs, like an informer's cache.

Watches, lists and the answers to writes update it, and each change queues the ClusterStack for `reconciler`.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from stacks.operator.controller.api import AsyncApi, Manifest, path_of
from stacks.operator.controller.queue import Key
from stacks.operator.resource import PLURAL, RUN_NOW_ANNOTATION, STACK_LABEL, ClusterStack


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    uid: str
    version: int
    running: bool
    finished: bool
    """Kubernetes says so only once the pod has ended."""
    failure: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Job":
        metadata, status = manifest["metadata"], manifest.get("status", {})
        holds = {each["type"]: each for each in status.get("conditions", ()) if each["status"] == "True"}
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            version=int(metadata["resourceVersion"]),
            running=bool(status.get("ready")),
            finished="Complete" in holds or "Failed" in holds,
            failure=holds.get("Failed", {}).get("reason", ""),
        )


class Cache:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self.stacks: dict[Key, ClusterStack] = {}
        self.jobs: dict[Key, dict[str, Job]] = {}
        """By the ClusterStack's key, which may be gone, and the Job's name."""
        self.asked_at: dict[Key, float] = {}
        """When each ClusterStack's current spec, or request for a run, was first seen."""
        self.listed: set[str] = set()
        """The namespaces of which everything is known."""
        self._dependants: dict[Key, set[Key]] = defaultdict(set)

    def dependants(self, key: Key) -> list[Key]:
        return sorted(self._dependants.get(key, ()))

    def wake_with_dependants(self, key: Key) -> None:
        for each in (key, *self.dependants(key)):
            self._wake(each)

    def put_stack(self, manifest: Manifest) -> ClusterStack:
        """Store it, and return the newest known version: an event may be older than the answer to a write."""
        metadata = manifest["metadata"]
        known = self.stacks.get((metadata["namespace"], metadata["name"]))
        if known and known.metadata.resource_version >= int(metadata["resourceVersion"]):
            return known
        # The others are of no use here, and kubectl's holds the whole object again.
        annotations = {RUN_NOW_ANNOTATION: metadata.get("annotations", {}).get(RUN_NOW_ANNOTATION, "")}
        stack = ClusterStack.model_validate(
            {**manifest, "metadata": {**metadata, "annotations": annotations}}
        )
        if not known or known.edition != stack.edition:
            self.asked_at[stack.key] = time.monotonic()
        self._relink(stack.key, known, stack)
        self.stacks[stack.key] = stack
        return stack

    def drop_stack(self, key: Key, version: int) -> None:
        if (known := self.stacks.get(key)) and known.metadata.resource_version <= version:
            self._relink(key, known, None)
            del self.stacks[key], self.asked_at[key]

    def put_job(self, manifest: Manifest) -> Job:
        key, job = owner_of(manifest), Job.of(manifest)
        jobs = self.jobs.setdefault(key, {})
        if job.name not in jobs or jobs[job.name].version < job.version:
            jobs[job.name] = job
            self._wake(key)
        return jobs[job.name]

    def drop_job(self, key: Key, name: str) -> None:
        if self.jobs.get(key, {}).pop(name, None):
            if not self.jobs[key]:
                del self.jobs[key]
            self._wake(key)

    async def list_again(self, api: AsyncApi, namespace: str) -> None:
        """List a namespace anew. A watch that reconnects does not tell of what was deleted meanwhile."""
        seen, version = set(), 0
        async for page in api.pages(path_of(PLURAL, namespace)):
            version = int(page["metadata"]["resourceVersion"])
            seen |= {self.put_stack(each).key for each in page["items"]}
        for key in [each for each in self.stacks if each[0] == namespace and each not in seen]:
            self.drop_stack(key, version)
        gone = {name: key for key, jobs in self.jobs.items() if key[0] == namespace for name in jobs}
        async for page in api.pages(path_of("jobs", namespace), STACK_LABEL):
            for each in page["items"]:
                gone.pop(self.put_job(each).name, None)
        for name, key in gone.items():
            self.drop_job(key, name)
        if namespace not in self.listed:
            self.listed.add(namespace)
            for key in sorted(each for each in {*self.stacks, *self.jobs} if each[0] == namespace):
                self._wake(key)

    def _relink(self, key: Key, old: ClusterStack | None, new: ClusterStack | None) -> None:
        for stack, change in ((old, set.discard), (new, set.add)):
            for name in stack.spec.depends_on if stack else ():
                change(self._dependants[key[0], name], key)
                if (upstream := self.stacks.get((key[0], name))) and upstream.deleting:
                    self._wake(upstream.key)
        self.wake_with_dependants(key)


def owner_of(job: Manifest) -> Key:
    return job["metadata"]["namespace"], job["metadata"]["labels"][STACK_LABEL]
