"""The API servers' token webhook: EKS's authenticator, except that it never calls the token's URL."""

import base64
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from stacks.sandbox.aws.backend import Caller, is_signed
from stacks.sandbox.home import Home
from stacks.sandbox.web import Request, Response

PREFIX = "k8s-aws-v1."
CLUSTER_HEADER = "x-k8s-aws-id"
LIFETIME = timedelta(minutes=15)


def review(home: Home, cluster: str, request: Request) -> Response:
    """Access entries are stored and not enforced: whoever is let in is an administrator."""
    status: dict[str, object] = {"authenticated": False}
    with suppress(KeyError, ValueError):  # Not a token of ours.
        caller = _signer(cluster, json.loads(request.body)["spec"]["token"])
        # A deleted cluster's API server stays, to be looked at, but EKS's would be gone.
        if caller and not (home.cluster(cluster) / "deleted").exists():
            status = {"authenticated": True, "user": {"username": caller.arn, "groups": ["system:masters"]}}
    return Response.json({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "status": status})


def _signer(cluster: str, token: str) -> Caller | None:
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(PREFIX) + "==").decode())
    query = {name: values[0] for name, values in parse_qs(url.query).items()}
    presigned = Request("GET", url.path or "/", url.query, {"host": url.netloc, CLUSTER_HEADER: cluster})
    valid = (
        token.startswith(PREFIX)
        and query["Action"] == "GetCallerIdentity"
        and CLUSTER_HEADER in query["X-Amz-SignedHeaders"].split(";")
        and abs(datetime.now(UTC) - datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z")) < LIFETIME
        and is_signed(presigned)
    )
    return Caller.of(presigned) if valid else None
