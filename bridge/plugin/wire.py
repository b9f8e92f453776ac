"""Pulumi's properties on the wire, to and from Python values."""

import json
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from bridge.values import UNKNOWN, Secret, transform

SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"
UNKNOWN_SENTINEL = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def from_plain(value: Any) -> Any:
    """Also reads an exported state, in which a decrypted secret is `plaintext` JSON."""
    if isinstance(value, list):
        return [from_plain(each) for each in value]
    if not isinstance(value, dict):
        return UNKNOWN if value == UNKNOWN_SENTINEL else value
    if value.get(SIGNATURE_KEY) == SECRET_SIGNATURE:
        return Secret(from_plain(json.loads(value["plaintext"]) if "plaintext" in value else value["value"]))
    return {key: from_plain(each) for key, each in value.items()}


def to_exported(value: Any) -> Any:
    """As `from_plain` reads it, and `pulumi stack import`."""

    def exported(leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            return {SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": json.dumps(to_exported(leaf.value))}
        return leaf

    return transform(value, exported)


def from_struct(struct: Struct) -> dict[str, Any]:
    return {key: from_plain(each) for key, each in MessageToDict(struct).items()}


def to_struct(properties: dict[str, Any]) -> Struct:
    struct = Struct()
    struct.update(transform(properties, _to_plain))
    return struct


def _to_plain(leaf: Any) -> Any:
    if isinstance(leaf, Secret):
        return {SIGNATURE_KEY: SECRET_SIGNATURE, "value": transform(leaf.value, _to_plain)}
    return UNKNOWN_SENTINEL if leaf is UNKNOWN else leaf
