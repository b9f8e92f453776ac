"""`stacks-aks`: describe an AKS cluster, or sign in to it, without az or kubelogin.

Stored state holds its words and flags, so they never change.
"""

import argparse
import base64
from datetime import UTC, datetime
from typing import Any

import yaml
from azure.core.exceptions import ResourceNotFoundError

from components.azure.command import running
from components.azure.command.resource_manager import ResourceManager

_API = "2025-07-01"
_SERVER_SCOPE = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
"""The application that stands for every AKS API server in Entra ID."""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="stacks-aks", description="Reach an AKS cluster.", allow_abbrev=False
    )
    add = parser.add_subparsers(dest="action", required=True).add_parser
    add("describe", parents=[running.cluster_flags()], help="print the cluster's address, version and issuer")
    add("token", parents=[running.cluster_flags()], help="print an ExecCredential")
    running.run(parser, _answer)


def _answer(given: argparse.Namespace) -> Any:
    manager = ResourceManager(given.tenant_id, given.client_id, given.environment)
    return (_describe if given.action == "describe" else _sign_in)(manager, given.cluster_id)


def _describe(manager: ResourceManager, cluster_id: str) -> dict[str, str]:
    """All text, for Terraform's `external` data source. A cluster that is gone has an empty endpoint."""
    try:
        cluster = manager.request("GET", cluster_id, _API)
        server = _kubeconfig(manager, cluster_id)["clusters"][0]["cluster"]
    except ResourceNotFoundError:
        cluster, server = {}, {}
    properties = cluster.get("properties", {})
    identity = (properties.get("securityProfile") or {}).get("workloadIdentity") or {}
    return {
        "endpoint": server.get("server", ""),
        "ca_data": server.get("certificate-authority-data", ""),
        "location": cluster.get("location", ""),
        "kubernetes_version": properties.get("currentKubernetesVersion", ""),
        "node_resource_group": properties.get("nodeResourceGroup", ""),
        "oidc_issuer": (properties.get("oidcIssuerProfile") or {}).get("issuerURL") or "",
        "workload_identity": "true" if identity.get("enabled") else "false",
    }


def _sign_in(manager: ResourceManager, cluster_id: str) -> dict[str, Any]:
    """A cluster without Entra ID gives its users a certificate. One with it takes the caller's token."""
    user = _kubeconfig(manager, cluster_id)["users"][0]["user"]
    if "client-key-data" in user:
        return running.exec_credential(running.certificate_in(user))
    token = manager.token_for(_SERVER_SCOPE)
    ends = f"{datetime.fromtimestamp(token.expires_on, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return running.exec_credential({"token": token.token, "expirationTimestamp": ends})


def _kubeconfig(manager: ResourceManager, cluster_id: str) -> Any:
    listed = manager.request("POST", f"{cluster_id}/listClusterUserCredential", _API)
    return yaml.safe_load(base64.b64decode(listed["kubeconfigs"][0]["value"]))
