"""How to reach a cluster, as an ordinary input: never a token, and never the ambient context."""

from __future__ import annotations  # Handlers read a connection too, and do not load Pulumi's SDK.

import base64
import binascii
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from bridge.kube.errors import KubeError

if TYPE_CHECKING:
    import pulumi

EXEC_API_VERSION = "client.authentication.k8s.io/v1beta1"
FROM_OUTPUT = "$output"
"""`{"$output": {module, keys, store}}` stands for a credential that a module's output has."""
CREDENTIALS = "$credentials"
"""In a Terraform provider's settings: a connection, whose login takes this key's place at each plan."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Either an endpoint with its CA and a way to sign in, or a kubeconfig file with a context."""

    endpoint: pulumi.Input[str] | None = None
    ca_data: pulumi.Input[str] | None = None
    """The CA's PEM, in base64. With a kubeconfig, it takes the place of the file's."""
    token_command: pulumi.Input[Sequence[pulumi.Input[str]]] = ()
    """Prints an ExecCredential. It runs at each use, so no token is ever stored."""
    kubeconfig: str | None = None
    """Relative to the project, or starting with `~`."""
    context: str | None = None
    proxy_url: str | None = None
    credentials: Mapping[str, Any] | None = field(default=None, repr=False)
    """Set only for `kubernetes:` in stacks.yaml. By its key there, where each credential is to be read."""
    generation: pulumi.Input[str] | None = None
    """Set only for `kubernetes:` too. It changes when a module may have replaced the cluster, so that all
    that is in the cluster is looked at again, even if its address and its CA are the same."""

    def fields(self) -> dict[str, Any]:
        """As they are stored. A connection without the last two stays as earlier releases stored it."""
        later = ("credentials", "generation")
        return {key: value for key, value in vars(self).items() if key not in later or value is not None}

    def kubernetes_provider(self) -> dict[str, Any]:
        """Settings for Terraform's `kubernetes` provider."""
        import pulumi

        settings: dict[str, Any] = {"proxy_url": self.proxy_url} if self.proxy_url else {}
        if self.ca_data is not None:
            settings["cluster_ca_certificate"] = pulumi.Output.from_input(self.ca_data).apply(_pem)
        if self.kubeconfig:
            return {**settings, "config_path": self.kubeconfig, "config_context": self.context}
        if self.credentials or self.generation is not None:
            return {**settings, "host": self.endpoint, CREDENTIALS: self.fields()}
        command, *args = cast(Sequence[Any], self.token_command)
        plugin = {"api_version": EXEC_API_VERSION, "command": command, "args": args}
        return {**settings, "host": self.endpoint, "exec": plugin}

    def helm_provider(self) -> dict[str, Any]:
        """Settings for Terraform's `helm` provider."""
        return {"kubernetes": self.kubernetes_provider()}


def as_https_url(name: str, text: object) -> str:
    """GKE, for one, gives only an address."""
    url = text.strip() if isinstance(text, str) else ""
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme == "https" and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_sound = False
    if not is_sound or len(url.split()) > 1:
        raise KubeError(f"{name} must be an https:// URL or a host, with no login in it.")
    return url.rstrip("/")


def as_base64_pem(name: str, text: object) -> str:
    """Modules give a certificate or a key in either form. The message never quotes it."""
    pem = text.encode() if isinstance(text, str) else b""
    if b"-----BEGIN " not in pem:
        try:
            pem = base64.b64decode(pem)
        except binascii.Error:
            pem = b""
    if b"-----BEGIN " not in pem or not pem.isascii():
        raise KubeError(f"{name} must be PEM, or PEM in base64.")
    return base64.b64encode(pem).decode()


def _pem(ca_data: Any) -> str | None:
    return base64.b64decode(ca_data).decode() if ca_data else None
