"""How to reach a cluster, as an ordinary input: never a token, and never the ambient context."""

from __future__ import annotations  # Handlers read a connection too, and do not load Pulumi's SDK.

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pulumi

EXEC_API_VERSION = "client.authentication.k8s.io/v1beta1"


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Either an endpoint with its CA and a token command, or a kubeconfig file with a context."""

    endpoint: pulumi.Input[str] | None = None
    ca_data: pulumi.Input[str] | None = None
    """The CA's PEM, in base64. With a kubeconfig, it takes the place of the file's."""
    token_command: Sequence[pulumi.Input[str]] = ()
    """Prints an ExecCredential. It runs at each use, so no token is ever stored."""
    kubeconfig: str | None = None
    """Relative to the project, or starting with `~`."""
    context: str | None = None
    proxy_url: str | None = None

    def kubernetes_provider(self) -> dict[str, Any]:
        """Settings for Terraform's `kubernetes` provider."""
        import pulumi

        settings: dict[str, Any] = {"proxy_url": self.proxy_url} if self.proxy_url else {}
        if self.ca_data is not None:
            settings["cluster_ca_certificate"] = pulumi.Output.from_input(self.ca_data).apply(_pem)
        if self.kubeconfig:
            return {**settings, "config_path": self.kubeconfig, "config_context": self.context}
        command, *args = self.token_command
        return {
            **settings,
            "host": self.endpoint,
            "exec": {"api_version": EXEC_API_VERSION, "command": command, "args": args},
        }

    def helm_provider(self) -> dict[str, Any]:
        """Settings for Terraform's `helm` provider."""
        return {"kubernetes": self.kubernetes_provider()}


def _pem(ca_data: Any) -> str:
    return base64.b64decode(ca_data).decode()
