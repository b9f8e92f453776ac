"""Whether a state exists, in the backends where tofu cannot look without making an empty one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bridge import entra
from bridge.errors import BridgeError
from bridge.terraform.azblob import Container
from bridge.terraform.backend import Backend

MAKE_ABSENT_STATES = ("azurerm", "gcs")
_GCS = "https://storage.googleapis.com/storage/v1/"
_GCS_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_only"]


def exists(store_url: str, backend: Backend, environ: Mapping[str, str]) -> bool:
    """Raises BridgeError if the store does not say."""
    if backend.type == "gcs":
        return _object_exists(
            backend.settings["bucket"], f"{backend.settings['prefix']}/default.tfstate", environ
        )
    return _blob_exists(Container(store_url, environ), backend.settings["key"])


def _blob_exists(container: Container, key: str) -> bool:
    from azure.core.exceptions import AzureError  # Slow to import.
    from azure.storage.blob import BlobClient

    environ, secret = container.environ, container.shared_secret
    try:
        login: Any = secret.get("ARM_SAS_TOKEN")
        if "ARM_ACCESS_KEY" in secret:
            login = {"account_name": container.account, "account_key": secret["ARM_ACCESS_KEY"]}
        login = login or entra.credential(environ.get("ARM_TENANT_ID", ""), None, container.login, environ)
        address = f"https://{container.account}.{container.domain}"
        with BlobClient(address, container.name, key, credential=login, retry_total=1) as blob:
            return bool(blob.exists())
    except (AzureError, OSError, ValueError) as error:
        raise BridgeError(f"cannot look into {container.url}: {str(error).splitlines()[0]}") from None


def _object_exists(bucket: str, name: str, environ: Mapping[str, str]) -> bool:
    from google.auth.exceptions import GoogleAuthError  # Slow to import.
    from google.auth.transport.requests import AuthorizedSession

    api = environ.get("GOOGLE_STORAGE_CUSTOM_ENDPOINT", _GCS).rstrip("/")
    try:
        reply = AuthorizedSession(_google_login(environ)).get(f"{api}/b/{bucket}/o/{quote(name, safe='')}")
        if reply.status_code != 404:
            reply.raise_for_status()
    except (GoogleAuthError, OSError, ValueError) as error:
        raise BridgeError(f"cannot look into gs://{bucket}: {error}") from None
    return bool(reply.ok)


def _google_login(environ: Mapping[str, str]) -> Any:
    """From the variables that both engines read, in their order."""
    import google.auth
    from google.oauth2.credentials import Credentials

    if token := environ.get("GOOGLE_OAUTH_ACCESS_TOKEN"):
        return Credentials(token)
    if given := environ.get("GOOGLE_CREDENTIALS", "").strip():
        document = json.loads(given if given.startswith("{") else Path(given).read_bytes())
        return google.auth.load_credentials_from_dict(document, _GCS_SCOPES)[0]
    return google.auth.default(_GCS_SCOPES)[0]
