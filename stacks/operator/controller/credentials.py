"""Find a repository's credentials among the Secrets that a namespace may use, as Argo CD would."""

import asyncio
import base64
import re

from pydantic import ValidationError

from bridge.kube.errors import KubeError
from stacks.operator.controller import github_app
from stacks.operator.controller.api import AsyncApi, path_of
from stacks.operator.git import Credentials, GitError
from stacks.operator.policy import Policy

_TYPE_LABEL = "argocd.argoproj.io/secret-type"
_SECRET_KEYS = ("password", "bearerToken", "sshPrivateKey", github_app.KEY)


async def credentials_for(api: AsyncApi, policy: Policy, namespace: str, repository: str) -> Credentials:
    """A `repository` Secret with this URL, or else the `repo-creds` one with the longest prefix of it."""
    wanted, matches = _normal(repository), {}
    for name in policy.namespaces[namespace].repository_secrets:
        try:
            secret = await api.get(path_of("secrets", *name.split("/")))
        except KubeError as error:
            raise GitError(f"cannot read the Secret {name}: {error}") from None
        if secret is None:
            continue
        data = {k: base64.b64decode(v).decode(errors="replace") for k, v in secret.get("data", {}).items()}
        url, kind = _normal(data.get("url", "")), secret["metadata"].get("labels", {}).get(_TYPE_LABEL)
        # Whole segments only, or the credentials for example.com would go to example.com.other.org.
        covers = url == wanted or (kind == "repo-creds" and wanted.startswith(f"{url}/"))
        if url and covers and data.get("type", "git") == "git":
            # A repository that is listed without credentials takes those of its prefix.
            matches[any(map(data.get, _SECRET_KEYS)), len(url)] = name, data
    name, data = matches[max(matches)] if matches else ("", {})
    if data.get(github_app.KEY):
        data |= {"username": "", "password": await asyncio.to_thread(github_app.token, data)}
    try:
        given = {key: value.strip() for key, value in data.items() if value}
        return Credentials.model_validate({**given, "knownHosts": policy.known_hosts})
    except ValidationError:
        raise GitError(f"`insecure` in the Secret {name} must be true or false.") from None


def _normal(url: str) -> str:
    """user@host:path becomes ssh://user@host/path, so that both spellings match."""
    url = re.sub(r"^([^/@:]+@[^/:]+):/?", r"ssh://\1/", url.strip().lower())
    return url.rstrip("/").removesuffix(".git")
