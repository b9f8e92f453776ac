"""A small async Kubernetes client for the controller. kopf offers none, and the official one is large."""

import json
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import kopf

from bridge.kube.errors import KubeError, Unreachable
from stacks.operator.resource import API_VERSION, PLURAL

Manifest = dict[str, Any]

_GROUPS = {PLURAL: f"apis/{API_VERSION}", "jobs": "apis/batch/v1"}
_LOGIN_SECONDS = 60
"""The kubelet replaces a pod's token well before it ends."""


def path_of(plural: str, namespace: str, *rest: str) -> str:
    return "/".join(("", _GROUPS.get(plural, "api/v1"), "namespaces", namespace, plural, *rest))


class AsyncApi:
    def __init__(self, log_in: Callable[[], kopf.ConnectionInfo]) -> None:
        self._log_in = log_in
        self._login, self._logged_in = log_in(), time.monotonic()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._login.as_ssl_context()),
            timeout=aiohttp.ClientTimeout(total=25),
        )

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str) -> Manifest | None:
        return await self._unless(404, "GET", path)

    async def pages(self, path: str, selector: str = "") -> AsyncIterator[Manifest]:
        query = {"limit": "100", "labelSelector": selector}
        while True:
            yield (page := await self._request("GET", path, query=query))
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    async def create(self, path: str, manifest: Manifest) -> Manifest | None:
        """None if it exists already."""
        return await self._unless(409, "POST", path, manifest)

    async def patch(self, path: str, operations: list[dict[str, Any]]) -> Manifest:
        return await self._request("PATCH", path, operations)

    async def delete(self, path: str) -> None:
        await self._unless(404, "DELETE", path, {"propagationPolicy": "Background"})

    async def _unless(self, status: int, method: str, path: str, body: object = None) -> Manifest | None:
        try:
            return await self._request(method, path, body)
        except KubeError as error:
            if error.status != status:
                raise
        return None

    async def _request(
        self, method: str, path: str, body: object = None, query: dict[str, str] | None = None
    ) -> Manifest:
        if time.monotonic() - self._logged_in > _LOGIN_SECONDS:
            self._login, self._logged_in = self._log_in(), time.monotonic()
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        try:
            async with self._session.request(
                method,
                f"{self._login.server.rstrip('/')}{path}",
                params={"fieldValidation": "Strict"} if method == "POST" else query,
                data=None if body is None else json.dumps(body),
                headers={**self._login.as_http_headers(), "Content-Type": kind},
                proxy=self._login.proxy_url,
            ) as reply:
                answer: Manifest = json.loads(await reply.read())
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise Unreachable(f"no answer from the API server: {error or type(error).__name__}") from None
        if reply.status >= 300:
            failure = Unreachable if reply.status in (401, 429) or reply.status >= 500 else KubeError
            raise failure(str(answer.get("message")), reply.status)
        return answer
