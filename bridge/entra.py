"""Sign in to Azure as the azurerm provider does: from the same variables, in the same order."""

from __future__ import annotations

import base64
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.errors import BridgeError

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

TIMEOUT = 60
LONG_RUN = 3600
"""Seconds. A token that ends sooner does not outlast the creation of a cluster."""
_FEDERATION_AUDIENCE = "api://AzureADTokenExchange"


def setting(name: str, environ: Mapping[str, str]) -> str | None:
    file = environ.get(f"ARM_{name}_FILE_PATH")
    return environ.get(f"ARM_{name}") or (Path(file).read_text().strip() if file else None)


def is_on(name: str, environ: Mapping[str, str]) -> bool:
    return environ.get(f"ARM_USE_{name}", "").lower() in ("1", "t", "true")


def credential(
    tenant_id: str, client_id: str | None, login: str, environ: Mapping[str, str]
) -> TokenCredential:
    """Nothing is tried on the off chance: a managed identity only if ARM_USE_MSI asks for it."""
    from azure import identity  # Slow to import.

    client_id = client_id or setting("CLIENT_ID", environ)
    where: dict[str, Any] = {"authority": login, "disable_instance_discovery": True}
    if client_id and (pfx := certificate(environ)):
        password = environ.get("ARM_CLIENT_CERTIFICATE_PASSWORD")
        return identity.CertificateCredential(
            tenant_id, client_id, certificate_data=pfx, password=password, **where
        )
    if client_id and (secret := setting("CLIENT_SECRET", environ)):
        return identity.ClientSecretCredential(tenant_id, client_id, secret, **where)
    if is_on("AKS_WORKLOAD_IDENTITY", environ):
        return identity.WorkloadIdentityCredential(tenant_id=tenant_id, client_id=client_id, **where)
    if client_id and is_on("OIDC", environ):
        return identity.ClientAssertionCredential(tenant_id, client_id, lambda: oidc_token(environ), **where)
    if is_on("MSI", environ):
        return identity.ManagedIdentityCredential(client_id=client_id)
    return identity.AzureCliCredential(tenant_id=tenant_id, process_timeout=TIMEOUT)


def certificate(environ: Mapping[str, str]) -> bytes:
    file = environ.get("ARM_CLIENT_CERTIFICATE_PATH")
    return Path(file).read_bytes() if file else base64.b64decode(environ.get("ARM_CLIENT_CERTIFICATE", ""))


def oidc_token(environ: Mapping[str, str]) -> str:
    """The one that was given, or else a new one from GitHub Actions or Azure Pipelines."""
    if given := setting("OIDC_TOKEN", renewing(environ)):
        return given
    if (issuer := _issuer(environ)) is None:
        raise BridgeError("ARM_USE_OIDC is set, and there is no ARM_OIDC_TOKEN or ARM_OIDC_TOKEN_FILE_PATH.")
    import requests

    url, token, connection = issuer
    method, query, key = "GET", {"audience": _FEDERATION_AUDIENCE}, "value"
    if connection:
        method, query, key = "POST", {"api-version": "7.1", "serviceConnectionId": connection}, "oidcToken"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    reply = requests.request(method, url, params=query, headers=headers, timeout=TIMEOUT)
    reply.raise_for_status()
    return str(reply.json()[key])


def renewing(environ: Mapping[str, str]) -> Mapping[str, str]:
    """Without a short-lived ARM_OIDC_TOKEN, if the CI system issues new ones: all would prefer the old."""
    if seconds_left(environ) is None or _issuer(environ) is None:
        return environ
    return {name: value for name, value in environ.items() if name != "ARM_OIDC_TOKEN"}


def seconds_left(environ: Mapping[str, str]) -> float | None:
    """Of a fixed ARM_OIDC_TOKEN, if it would end during a long run."""
    if not (is_on("OIDC", environ) and environ.get("ARM_OIDC_TOKEN")):
        return None
    import jwt

    try:
        claims = jwt.decode(environ["ARM_OIDC_TOKEN"], options={"verify_signature": False})
        left = float(claims["exp"]) - time.time()
    except (jwt.InvalidTokenError, KeyError):
        return None  # Azure says what is wrong with it.
    return left if left < LONG_RUN else None


def _issuer(environ: Mapping[str, str]) -> tuple[str, str, str | None] | None:
    """Where to ask for a token, with which token, and for which service connection of Azure DevOps."""

    def first(*names: str) -> str | None:
        return next(filter(None, map(environ.get, names)), None)

    connection = first("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID")
    url = first(
        "ARM_OIDC_REQUEST_URL", "SYSTEM_OIDCREQUESTURI" if connection else "ACTIONS_ID_TOKEN_REQUEST_URL"
    )
    token = first(
        "ARM_OIDC_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN" if connection else "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
    )
    return (url, token, connection) if url and token else None
