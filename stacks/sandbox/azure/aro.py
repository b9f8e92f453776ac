"""The ARO service: a cluster is the sandbox's API server of that name."""

import base64
import json
import secrets
import time
from dataclasses import dataclass

from stacks.sandbox import kubernetes, services
from stacks.sandbox.azure import aro_rules, openshift
from stacks.sandbox.azure.store import AzureError, Resource, Store, guid
from stacks.sandbox.home import Home

CLUSTER = "microsoft.redhatopenshift/openshiftclusters"


@dataclass(frozen=True)
class Fault:
    """What a test has in store for the next creation of a cluster."""

    error: str | None = None
    """The code with which it fails."""
    seconds: float = 0
    """How long it is `Creating`."""


class AroService:
    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self.faults: dict[str, Fault] = {}
        """By the cluster's name."""
        self._passwords: dict[str, str] = {}
        """By id, of the clusters that were made to the end."""
        self._ready_at: dict[str, float] = {}

    def create(self, cluster: Resource, tenant: str) -> None:
        properties = cluster["properties"]
        properties["clusterProfile"].setdefault("version", aro_rules.DEFAULT_VERSION)
        self._check(cluster)
        properties["clusterProfile"].pop("pullSecret", None)
        properties.get("servicePrincipalProfile", {}).pop("clientSecret", None)
        fault = self.faults.pop(cluster["name"], Fault())
        self._ready_at[cluster["id"].lower()] = time.monotonic() + fault.seconds
        try:
            aro_rules.check_surroundings(self._store, cluster)
            if fault.error:
                raise AzureError(400, fault.error, "The sandbox was told to fail this creation.")
        except AzureError:
            properties["provisioningState"] = "Failed"
            self._store.put(cluster)
            raise
        self._install(cluster, tenant)

    def is_creating(self, cluster_id: str) -> bool:
        return time.monotonic() < self._ready_at.get(cluster_id.lower(), 0)

    def delete(self, cluster: Resource) -> None:
        """Its objects stay, to be looked at, until another cluster takes its name."""
        if self.is_creating(cluster["id"]):
            raise AzureError(400, "RequestNotAllowed", "The cluster is still being made.")
        if self._passwords.pop(cluster["id"].lower(), None):
            (self._home.cluster(cluster["name"]) / "deleted").touch()

    def user_of(self, subnet_id: str) -> str | None:
        clusters = self._store.under("", CLUSTER)
        return next(
            (each["id"] for each in clusters if subnet_id.lower() in aro_rules.subnets_of(each)), None
        )

    def credentials(self, cluster_id: str) -> Resource:
        password = self._passwords[self._running(cluster_id)["id"].lower()]
        return {"kubeadminUsername": "kubeadmin", "kubeadminPassword": password}

    def admin_credentials(self, cluster_id: str) -> Resource:
        """Like the service's: a client certificate, and no CA."""
        name = self._running(cluster_id)["name"]
        user = kubernetes.administrators_certificate(self._home)
        config = kubernetes.kubeconfig({name: {"server": self._home.api_server(name)}}, user)
        return {"kubeconfig": base64.b64encode(json.dumps(config).encode()).decode()}

    def _install(self, cluster: Resource, tenant: str) -> None:
        name, properties = cluster["name"], cluster["properties"]
        profile, location = properties["clusterProfile"], cluster["location"]
        if "platformWorkloadIdentityProfile" in properties:
            profile["oidcIssuer"] = f"https://{location}.oic.sandbox.invalid/{tenant}/{guid(cluster['id'])}"
        domain = profile["domain"] if "." in profile["domain"] else f"{profile['domain']}.sandbox.invalid"
        properties["apiserverProfile"] |= {"url": f"{self._home.api_server(name)}/", "ip": "192.0.2.10"}
        properties["ingressProfiles"][0]["ip"] = "192.0.2.20"
        properties["consoleProfile"] = {"url": f"https://console-openshift-console.apps.{domain}/"}
        self._passwords[cluster["id"].lower()] = secrets.token_urlsafe()
        services.empty_if_deleted(self._home, name)
        openshift.install(self._home, cluster)

    def _running(self, cluster_id: str) -> Resource:
        cluster = self._store.get(cluster_id)
        if self.is_creating(cluster_id) or cluster_id.lower() not in self._passwords:
            raise AzureError(400, "RequestNotAllowed", "The cluster's creation has not succeeded.")
        return cluster

    def _check(self, cluster: Resource) -> None:
        if cluster["id"] in self._store:
            self._running(cluster["id"])
            raise AzureError(400, "PropertyChangeNotAllowed", "The sandbox does not update clusters.")
        if cluster["name"] not in self._home.clusters:
            raise AzureError(
                400, "InvalidParameter", f"The sandbox has no API server named {cluster['name']}."
            )
        aro_rules.check_request(cluster)
