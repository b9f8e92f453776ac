"""A signed-in client of Resource Manager."""

import base64
import json
import os
import time
from collections.abc import Iterator
from typing import Any

from azure.core import PipelineClient
from azure.core.credentials import AccessToken
from azure.core.exceptions import ResourceNotFoundError
from azure.core.pipeline.policies import BearerTokenCredentialPolicy, RetryPolicy
from azure.core.rest import HttpRequest, HttpResponse

from bridge import entra
from bridge.errors import BridgeError
from components.azure.command import sign_in

_PATIENCE = 3 * 3600
"""In seconds, for one operation. A cluster takes most of an hour to make."""


class ResourceManager:
    def __init__(self, tenant_id: str, client_id: str | None, environment: str) -> None:
        endpoints = sign_in.endpoints(environment, os.environ)
        self._credential = entra.credential(tenant_id, client_id, endpoints.login, os.environ)
        self._scope = f"{endpoints.resource_manager}/.default"
        self._client: PipelineClient[Any, Any] = PipelineClient(
            endpoints.resource_manager,
            policies=[RetryPolicy(retry_total=5), BearerTokenCredentialPolicy(self._credential, self._scope)],
        )

    def request(self, method: str, path: str, version: str, body: Any = None) -> Any:
        return self._send(method, f"{path}?api-version={version}", body).json()

    def find(self, path: str, version: str) -> dict[str, Any] | None:
        try:
            return dict(self.request("GET", path, version))
        except ResourceNotFoundError:
            return None

    def complete(self, method: str, path: str, version: str, body: Any = None) -> None:
        """Send a request, and follow the operation that it starts to its end."""
        reply = self._send(method, f"{path}?api-version={version}", body)
        if (url := reply.headers.get("Azure-AsyncOperation")) is None:
            return
        for _ in polls(f"{method} {path}"):
            operation = self._send("GET", url).json()
            if operation["status"] == "Succeeded":
                return
            if operation["status"] in ("Failed", "Canceled"):
                raise BridgeError(" ".join(_causes(operation.get("error") or {"code": operation["status"]})))

    def token_for(self, scope: str) -> AccessToken:
        return self._credential.get_token(scope)

    def caller(self, subscription_id: str) -> str:
        """The user or the application that is signed in, if it can see the subscription."""
        self.request("GET", f"/subscriptions/{subscription_id}", "2022-12-01")
        payload = self.token_for(self._scope).token.split(".")[1]
        claims = json.loads(base64.urlsafe_b64decode(f"{payload}=="))
        return str(claims.get("upn") or claims.get("unique_name") or claims.get("appid"))

    def _send(self, method: str, url: str, body: Any = None) -> HttpResponse:
        request = HttpRequest(method, self._client.format_url(url), json=body)
        reply: HttpResponse = self._client.send_request(request, connection_timeout=entra.TIMEOUT)
        if reply.status_code == 404:
            raise ResourceNotFoundError(response=reply)
        reply.raise_for_status()
        return reply


def polls(awaited: str) -> Iterator[None]:
    """At once, and then at growing intervals."""
    deadline, pause = time.monotonic() + _PATIENCE, 1.0
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(pause * 1.5, 20)
    raise BridgeError(f"{awaited} has not ended in {_PATIENCE // 3600} hours.")


def _causes(error: dict[str, Any]) -> list[str]:
    """The innermost errors: the outer ones say only that a deployment failed."""
    inner = [cause for each in error.get("details") or () for cause in _causes(each)]
    return inner or [f"({error.get('code')}) {error.get('message', '')}".strip()]
