"""The API servers' token webhook: EKS's authenticator, which here never calls the token's URL, and AKS's."""

import base64
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from stacks.sandbox.aws.backend import Caller, is_signed
from stacks.sandbox.azure import directory
from stacks.sandbox.home import Home
from stacks.sandbox.web import Request, Response

PREFIX = "k8s-aws-v1."
CLUSTER_HEADER = "x-k8s-aws-id"
LIFETIME = timedelta(minutes=15)


def review(home: Home, cluster: str, request: Request) -> Response:
    """Access entries are stored and not enforced: whoever is let in is an administrator."""
    status: dict[str, object] = {"authenticated": False}
    with suppress(KeyError, ValueError):  # Not a token of ours.
        token = json.loads(request.body)["spec"]["token"]
        user = _signer(cluster, token) if token.startswith(PREFIX) else _entra_user(home, cluster, token)
        # A deleted cluster's API server stays, to be looked at, but the cloud's would be gone.
        if user and not (home.cluster(cluster) / "deleted").exists():
            status = {"authenticated": True, "user": {"username": user, "groups": ["system:masters"]}}
    return Response.json({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "status": status})


def _entra_user(home: Home, cluster: str, token: str) -> str | None:
    claims = directory.claims_of(token)
    is_taken = (home.cluster(cluster) / directory.TAKES_ENTRA_TOKENS).exists()
    return str(claims["oid"]) if is_taken and claims.get("aud") == directory.AKS_SERVER else None


def _signer(cluster: str, token: str) -> str | None:
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(PREFIX) + "==").decode())
    query = {name: values[0] for name, values in parse_qs(url.query).items()}
    presigned = Request("GET", url.path or "/", url.query, {"host": url.netloc, CLUSTER_HEADER: cluster})
    valid = (
        query["Action"] == "GetCallerIdentity"
        and CLUSTER_HEADER in query["X-Amz-SignedHeaders"].split(";")
        and abs(datetime.now(UTC) - datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z")) < LIFETIME
        and is_signed(presigned)
    )
    return Caller.of(presigned).arn if valid else None
