"""The objects of a state store, reached without Pulumi or tofu and with the login that they use."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

from bridge import entra
from bridge.errors import BridgeError
from bridge.files import private_dir, write_atomically
from bridge.terraform import s3
from bridge.terraform.azblob import Container
from bridge.terraform.store import StateStore, local_folder

_GCS = "https://storage.googleapis.com/storage/v1/"
_GCS_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_write"]
_SECONDS = 60
_one_at_a_time = threading.Lock()


class Driver(Protocol):
    """Keys are relative to the store."""

    def read(self, key: str) -> bytes | None: ...

    def keys(self, folder: str) -> list[str]: ...

    def write(self, key: str, content: bytes) -> None: ...

    def delete(self, key: str) -> None: ...


class Blobs:
    """A store to look into. Every failure is a BridgeError."""

    def __init__(self, store: StateStore, project_dir: Path, environ: Mapping[str, str]) -> None:
        self.is_local, self._scheme = store.is_local, store.url.partition(":")[0]
        self.url = str(local_folder(project_dir, environ)) if store.is_local else store.url.partition("?")[0]
        with _one_at_a_time, self._explained("reach", ""):
            self._driver = (
                _Folder(Path(self.url))
                if store.is_local
                else _remote(store.model_dump_json(), frozenset(environ.items()))
            )

    def read(self, key: str) -> bytes | None:
        """None if the store says that there is no such object."""
        with self._explained("read", key):
            return self._driver.read(key)

    def keys(self, folder: str) -> list[str]:
        """Of all objects below a folder, at any depth."""
        with self._explained("list", folder):
            return sorted(self._driver.keys(f"{folder}/"))

    def state_object(self, state_key: str) -> str:
        """Where tofu's backend for this store keeps a module's state."""
        return f"terraform/{state_key}{self.state_suffix}"

    @property
    def state_suffix(self) -> str:
        return "/default.tfstate" if self._scheme == "gs" else ".tfstate"

    @contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except BridgeError:
            raise
        except Exception as error:  # Each cloud's client has its own kinds, and is slow to import.
            cause = (str(error) or type(error).__name__).splitlines()[0]
            raise BridgeError(f"cannot {verb} {self.url}/{key}: {cause}") from None


@dataclass(frozen=True)
class _Folder:
    path: Path

    def read(self, key: str) -> bytes | None:
        try:
            return (self.path / key).read_bytes()
        except FileNotFoundError:
            return None

    def keys(self, folder: str) -> list[str]:
        return [
            str(each.relative_to(self.path)) for each in (self.path / folder).rglob("*") if each.is_file()
        ]

    def write(self, key: str, content: bytes) -> None:
        private_dir((self.path / key).parent)
        write_atomically(self.path / key, content, durable=True)

    def delete(self, key: str) -> None:
        (self.path / key).unlink()


@lru_cache(maxsize=32)
def _remote(described: str, variables: frozenset[tuple[str, str]]) -> Driver:
    store, environ = StateStore.model_validate_json(described), dict(variables)
    url = urlsplit(store.url)
    prefix = f"{url.path}/".lstrip("/")
    if url.scheme == "gs":
        return _GcsBucket(url.netloc, prefix, environ)
    if url.scheme == "azblob":
        return _AzureContainer(Container(store.url, environ), prefix)
    role = store.assume_role
    bucket = s3.locate(store.url, store.region, environ)
    return _S3Bucket(
        s3.client(store.profile, bucket, role and (role.arn, role.external_id)), url.netloc, prefix
    )


@dataclass(frozen=True)
class _S3Bucket:
    client: Any
    name: str
    prefix: str

    def read(self, key: str) -> bytes | None:
        try:
            return bytes(self.client.get_object(Bucket=self.name, Key=self.prefix + key)["Body"].read())
        except self.client.exceptions.NoSuchKey:
            return None

    def keys(self, folder: str) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=self.prefix + folder
        )
        return [each["Key"].removeprefix(self.prefix) for page in pages for each in page.get("Contents", ())]

    def write(self, key: str, content: bytes) -> None:
        self.client.put_object(Bucket=self.name, Key=self.prefix + key, Body=content)

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.name, Key=self.prefix + key)


class _AzureContainer:
    def __init__(self, container: Container, prefix: str) -> None:
        from azure.storage.blob import ContainerClient  # Slow to import.

        environ, secret = container.environ, container.shared_secret
        login: Any = secret.get("ARM_SAS_TOKEN")
        if "ARM_ACCESS_KEY" in secret:
            login = {"account_name": container.account, "account_key": secret["ARM_ACCESS_KEY"]}
        login = login or entra.credential(environ.get("ARM_TENANT_ID", ""), None, container.login, environ)
        address = f"https://{container.account}.{container.domain}"
        self._client = ContainerClient(address, container.name, credential=login, retry_total=1)
        self._prefix = prefix

    def read(self, key: str) -> bytes | None:
        from azure.core.exceptions import ResourceNotFoundError

        try:
            return self._client.download_blob(self._prefix + key).readall()
        except ResourceNotFoundError as error:
            if getattr(error, "error_code", "") != "BlobNotFound":
                raise
            return None

    def keys(self, folder: str) -> list[str]:
        names = self._client.list_blob_names(name_starts_with=self._prefix + folder)
        return [each.removeprefix(self._prefix) for each in names]

    def write(self, key: str, content: bytes) -> None:
        self._client.upload_blob(self._prefix + key, content, overwrite=True)

    def delete(self, key: str) -> None:
        self._client.delete_blob(self._prefix + key)


class _GcsBucket:
    def __init__(self, name: str, prefix: str, environ: Mapping[str, str]) -> None:
        from google.auth.transport.requests import AuthorizedSession  # Slow to import.

        api = environ.get("GOOGLE_STORAGE_CUSTOM_ENDPOINT", _GCS).rstrip("/")
        self._objects, self._prefix = f"{api}/b/{name}/o", prefix
        self._session = AuthorizedSession(_google_login(environ))

    def read(self, key: str) -> bytes | None:
        reply = self._session.get(self._url(key), params={"alt": "media"}, timeout=_SECONDS)
        if reply.status_code == 404:
            return None
        reply.raise_for_status()
        return bytes(reply.content)

    def keys(self, folder: str) -> list[str]:
        found, query = [], {"prefix": self._prefix + folder}
        while True:
            reply = self._session.get(self._objects, params=query, timeout=_SECONDS)
            reply.raise_for_status()
            page = reply.json()
            found += [each["name"].removeprefix(self._prefix) for each in page.get("items", ())]
            if not page.get("nextPageToken"):
                return found
            query["pageToken"] = page["nextPageToken"]

    def write(self, key: str, content: bytes) -> None:
        self._session.post(
            self._objects.replace("/storage/v1/", "/upload/storage/v1/"),
            params={"uploadType": "media", "name": self._prefix + key},
            headers={"Content-Type": "application/octet-stream"},
            data=content,
            timeout=_SECONDS,
        ).raise_for_status()

    def delete(self, key: str) -> None:
        self._session.delete(self._url(key), timeout=_SECONDS).raise_for_status()

    def _url(self, key: str) -> str:
        return f"{self._objects}/{quote(self._prefix + key, safe='')}"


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
