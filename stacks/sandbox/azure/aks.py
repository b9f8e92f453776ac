"""The AKS service: a cluster is the sandbox's API server of that name."""

import base64
import json

from stacks.sandbox import kubernetes, services
from stacks.sandbox.azure import directory
from stacks.sandbox.azure.store import AzureError, Resource, Store, guid
from stacks.sandbox.home import Home
from stacks.sandbox.lifecycle import Sandbox

AKS_CLUSTER = "microsoft.containerservice/managedclusters"


class AksService:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store

    def put(self, cluster: Resource, tenant: str) -> None:
        name, location, properties = cluster["name"], cluster["location"], cluster["properties"]
        issuer = properties.get("oidcIssuerProfile") or {}
        identity = (properties.get("securityProfile") or {}).get("workloadIdentity", {})
        if identity.get("enabled") and not issuer.get("enabled"):
            raise AzureError(400, "BadRequest", "Workload identity needs the OIDC issuer to be enabled.")
        if cluster["id"] not in self._store:
            self._start_api_server(name)
        if issuer.get("enabled"):
            issuer["issuerURL"] = f"https://{location}.oic.sandbox.invalid/{tenant}/{guid(cluster['id'])}/"
        version = properties.get("kubernetesVersion") or services.KUBERNETES.version
        group = cluster["id"].split("/")[4]
        properties |= {
            "kubernetesVersion": version,
            "currentKubernetesVersion": version if version.count(".") == 2 else f"{version}.0",
            "nodeResourceGroup": properties.get("nodeResourceGroup") or f"MC_{group}_{name}_{location}",
            "powerState": {"code": "Running"},
        }
        nodes = {"location": location, "managedBy": cluster["id"]}
        self._store.put(self._store.draft(_node_group_id(cluster), nodes))
        self._store.put(cluster)  # A pool needs its parent.
        for pool in properties.get("agentPoolProfiles") or ():
            self._store.put(
                self._store.draft(f"{cluster['id']}/agentPools/{pool['name']}", {"properties": pool})
            )
        mark = self._home.cluster(name) / directory.TAKES_ENTRA_TOKENS
        mark.touch() if properties.get("aadProfile") else mark.unlink(missing_ok=True)

    def delete(self, cluster: Resource) -> None:
        """Its objects stay, to be looked at, until another cluster takes its name."""
        (self._home.cluster(cluster["name"]) / "deleted").touch()
        self._store.delete(_node_group_id(cluster))

    def credentials(self, cluster_id: str, *, admin: bool) -> Resource:
        """With Entra ID a user's kubeconfig has no secret, and names kubelogin."""
        cluster = self._store.get(cluster_id)
        name, properties = cluster["name"], cluster["properties"]
        if admin and properties.get("disableLocalAccounts"):
            raise AzureError(
                400, "BadRequest", "Getting static credential is not allowed: local accounts are off."
            )
        user: Resource = kubernetes.administrators_certificate(self._home)
        if properties.get("aadProfile") and not admin:
            words = ["get-token", "--server-id", directory.AKS_SERVER, "--login", "devicecode"]
            plugin = {
                "apiVersion": "client.authentication.k8s.io/v1beta1",
                "command": "kubelogin",
                "args": words,
            }
            user = {"exec": plugin}
        server = {
            "server": self._home.api_server(name),
            "certificate-authority-data": kubernetes.ca_data(self._home),
        }
        text = json.dumps(kubernetes.kubeconfig({name: server}, user))
        entry = {
            "name": "clusterAdmin" if admin else "clusterUser",
            "value": base64.b64encode(text.encode()).decode(),
        }
        return {"kubeconfigs": [entry]}

    def _start_api_server(self, name: str) -> None:
        home = self._home
        if name not in home.clusters:
            if not home.open_to_any_cluster.exists():
                raise AzureError(400, "InvalidParameter", f"The sandbox has no API server named {name}.")
            Sandbox(home.root.parents[1]).up(kubernetes=[name])
        services.empty_if_deleted(home, name)


def _node_group_id(cluster: Resource) -> str:
    return f"{cluster['id'].rsplit('/', 5)[0]}/{cluster['properties']['nodeResourceGroup']}"
