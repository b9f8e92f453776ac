"""A signed-in client of Resource Manager."""

import base64
import json
import os
from typing import Any

from azure.core import PipelineClient
from azure.core.credentials import AccessToken
from azure.core.exceptions import ResourceNotFoundError
from azure.core.pipeline.policies import BearerTokenCredentialPolicy, RetryPolicy
from azure.core.rest import HttpRequest

from bridge import entra
from components.azure.command import sign_in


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
        request = HttpRequest(
            method, self._client.format_url(path), params={"api-version": version}, json=body
        )
        reply = self._client.send_request(request, connection_timeout=entra.TIMEOUT)
        if reply.status_code == 404:
            raise ResourceNotFoundError(response=reply)
        reply.raise_for_status()
        return reply.json()

    def token_for(self, scope: str) -> AccessToken:
        return self._credential.get_token(scope)

    def caller(self, subscription_id: str) -> str:
        """The user or the application that is signed in, if it can see the subscription."""
        self.request("GET", f"/subscriptions/{subscription_id}", "2022-12-01")
        payload = self.token_for(self._scope).token.split(".")[1]
        claims = json.loads(base64.urlsafe_b64decode(f"{payload}=="))
        return str(claims.get("upn") or claims.get("unique_name") or claims.get("appid"))
