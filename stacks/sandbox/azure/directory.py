"""Entra ID and Microsoft Graph: anyone may sign in, and every application has a service principal."""

import base64
import json
import re
import time
from typing import Any

from stacks.sandbox.azure.store import AzureError, guid

AKS_SERVER = "6dae42f8-4368-4678-94ff-3960e28e3630"
"""The audience of a token for an AKS API server."""
TAKES_ENTRA_TOKENS = "entra"
"""A file in the folder of a cluster that does."""
_HOUR = 3600


def metadata(url: str) -> dict[str, Any]:
    return {
        "name": "AzureCloud",
        "resourceManager": url,
        "microsoftGraphResourceId": url,
        "authentication": {
            "loginEndpoint": url,
            "audiences": [url],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": {"keyVaultDns": "vault.sandbox.invalid", "storage": "storage.sandbox.invalid"},
    }


def openid_configuration(url: str, tenant: str) -> dict[str, str]:
    endpoints = {"authorization_endpoint": "oauth2/v2.0/authorize", "token_endpoint": "oauth2/v2.0/token"}
    return {key: f"{url}/{tenant}/{path}" for key, path in {**endpoints, "issuer": "v2.0"}.items()}


def token(tenant: str, client_id: str, scope: str) -> dict[str, Any]:
    claims = {"tid": tenant, "appid": client_id, "oid": guid(client_id), "exp": int(time.time()) + _HOUR}
    claims["aud"] = scope.removesuffix("/.default")
    parts = (
        base64.urlsafe_b64encode(json.dumps(each).encode()).rstrip(b"=") for each in ({"alg": "none"}, claims)
    )
    return {"token_type": "Bearer", "expires_in": _HOUR, "access_token": b".".join((*parts, b"")).decode()}


def claims_of(token: str) -> dict[str, Any]:
    """Empty for what is not a token of ours, or has ended."""
    try:
        claims = dict(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
        return claims if claims["tid"] and claims["exp"] > time.time() else {}
    except (LookupError, TypeError, ValueError):
        return {}


def tenant_of(authorization: str) -> str:
    claims = claims_of(authorization)
    if not claims or claims["aud"] == AKS_SERVER:
        raise AzureError(401, "InvalidAuthenticationToken", "Sign in to the sandbox first.")
    return str(claims["tid"])


def service_principals(odata_filter: str) -> list[dict[str, Any]]:
    return [
        {"id": guid(client_id), "appId": client_id, "displayName": "sandbox", "accountEnabled": True}
        for client_id in re.findall(r"appId eq '([^']+)'", odata_filter)
    ]
