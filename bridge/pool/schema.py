"""A provider's schema, cut down to the types in use. The AWS provider's whole schema is 7 MB."""

import threading
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, wrappers_pb2

from bridge.files import write_atomically
from bridge.pool.messages import LeaseRequest
from bridge.pool.protocols import PROTOCOLS, Protocol
from bridge.pool.provider import Provider
from bridge.toolchain import cache_dir

_MAPS_BY_TYPE = {"resources": 2, "data_sources": 3, "ephemeral_resources": 8, "lists": 9, "actions": 11}
_DIAGNOSTICS, _CAPABILITIES, _SCHEMA_IS_OPTIONAL = 4, 6, 2


def _reply_class() -> Any:
    """GetProviderSchema's reply, with its maps as lists of unparsed entries. Other fields pass through."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="schema.proto")
    reply = file.message_type.add(name="Reply")
    for name, number in {**_MAPS_BY_TYPE, "diagnostics": _DIAGNOSTICS}.items():
        reply.field.add(name=name, number=number, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    capabilities = file.message_type.add(name="Capabilities")
    capabilities.field.add(name="schema_is_optional", number=_SCHEMA_IS_OPTIONAL, type=field.TYPE_BOOL)
    reply.field.add(name="capabilities", number=_CAPABILITIES, type_name="Capabilities")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Reply"]


_Reply = _reply_class()


class Schema:
    def __init__(self, serialized: bytes, protocol: Protocol) -> None:
        self.protocol = protocol
        self._rest = _Reply.FromString(serialized)
        self.is_sound = not self._rest.diagnostics
        self.is_optional: bool = self._rest.capabilities.schema_is_optional
        """Whether a process of this provider works without having been asked for it."""
        self._maps: dict[str, dict[str, bytes]] = {}
        for name in _MAPS_BY_TYPE:
            entries = getattr(self._rest, name)
            # An entry's key has the same place on the wire as a StringValue's text.
            self._maps[name] = {wrappers_pb2.StringValue.FromString(each).value: each for each in entries}
            self._rest.ClearField(name)

    def trimmed(self, types: Collection[str]) -> bytes:
        kept = {name: [known[each] for each in types if each in known] for name, known in self._maps.items()}
        return bytes(self._rest.SerializeToString() + _Reply(**kept).SerializeToString())


class Schemas:
    """Providers' schemas, by checksum. They are kept in the user's cache, since a binary's never changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, Schema] = {}
        self._locks: dict[str, threading.Lock] = {}

    def of(self, request: LeaseRequest) -> Schema:
        """Raises OSError for a provider that the pool cannot serve."""
        checksum = request["checksum"]
        with self._locks.setdefault(checksum, threading.Lock()):
            if checksum not in self._known:
                stem = cache_dir() / "schemas" / sha256(checksum.encode()).hexdigest()
                self._known[checksum] = _cached(stem) or self._ask(request, stem)
            return self._known[checksum]

    def _ask(self, request: LeaseRequest, stem: Path) -> Schema:
        provider = Provider(request, self._folder)
        try:
            serialized = provider.call(provider.protocol.get_schema, b"")
        except grpc.RpcError as error:
            raise ChildProcessError(f"it gave no schema: {error.details()}") from error
        finally:
            provider.stop()
        if not (schema := Schema(serialized, provider.protocol)).is_sound:
            raise ChildProcessError("its schema comes with remarks")
        with suppress(OSError):  # The cache may be read-only.
            file = stem.with_suffix(f".{provider.protocol.version}")
            write_atomically(file, sha256(serialized).digest() + serialized)
        return schema


def _cached(stem: Path) -> Schema | None:
    for version, protocol in PROTOCOLS.items():
        with suppress(FileNotFoundError):
            saved = stem.with_suffix(f".{version}").read_bytes()
            if saved[:32] == sha256(saved[32:]).digest():
                return Schema(saved[32:], protocol)
    return None
