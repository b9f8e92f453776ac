"""Read a state store's files without starting Pulumi or tofu, where that is simple to get right."""

import glob
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from bridge.errors import BridgeError
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import terraform_backend

_ONE_AT_A_TIME = threading.Lock()


class Peek(Protocol):
    """Keys are relative to the store. Failures are OSError or BridgeError."""

    def read(self, key: str) -> bytes: ...

    def keys(self, prefix: str) -> list[str]: ...


def peek_at(store: StateStore, project_dir: Path, environ: Mapping[str, str]) -> Peek:
    if store.pulumi_url or not store.url.startswith(("file://", "s3://")):
        raise BridgeError("only file:// and s3:// states can be checked cheaply.")
    if store.is_local:
        return _Folder(store.folder(project_dir))
    backend = terraform_backend(store, "", project_dir, environ)["s3"]
    role = store.assume_role
    with _ONE_AT_A_TIME, _explained():
        client = _s3(
            backend["profile"],
            backend["region"],
            (backend["endpoints"] or {}).get("s3"),
            (role.arn, role.external_id) if role else None,
        )
    return _Bucket(client, backend["bucket"], backend["key"].removesuffix("terraform/.tfstate"))


@dataclass(frozen=True)
class _Folder:
    path: Path

    def read(self, key: str) -> bytes:
        return (self.path / key).read_bytes()

    def keys(self, prefix: str) -> list[str]:
        return [str(each.relative_to(self.path)) for each in self.path.glob(f"{glob.escape(prefix)}*")]


@dataclass(frozen=True)
class _Bucket:
    client: Any
    name: str
    prefix: str

    def read(self, key: str) -> bytes:
        with _explained():
            return bytes(self.client.get_object(Bucket=self.name, Key=self.prefix + key)["Body"].read())

    def keys(self, prefix: str) -> list[str]:
        with _explained():
            listed = self.client.list_objects_v2(Bucket=self.name, Prefix=self.prefix + prefix)
        return [each["Key"].removeprefix(self.prefix) for each in listed.get("Contents", ())]


@cache
def _s3(
    profile: str | None, region: str | None, endpoint: str | None, role: tuple[str, str | None] | None
) -> Any:
    from botocore.config import Config  # Slow to import.
    from botocore.session import Session

    from components.aws.credentials import as_client_keys, assume

    session, keys = Session(profile=profile), {}
    config = Config(
        connect_timeout=5, retries={"max_attempts": 1}, s3={"addressing_style": "path"} if endpoint else {}
    )
    if role:
        keys = as_client_keys(assume(session.create_client("sts", region, config=config), *role))
    return session.create_client("s3", region, endpoint_url=endpoint, config=config, **keys)


@contextmanager
def _explained() -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError, ValueError) as error:
        raise BridgeError(f"its state cannot be read directly: {error}") from error
