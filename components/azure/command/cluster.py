"""What we ask Resource Manager about a cluster, and where its answers go."""

import base64
import json
from typing import Any

import yaml
from azure.core.exceptions import HttpResponseError

from components.azure.command import running
from components.azure.command.resource_manager import ResourceManager
from components.azure.command.vaults import VAULT_API
from components.azure.versions import kubernetes_version

CLUSTER_API = "2025-07-25"
_FACTS = (
    "api_url",
    "api_ip",
    "ingress_ip",
    "console_url",
    "domain",
    "version",
    "kubernetes_version",
    "oidc_issuer",
    "location",
    "control_plane_subnet_id",
    "worker_subnet_id",
    "changeable",
)


class Cluster:
    def __init__(self, manager: ResourceManager, cluster_id: str) -> None:
        self.id, self.name = cluster_id, cluster_id.rpartition("/")[2]
        self._manager = manager

    def describe(self) -> dict[str, str]:
        """Every fact is empty if the cluster is gone, so that the rest of its stack can be destroyed."""
        found = self.find()
        return dict.fromkeys(_FACTS, "") if found is None or self.is_beyond_use(found) else _facts(found)

    def find(self) -> dict[str, Any] | None:
        return self._manager.find(self.id, CLUSTER_API)

    def is_beyond_use(self, found: dict[str, Any]) -> bool:
        """Whether its creation has failed, or its deletion has begun.

        A running cluster is `Failed` too after a failed update. But only that one still gives credentials.
        """
        if state_of(found) != "Failed":
            return state_of(found) == "Deleting"
        try:
            self._administrator()
        except HttpResponseError as error:
            if error.error and error.error.code == "RequestNotAllowed":
                return True
            raise
        return False

    def exec_credential(self) -> dict[str, Any]:
        return running.exec_credential(running.certificate_in(self._administrator()))

    def expiry(self) -> str:
        """Of the administrator's certificate. Empty if the cluster is gone, as in `describe`."""
        from cryptography import x509  # Here, since `token` runs at every API call.

        found = self.find()
        if found is None or self.is_beyond_use(found):
            return ""
        certificate = running.certificate_in(self._administrator())["clientCertificateData"]
        return x509.load_pem_x509_certificate(certificate.encode()).not_valid_after_utc.isoformat()

    def store(self, vault_id: str, ca_data: str) -> None:
        """Through Resource Manager, which needs no way into the vault's network and no data role."""
        facts = _facts(self._request("GET", self.id))
        login = self._request("POST", f"{self.id}/listCredentials")
        server = {"server": facts["api_url"], **({"certificate-authority-data": ca_data} if ca_data else {})}
        secrets = {
            "api-url": facts["api_url"],
            "console-url": facts["console_url"],
            "kubeadmin-username": login["kubeadminUsername"],
            "kubeadmin-password": login["kubeadminPassword"],
            "kubeconfig": kubeconfig(self.name, server, self._administrator()),
        }
        for key, value in secrets.items():
            path = f"{vault_id}/secrets/{self.name.replace('_', '-')}-{key}"
            self._request("PUT", path, {"properties": {"value": value}}, VAULT_API)

    def _administrator(self) -> dict[str, str]:
        """The rest of the service's kubeconfig is dropped: nothing in it may switch off TLS verification."""
        packed = self._request("POST", f"{self.id}/listAdminCredentials")["kubeconfig"]
        return dict(yaml.safe_load(base64.b64decode(packed))["users"][0]["user"])

    def _request(self, method: str, path: str, body: Any = None, version: str = CLUSTER_API) -> Any:
        return self._manager.request(method, path, version, body)


def kubeconfig(name: str, server: dict[str, str], user: dict[str, str]) -> str:
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    return json.dumps(document)


def state_of(cluster: dict[str, Any]) -> str:
    return str(cluster["properties"]["provisioningState"])


def _facts(cluster: dict[str, Any]) -> dict[str, str]:
    """A cluster that is still being made, or failed to be, lacks some."""
    properties = cluster["properties"]
    profile, api = properties["clusterProfile"], properties["apiserverProfile"]
    workers = properties.get("workerProfiles") or properties.get("workerProfilesStatus") or [{}]
    ingress: dict[str, str] = next(
        (each for each in properties.get("ingressProfiles", ()) if each["name"] == "default"), {}
    )
    return {
        "api_url": api.get("url", "").rstrip("/"),
        "api_ip": api.get("ip", ""),
        "ingress_ip": ingress.get("ip", ""),
        "console_url": properties.get("consoleProfile", {}).get("url", ""),
        "domain": profile["domain"],
        "version": profile["version"],
        "kubernetes_version": kubernetes_version(profile["version"]),
        "oidc_issuer": profile.get("oidcIssuer", ""),
        "location": cluster["location"],
        "control_plane_subnet_id": properties["masterProfile"]["subnetId"],
        "worker_subnet_id": workers[0].get("subnetId", ""),
        "changeable": json.dumps(_changeable(cluster)),  # Terraform's `external` takes only text.
    }


def _changeable(cluster: dict[str, Any]) -> dict[str, Any]:
    """What Azure lets someone change on a cluster, but for its secrets. Ids come back in any case."""
    properties = cluster["properties"]
    operators = properties.get("platformWorkloadIdentityProfile", {}).get("platformWorkloadIdentities", {})
    balancer = properties.get("networkProfile", {}).get("loadBalancerProfile", {})
    return {
        "failed": state_of(cluster) == "Failed",
        "tags": cluster.get("tags") or {},
        "identity": sorted(map(str.lower, cluster.get("identity", {}).get("userAssignedIdentities", ()))),
        "operators": {name: each["resourceId"].lower() for name, each in operators.items()},
        "client_id": properties.get("servicePrincipalProfile", {}).get("clientId"),
        "outbound_ips": balancer.get("managedOutboundIps", {}).get("count"),
    }
