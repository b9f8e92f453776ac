"""The inputs of a handoff's resources, parsed: the clusters that it goes to, and its Helm releases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, Self, TypeVar

from bridge.changes import Record
from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.connection import Connection
from bridge.kube.errors import KubeError
from bridge.kube.objects import has_no_unknowns

ARGO = "argoproj.io/v1alpha1"
FLUX = "helm.toolkit.fluxcd.io/v2"

Side = Literal["cluster", "engine"]
"""The cluster that runs the workloads, or the one that runs the engine. They differ for a spoke."""
OWN = "cluster"
A = TypeVar("A", bound=Api, covariant=True)


class HelmRelease(Record):
    name: str
    namespace: str
    wave: int
    owner: Literal["argocd", "flux", "terraform", "none"]
    application: str
    """The name of its Application or HelmRelease, while an engine owns it."""
    is_engine: bool = False
    """The engine manages itself with it. It is never drained: nothing would be left to finish the job."""
    keep_data: bool = True
    """Whether its volume claims, namespaces and CRDs outlive it."""

    @property
    def address(self) -> str:
        return f"app.{self.name}"

    @property
    def by_engine(self) -> bool:
        return self.owner in ("argocd", "flux")


class Target(Record):
    label: tuple[str, str]
    """The label, and its value, on every object that is ours to change or delete."""
    namespace: str
    """The engine's."""
    root: str
    """The name of the ApplicationSet and of its Application, while there are any."""
    registration: str
    """The name of Argo CD's cluster Secret."""
    connection: dict[str, Any] | None = None
    hub: str | None = None
    hub_connection: dict[str, Any] | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls.model_validate_json(text)

    @property
    def cluster(self) -> Connection | None:
        return Connection(**self.connection) if self.connection else None

    @property
    def engine_place(self) -> str:
        return f"hub {self.hub}" if self.hub_connection else OWN

    @property
    def connections(self) -> dict[str, Connection]:
        """By place: the cluster itself, and its hub."""
        given = {self.engine_place: self.hub_connection, OWN: self.connection}
        return {place: Connection(**each) for place, each in given.items() if each}

    @property
    def known(self) -> bool:
        """Whether there is a cluster, and it exists already."""
        return self.connection is not None and has_no_unknowns([self.connection, self.hub_connection])

    def owns(self, live: Mapping[str, Any]) -> bool:
        return bool((live["metadata"].get("labels") or {}).get(self.label[0]) == self.label[1])

    def own(self, api: Api, ref: Ref) -> Manifest | None:
        """The live object, if there is one and it is this cluster's."""
        live = api.get(ref)
        return live if live and self.owns(live) else None

    def deployer(self, release: HelmRelease) -> Ref:
        """The object through which an engine owns the release."""
        if release.owner == "flux":
            return Ref(FLUX, "HelmRelease", self.namespace, release.application)
        return Ref(ARGO, "Application", self.namespace, release.application)


@dataclass(frozen=True)
class Clusters(Generic[A]):
    """The API servers of a target. None is contacted before it is used. A `Gate` hands them out."""

    target: Target
    connect: Callable[[str, Connection], A]
    """Takes one of `Target.connections`."""

    @cached_property
    def cluster(self) -> A:
        if self.target.cluster is None:
            raise KubeError("this cluster has no Kubernetes API.")
        return self.connect(OWN, self.target.cluster)

    @cached_property
    def engine(self) -> A:
        place = self.target.engine_place
        return self.cluster if place == OWN else self.connect(place, self.target.connections[place])

    def require_cluster(self) -> None:
        """Raise Unreachable now: a hub would wait in vain for a spoke that is gone."""
        self.cluster.serves("v1", "Secret")

    def on(self, side: Side) -> A:
        return self.cluster if side == "cluster" else self.engine


Looking = Clusters[Api]
Writing = Clusters[WritingApi]
