"""Make and delete a cluster. Either can be run again, whatever became of the last attempt."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from bridge.errors import BridgeError, Refused
from components.azure.command.cluster import CLUSTER_API, Cluster, state_of
from components.azure.command.resource_manager import ResourceManager, polls

_OWNER_TAG = "gitops-bridge-stack"
_DEPLOYMENT_API = "2022-09-01"
_COMING_OR_GOING = ("Creating", "Deleting")
_BUSY = (*_COMING_OR_GOING, "Updating", "AdminUpdating")
_FIXED = {
    "apiVisibility": ("apiserverProfile", "visibility"),
    "domain": ("clusterProfile", "domain"),
    "fips": ("clusterProfile", "fipsValidatedModules"),
    "podCidr": ("networkProfile", "podCidr"),
    "serviceCidr": ("networkProfile", "serviceCidr"),
}
"""Not sizes, nor the ingress: a running cluster may have moved on from those."""


class Lifecycle:
    def __init__(self, manager: ResourceManager, cluster_id: str, owner: str) -> None:
        self._manager, self._cluster, self._owner = manager, Cluster(manager, cluster_id), owner

    def create(self, deployment: dict[str, Any]) -> None:
        """A running cluster is left alone: once upgraded or scaled, it would refuse the template."""
        if found := self._once_it_is_not(_COMING_OR_GOING):
            if not self._cluster.is_beyond_use(found):
                _require_as_asked(found, deployment["template"]["resources"][0])
                return
            self.delete()  # Azure allows nothing else with it.
        group = self._cluster.id.rsplit("/", 4)[0]
        name = f"{self._cluster.name[:48]}-{datetime.now(UTC):%Y%m%d%H%M%S}"
        body = {"properties": {"mode": "Incremental", **deployment}}
        self._manager.complete(
            "PUT", f"{group}/providers/Microsoft.Resources/deployments/{name}", _DEPLOYMENT_API, body
        )
        if not (made := self._once_it_is_not(_COMING_OR_GOING)) or self._cluster.is_beyond_use(made):
            raise BridgeError(f"the deployment {name} has left no running cluster.")

    def delete(self) -> None:
        if self._once_it_is_not(_BUSY) is None:
            return
        self._manager.complete("DELETE", self._cluster.id, CLUSTER_API)
        if left := self._once_it_is_not(_BUSY):
            raise BridgeError(f"{self._cluster.id} is still there, in the state {state_of(left)}.")

    def _once_it_is_not(self, states: Collection[str]) -> dict[str, Any] | None:
        """The cluster, if it exists. Another's is refused."""
        for _ in polls(f"an operation on {self._cluster.id}"):
            found = self._cluster.find()
            if found and (found.get("tags") or {}).get(_OWNER_TAG) != self._owner:
                raise Refused(
                    f"{self._cluster.id} is left alone, since its tag {_OWNER_TAG} is not {self._owner}. "
                    "If it is this stack's, put the tag back."
                )
            if found is None or state_of(found) not in states:
                break
        return found


def _require_as_asked(found: dict[str, Any], asked: dict[str, Any]) -> None:
    """The settings may have changed since the run that began the creation, and was cut short."""
    differing = []
    for setting, (profile, key) in _FIXED.items():
        live, wanted = (each["properties"].get(profile, {}).get(key) for each in (found, asked))
        if live and wanted and live.lower() != wanted.lower():
            differing.append(f"{setting} (is {live})")
    if differing:
        raise Refused(
            f"an earlier run has made the cluster, and Azure cannot change {', '.join(differing)}. "
            "Put the settings back, or destroy it."
        )
