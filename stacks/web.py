"""HTTP for health checks, notifications and comments. A URL may be a secret, so no error repeats one."""

import os
import socket
import ssl
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bridge.errors import BridgeError

if TYPE_CHECKING:
    import requests


class Unanswered(BridgeError):
    def __init__(self, error: BaseException) -> None:
        super().__init__(next(filter(None, map(_in_words, _causes(error))), "the request failed"))


def is_loopback(url: str | None) -> bool:
    return url is not None and urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def request(method: str, url: str, *, timeout: float, **more: Any) -> "requests.Response":
    """Redirects are not followed, so that neither a token nor a post goes anywhere else."""
    import requests  # Slow to import.

    try:
        # With no `auth`, a password in ~/.netrc would replace the Authorization header.
        auth = (lambda prepared: prepared) if "Authorization" in more.get("headers", {}) else None
        return requests.request(method, url, timeout=timeout, allow_redirects=False, auth=auth, **more)
    except (OSError, ValueError) as error:
        raise Unanswered(error) from None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _in_words(error: BaseException) -> str | None:
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    if isinstance(error, socket.gaierror):
        return "its host name does not resolve"
    if isinstance(error, TimeoutError):
        return "it timed out"
    return (
        os.strerror(error.errno).lower()
        if isinstance(error, OSError) and isinstance(error.errno, int)
        else None
    )
