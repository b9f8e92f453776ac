"""The ARO service: a cluster is the sandbox's API server of that name."""

import base64
import json
import secrets

from stacks.sandbox import kubernetes, services
from stacks.sandbox.azure import openshift
from stacks.sandbox.azure.store import AzureError, Resource, Store, guid
from stacks.sandbox.home import Home

CLUSTER = "microsoft.redhatopenshift/openshiftclusters"
DEFAULT_VERSION = "4.21.0"


class AroService:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._passwords: dict[str, str] = {}

    def create(self, cluster: Resource, tenant: str) -> None:
        name, properties = cluster["name"], cluster["properties"]
        self._check(cluster)
        profile, location = properties["clusterProfile"], cluster["location"]
        profile.pop("pullSecret", None)
        profile.setdefault("version", DEFAULT_VERSION)
        if "platformWorkloadIdentityProfile" in properties:
            profile["oidcIssuer"] = f"https://{location}.oic.sandbox.invalid/{tenant}/{guid(cluster['id'])}"
        else:
            del properties["servicePrincipalProfile"]["clientSecret"]
        domain = profile["domain"] if "." in profile["domain"] else f"{profile['domain']}.sandbox.invalid"
        properties["apiserverProfile"] |= {"url": f"{self._home.api_server(name)}/", "ip": "192.0.2.10"}
        properties["ingressProfiles"][0]["ip"] = "192.0.2.20"
        properties["consoleProfile"] = {"url": f"https://console-openshift-console.apps.{domain}/"}
        self._passwords[cluster["id"].lower()] = secrets.token_urlsafe()
        services.empty_if_deleted(self._home, name)
        openshift.install(self._home, cluster)

    def delete(self, cluster: Resource) -> None:
        """Its objects stay, to be looked at, until another cluster takes its name."""
        (self._home.cluster(cluster["name"]) / "deleted").touch()

    def user_of(self, subnet_id: str) -> str | None:
        clusters = self._store.under("", CLUSTER)
        return next((each["id"] for each in clusters if subnet_id.lower() in _subnets(each)), None)

    def credentials(self, cluster_id: str) -> Resource:
        password = self._passwords[self._store.get(cluster_id)["id"].lower()]
        return {"kubeadminUsername": "kubeadmin", "kubeadminPassword": password}

    def admin_credentials(self, cluster_id: str) -> Resource:
        """Like the service's: a client certificate, and no CA."""
        name = self._store.get(cluster_id)["name"]
        user = kubernetes.administrators_certificate(self._home)
        config = kubernetes.kubeconfig({name: {"server": self._home.api_server(name)}}, user)
        return {"kubeconfig": base64.b64encode(json.dumps(config).encode()).decode()}

    def _check(self, cluster: Resource) -> None:
        if cluster["id"] in self._store:
            raise AzureError(400, "PropertyChangeNotAllowed", "The sandbox does not update clusters.")
        if cluster["name"] not in self._home.clusters:
            raise AzureError(
                400, "InvalidParameter", f"The sandbox has no API server named {cluster['name']}."
            )
        operators = cluster["properties"].get("platformWorkloadIdentityProfile", {})
        identities = [
            *cluster.get("identity", {}).get("userAssignedIdentities", ()),
            *(each["resourceId"] for each in operators.get("platformWorkloadIdentities", {}).values()),
        ]
        for needed in (*_subnets(cluster), *identities):
            if needed not in self._store:
                raise AzureError(400, "InvalidLinkedResource", f"The sandbox has no {needed}.")


def _subnets(cluster: Resource) -> list[str]:
    properties = cluster["properties"]
    return [each["subnetId"].lower() for each in (properties["masterProfile"], *properties["workerProfiles"])]
