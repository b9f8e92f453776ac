"""Write to a ClusterStack, unless it has changed since it was read, and post Events about it."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from bridge.errors import BridgeError
from stacks.operator.controller.api import AsyncApi, Manifest, path_of
from stacks.operator.controller.cache import Cache
from stacks.operator.controller.queue import Key
from stacks.operator.resource import API_VERSION, FINALIZER, KIND, PLURAL, ClusterStack, Status

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Writer:
    api: AsyncApi
    cache: Cache

    async def set_finalizer(self, stack: ClusterStack, wanted: bool) -> None:
        finalizers = [each for each in stack.metadata.finalizers if each != FINALIZER] + [FINALIZER] * wanted
        await self._patch(stack, "/metadata/finalizers", finalizers)
        if stack.deleting and not finalizers:
            self.cache.drop_stack(
                stack.key, self.cache.stacks.get(stack.key, stack).metadata.resource_version
            )

    async def set_status(self, stack: ClusterStack, new: Status) -> ClusterStack:
        return await self._patch(stack, "/status", new.as_json(), "status")

    async def _patch(
        self, stack: ClusterStack, pointer: str, value: object, *subresource: str
    ) -> ClusterStack:
        seen = str(stack.metadata.resource_version)
        operations: list[Manifest] = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": seen},
            {"op": "add", "path": pointer, "value": value},
        ]
        return self.cache.put_stack(
            await self.api.patch(path_of(PLURAL, *stack.key, *subresource), operations)
        )

    async def read_again(self, key: Key) -> bool:
        known = self.cache.stacks.get(key)
        if found := await self.api.get(path_of(PLURAL, *key)):
            self.cache.put_stack(found)
        elif known:
            self.cache.drop_stack(key, known.metadata.resource_version)
        return found is not None

    async def tell(self, stack: ClusterStack, reason: str, message: str, *, warning: bool = False) -> None:
        namespace, name = stack.key
        log.log(logging.WARNING if warning else logging.INFO, "%s/%s: %s: %s", *stack.key, reason, message)
        about = {"apiVersion": API_VERSION, "kind": KIND, "namespace": namespace, "name": name}
        event = {
            "metadata": {"generateName": f"{name}-"},
            "involvedObject": {**about, "uid": stack.metadata.uid},
            "source": {"component": "stacks-operator"},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[:1000],
            **dict.fromkeys(("firstTimestamp", "lastTimestamp"), datetime.now(UTC).isoformat()),
        }
        with suppress(BridgeError):  # The status says the same.
            await self.api.create(path_of("events", namespace), event)
