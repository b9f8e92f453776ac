"""Put the controller together. kopf logs in, watches, answers the liveness probe and handles signals.

Its change handlers are not used. They see one object at a time and keep their progress in annotations,
where a cap on Jobs and an order between ClusterStacks need a view of them all.
"""

import asyncio
import itertools
import logging
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import kopf
from prometheus_client import start_http_server

from bridge.errors import BridgeError
from bridge.kube.errors import KubeError
from stacks.operator.controller.api import AsyncApi
from stacks.operator.controller.cache import Cache, owner_of
from stacks.operator.controller.decide import World
from stacks.operator.controller.heads import Heads
from stacks.operator.controller.metrics import Metrics
from stacks.operator.controller.queue import Slots, WorkQueue
from stacks.operator.controller.reconciler import Reconciler
from stacks.operator.controller.runs import Runs
from stacks.operator.controller.writer import Writer
from stacks.operator.policy import Policy
from stacks.operator.resource import GROUP, PLURAL, STACK_LABEL, VERSION

WORKERS = 8
RELIST_SECONDS = 300
RETRY_SECONDS = 10

log = logging.getLogger(__name__)


def run(policy: Policy, kubeconfig: Path | None, host: str, metrics_port: int, health_port: int) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for chatty in ("kopf", "aiohttp"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    try:
        asyncio.run(_serve(policy, kubeconfig, host, metrics_port, health_port))
    except* (BridgeError, OSError) as errors:
        raise BridgeError(str(errors.exceptions[0])) from None


async def _serve(
    policy: Policy, kubeconfig: Path | None, host: str, metrics_port: int, health_port: int
) -> None:
    settings = _settings()
    log_in = partial(_log_in, kubeconfig, settings)
    api, queue = AsyncApi(log_in), WorkQueue()
    cache, slots = Cache(queue.wake), Slots(policy.max_jobs, queue.wake)
    metrics = Metrics(cache, slots)
    try:
        # If any task fails the process ends, and Kubernetes starts it again.
        async with asyncio.TaskGroup() as tasks:
            heads = Heads(api, policy, cache)
            world = World(policy, cache.stacks, cache.dependants, heads.of)
            reconciler = Reconciler(
                api, cache, world, slots, metrics, Runs(api, cache, policy), Writer(api, cache)
            )
            # Nothing may start before every running Job and every dependant is known.
            await _list(api, cache, policy.namespaces)
            if not cache.listed:
                raise KubeError("No namespace can be served. Are the CRD and the RBAC installed?")
            for key in filter(reconciler.is_busy, {*cache.stacks, *cache.jobs}):
                slots.hold(key)
            start_http_server(metrics_port, host, metrics.registry)
            work = [heads.run(), _keep_listing(api, cache, policy)]
            work += [queue.work(reconciler.step) for _ in range(WORKERS)]
            running = [tasks.create_task(each) for each in work]
            log.info("serving %s", ", ".join(policy.namespaces))
            await kopf.operator(
                registry=_handlers(cache, log_in),
                settings=settings,
                namespaces=list(policy.namespaces),
                standalone=True,
                liveness_endpoint=f"http://{f'[{host}]' if ':' in host else host}:{health_port}/healthz",
            )
            for task in running:
                task.cancel()
    finally:
        await api.close()


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # It would need to list every namespace and CRD.
    settings.networking.error_backoffs = itertools.repeat(RETRY_SECONDS)  # Or one namespace could end it.
    settings.posting.enabled = False
    settings.queueing.idle_timeout = 0.1  # kopf has a task for each object that was heard of lately.
    settings.watching.chunk_size = 100
    settings.watching.server_timeout = 600
    settings.watching.label_selectors["batch", "v1", "jobs"] = STACK_LABEL
    return settings


def _log_in(kubeconfig: Path | None, settings: kopf.OperatorSettings) -> kopf.ConnectionInfo:
    if kubeconfig:
        os.environ["KUBECONFIG"] = str(kubeconfig)
    try:
        login = (kopf.login_with_kubeconfig if kubeconfig else kopf.login_with_service_account)(
            settings=settings
        )
    except (kopf.LoginError, KeyError, AttributeError):
        raise KubeError(f"{kubeconfig} is not a kubeconfig with a current context.") from None
    if login is None:
        raise KubeError("This is not a pod. Name a cluster with --kubeconfig: the ambient one is never used.")
    return login


def _handlers(cache: Cache, log_in: "partial[kopf.ConnectionInfo]") -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        return log_in()

    @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
    async def stack_seen(event: Any, **_: Any) -> None:
        metadata = event["object"]["metadata"]
        if event["type"] == "DELETED":
            cache.drop_stack((metadata["namespace"], metadata["name"]), int(metadata["resourceVersion"]))
        else:
            cache.put_stack(event["object"])

    @kopf.on.event("batch", "v1", "jobs", labels={STACK_LABEL: kopf.PRESENT}, registry=registry)
    async def job_seen(event: Any, **_: Any) -> None:
        if event["type"] == "DELETED":
            cache.drop_job(owner_of(event["object"]), event["object"]["metadata"]["name"])
        else:
            cache.put_job(event["object"])

    return registry


async def _list(api: AsyncApi, cache: Cache, namespaces: Iterable[str]) -> None:
    """A namespace that was deleted, and our rights with it, must not stop the others."""
    for namespace in namespaces:
        try:
            await cache.list_again(api, namespace)
        except KubeError as error:
            log.warning("cannot list the ClusterStacks and Jobs of %s: %s", namespace, error)


async def _keep_listing(api: AsyncApi, cache: Cache, policy: Policy) -> None:
    for tick in itertools.count(1):
        await asyncio.sleep(RETRY_SECONDS)
        fresh = cache.listed if tick % (RELIST_SECONDS // RETRY_SECONDS) else set()
        await _list(api, cache, policy.namespaces.keys() - fresh)
