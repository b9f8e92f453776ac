"""Post the plan as a pull-request comment, or update our earlier one, waiting out rate limits."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bridge.errors import BridgeError
from stacks import web
from stacks.forge.pull_request import PullRequest

if TYPE_CHECKING:
    from requests import Response

ATTEMPTS = 4
TIMEOUT = 30
LONGEST_WAIT = 300


class _Answered(BridgeError):
    def __init__(self, reply: "Response") -> None:
        self.status, self.wait = reply.status_code, _rate_limit(reply)
        advice = " The token must be allowed to comment on this pull request."
        denied = self.status in (401, 403, 404) and self.wait is None
        super().__init__(f"it answered {self.status} ({_complaint(reply)}).{advice * denied}")


def post(target: PullRequest, body: str, sleep: Callable[[float], None] = time.sleep) -> None:
    """The body's first line tells which of our comments it replaces."""
    for attempt in range(1, ATTEMPTS + 1):
        try:
            # A retry starts with the list, as a post whose answer was lost may have been stored.
            _upsert(target, body)
            return
        except (_Answered, web.Unanswered) as error:
            wait: float | None = 2**attempt
            if isinstance(error, _Answered) and error.status < 500:
                wait = error.wait
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS:
                later = f" Its rate limit ends in {wait:.0f} s." if wait and wait > LONGEST_WAIT else ""
                host = urlsplit(target.api).hostname
                raise BridgeError(f"Could not comment on {host}: {error}{later}") from None
            sleep(wait)


def _upsert(target: PullRequest, body: str) -> None:
    marker, is_ours = body.partition("\n")[0], _recogniser(target)
    for comment in _comments(target):
        if (comment.get("body") or "").startswith(marker) and is_ours(comment.get(target.author_key) or {}):
            _call(target, target.edit_method, f"{target.one_comment}/{comment['id']}", json={"body": body})
            return
    _call(target, "POST", target.comments, json={"body": body})


def _recogniser(target: PullRequest) -> Callable[[dict[str, Any]], bool]:
    """A test for whether we wrote a comment.

    The marker is not enough: anyone can copy it, and could then edit a plan that we put in their comment.
    """
    try:
        own_id = _parsed(_call(target, "GET", "user"), dict).get("id")
    except _Answered as error:
        if error.status != 403 or error.wait is not None:
            raise
        # The token of a GitHub workflow or app may not ask who it is.
        return lambda author: author.get("type") == "Bot"
    return lambda author: author.get("id") == own_id


def _comments(target: PullRequest) -> Iterator[dict[str, Any]]:
    query: str | None = "per_page=100"
    while query:
        reply = _call(target, "GET", f"{target.comments}?{query}")
        yield from _parsed(reply, list)
        # Only its query: behind a proxy the link names another host, which must not get the token.
        query = urlsplit(reply.links.get("next", {}).get("url", "")).query


def _call(target: PullRequest, method: str, path: str, **more: Any) -> "Response":
    headers = {"Authorization": f"Bearer {target.token}", "Accept": "application/json"}
    reply = web.request(method, f"{target.api}/{path}", timeout=TIMEOUT, headers=headers, **more)
    if reply.status_code >= 300:
        raise _Answered(reply)
    return reply


def _parsed(reply: "Response", shape: type) -> Any:
    try:
        if isinstance(document := reply.json(), shape):
            return document
    except ValueError:
        pass
    raise BridgeError(
        f"Could not comment: {urlsplit(reply.url).hostname} does not answer as a forge's API does."
    )


def _complaint(reply: "Response") -> str:
    try:
        return str(reply.json()["message"])[:300]
    except (ValueError, KeyError, TypeError):
        return reply.reason


def _rate_limit(reply: "Response") -> float | None:
    """The seconds to wait, if this is a rate limit."""
    headers = reply.headers
    if reply.status_code not in (403, 429):
        return None
    if headers.get("Retry-After", "").isdecimal():
        return float(headers["Retry-After"])
    if headers.get("X-RateLimit-Remaining") == "0" and headers.get("X-RateLimit-Reset", "").isdecimal():
        return max(0, float(headers["X-RateLimit-Reset"]) - time.time()) + 1
    return 60 if reply.status_code == 429 or "rate limit" in _complaint(reply).lower() else None
