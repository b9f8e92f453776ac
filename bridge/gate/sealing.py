"""Encrypt the copy of a module's inputs that `writing` keeps beside its state.

With that copy, a module that Pulumi never recorded can still be destroyed. The key is a secret setting of our
provider plugin, in Pulumi's state.
"""

import json
from functools import lru_cache
from hashlib import scrypt
from typing import Any

from bridge.plugin.handler import Properties
from bridge.plugin.wire import to_exported

KEY_SETTING = "sealingKey"


@lru_cache
def slow_to_guess(digest: bytes, salt: str) -> bytes:
    """Stretch, with scrypt, a digest that depends on a secret and will be shown or stored in clear."""
    return scrypt(digest, salt=salt.encode(), n=2**14, r=8, p=5)


def new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def seal(key: str, inputs: Properties) -> bytes:
    from cryptography.fernet import Fernet

    return Fernet(key).encrypt(json.dumps(to_exported(inputs)).encode())


def unseal(key: str, sealed: bytes) -> dict[str, Any] | None:
    """The inputs, as `pulumi stack export --show-secrets` has them. None if this is not their key."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return dict(json.loads(Fernet(key).decrypt(sealed)))
    except InvalidToken:
        return None
