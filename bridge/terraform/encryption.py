"""`state.encryption`: OpenTofu's own encryption, for the states that we keep.

An encrypted state says which key it has, so one that is clear, or has an earlier key, can still be read.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl

from bridge.errors import BridgeError
from bridge.terraform.configuration import literal
from bridge.terraform.state import State
from bridge.terraform.store import KMS, PASSPHRASE

VARIABLE = "TF_ENCRYPTION"
CLEAR = ""
SHORTEST_PASSPHRASE = 16
_OURS = "stacks:"


def key_of(saved: State) -> str | None:
    """None if it is not encrypted by us, but by TF_ENCRYPTION or a block of its own."""
    if not saved.is_encrypted:
        return CLEAR
    ours = (each.removeprefix(_OURS) for each in saved.document.get("meta", {}) if each.startswith(_OURS))
    return next(ours, None)


def is_asked_for(environ: Mapping[str, str]) -> bool:
    """Whether the user's own TF_ENCRYPTION seems to want states encrypted: a reason to ask tofu."""
    block = re.search(r'\bstate"?\s*:?\s*\{\s*("?method"?\s*[=:]\s*\S+)?', environ.get(VARIABLE, ""))
    return block is not None and "method.unencrypted." not in block[0]


def describe(key: str) -> str | None:
    return f"the passphrase in {key.removeprefix(PASSPHRASE)}" if key.startswith(PASSPHRASE) else key or None


def passphrases(keys: Iterable[str], environ: Mapping[str, str]) -> set[str]:
    return {environ.get(each.removeprefix(PASSPHRASE), "") for each in keys if each.startswith(PASSPHRASE)}


def configuration(key: str, earlier: Iterable[str], environ: Mapping[str, str]) -> str:
    """The value of TF_ENCRYPTION that writes with `key`, and reads with the `earlier` ones too."""
    providers: dict[str, Any] = {}
    methods: dict[str, Any] = {"unencrypted": {"clear": {}}}
    names = {CLEAR: "method.unencrypted.clear"}
    keys = list(dict.fromkeys([key, *earlier]))
    for index, each in enumerate(filter(None, keys)):
        kind, settings = _provider(each, environ)
        alias = {"encrypted_metadata_alias": _OURS + each}
        providers.setdefault(kind, {})[f"key{index}"] = settings | alias
        methods.setdefault("aes_gcm", {})[f"key{index}"] = {"keys": f"${{key_provider.{kind}.key{index}}}"}
        names[each] = f"method.aes_gcm.key{index}"

    def target(first: str, *rest: str) -> dict[str, Any]:
        return {"method": names[first], **({"fallback": target(*rest)} if rest else {})}

    others = {"default": target(*dict.fromkeys([*keys, CLEAR]))}
    return json.dumps(
        {
            "key_provider": providers,
            "method": methods,
            "state": target(*keys),
            "remote_state_data_sources": others,
        }
    )


def _provider(key: str, environ: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
    if key.startswith(KMS):
        identifier, _, query = key.removeprefix(KMS).lstrip("/").partition("?")
        in_arn = re.match(r"arn:[^:]*:kms:([^:]+):", identifier)
        options = {"region": in_arn[1]} if in_arn else {}
        options |= {name: literal(value) for name, value in parse_qsl(query)}
        return "aws_kms", {"kms_key_id": literal(identifier), "key_spec": "AES_256", **options}
    name = key.removeprefix(PASSPHRASE)
    if name not in environ:
        raise BridgeError(f"its state needs the passphrase in {name}, and that variable is not set.")
    if len(environ[name]) < SHORTEST_PASSPHRASE:
        raise BridgeError(f"the passphrase in {name} must have at least {SHORTEST_PASSPHRASE} characters.")
    # OWASP's number of rounds for SHA-256. Tofu's default, SHA-512, takes three times as long.
    return "pbkdf2", {"passphrase": literal(environ[name]), "hash_function": "sha256", "iterations": 600_000}
