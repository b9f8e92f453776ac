"""Route each request, and make ministack's answers look like those of the caller's partition."""

import asyncio
import re
import sys
from dataclasses import replace

from stacks.sandbox.aws import backend, iam_policy, token_review
from stacks.sandbox.aws.backend import Caller
from stacks.sandbox.aws.eks import Eks
from stacks.sandbox.aws.missing import MissingCalls
from stacks.sandbox.aws.waits import without_wait
from stacks.sandbox.home import LOOPBACK, Home
from stacks.sandbox.web import Request, Response

TOKEN_REVIEW = "/_sandbox/token-review/"
REMEMBERED_CALLS = 5000


class Gateway:
    def __init__(self, home: Home) -> None:
        self._home, self._eks = home, Eks(home)
        self._missing = MissingCalls()
        self._recent: dict[str, asyncio.Task[Response]] = {}

    async def handle(self, request: Request) -> Response:
        host = request.headers.get("host", "").rsplit(":", 1)[0]
        if request.method == "CONNECT" or not f".{host}".endswith((f".{LOOPBACK}", ".localhost")):
            return Response(403, b"The sandbox reaches no host but its own.\n")
        if request.path.startswith(TOKEN_REVIEW):
            return token_review.review(self._home, request.path.removeprefix(TOKEN_REVIEW), request)
        caller = Caller.of(request)
        if refusal := await iam_policy.refusal(self._home, caller, request):
            return refusal
        return without_wait(caller, request, await self._once(caller, request))

    async def _once(self, caller: Caller, request: Request) -> Response:
        """An SDK that loses a reply asks again. It gets the same success, not "already exists"."""
        invocation = request.headers.get("amz-sdk-invocation-id")
        if invocation is None or request.method in ("GET", "HEAD"):
            return await self._route(caller, request)
        earlier = self._recent.get(invocation)
        if earlier and (response := await asyncio.shield(earlier)).status < 300:
            print(f"Repeating the reply to {caller.service} call {invocation}", file=sys.stderr)
            return response
        self._recent[invocation] = task = asyncio.create_task(self._route(caller, request))
        if len(self._recent) > REMEMBERED_CALLS:
            del self._recent[next(iter(self._recent))]
        return await asyncio.shield(task)

    async def _route(self, caller: Caller, request: Request) -> Response:
        if caller.service == "eks":
            return await self._eks.handle(caller, request)
        if caller.service == "s3":
            return await backend.forward(request)  # Objects are never rewritten.
        if caller.service == "kms":
            # Go's SDK loses a reply that comes before it is done sending, and Pulumi's does not retry.
            await asyncio.sleep(0.1)
        return self._missing.handle(caller, request) or await _forward_translated(caller, request)


async def _forward_translated(caller: Caller, request: Request) -> Response:
    """ministack knows one partition, and gives queues URLs on its own address."""
    body = re.sub(rb"(arn(?::|%3A))aws-(?:cn|us-gov)(:|%3A)", rb"\1aws\2", request.body)
    response = await backend.forward(replace(request, body=body))
    body = re.sub(rb"(arn(?::|%3A))aws(:|%3A)", rb"\1" + caller.partition.encode() + rb"\2", response.body)
    if caller.service == "sqs":
        domain = "amazonaws.com.cn" if caller.partition == "aws-cn" else "amazonaws.com"
        queue_host = f"https://sqs.{caller.region}.{domain}".encode()
        body = re.sub(rb"http://127\.0\.0\.1:\d+(?=/\d{12}/)", queue_host, body)
    return replace(response, body=body)
