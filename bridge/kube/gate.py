"""The one way from a handler or a command to a cluster.

It gives a read-only call no client that can write, and refuses another cluster and another project's objects.
"""

from collections.abc import Callable
from typing import TypeVar

from bridge.errors import Refused
from bridge.gate.record import World
from bridge.kube import identity
from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.connection import Connection
from bridge.kube.target import Clusters, Looking, Target, Writing
from bridge.plugin.call import Call
from bridge.plugin.handler import Properties, Stored

PROJECT = "gitops-bridge/project"
"""With the cluster's label, this annotation names an object's owner."""
WORLD = "world"
"""The output in which a resource records its clusters."""
A = TypeVar("A", bound=Api)


def stamped(manifest: Manifest, project: str) -> Manifest:
    metadata = manifest["metadata"]
    return {
        **manifest,
        "metadata": {**metadata, "annotations": {**metadata.get("annotations", {}), PROJECT: project}},
    }


def lacks_a_record(call: Call, old: Stored) -> bool:
    """Whether a resource must be applied, if only to record its clusters."""
    return (WORLD not in old.outputs or call.options.accept_new_world) and not call.options.cloud_only


class Gate:
    def __init__(self, call: Call, old: Stored | None, applied: Target | None) -> None:
        """`applied` is the target of `old`."""
        self.call = call
        self._recorded = World.model_validate_json(old.outputs.get(WORLD, "{}") if old else "{}").places
        self._applied = applied.connections if applied else {}
        self._apis: dict[str, Api] = {}

    @classmethod
    def of(cls, call: Call, old: Stored | None) -> "Gate":
        """For a resource with the input `target`."""
        return cls(call, old, Target.parse(old.inputs["target"]) if old else None)

    def look(self, target: Target) -> Looking:
        return Clusters(target, self._admitting(Api if self.call.preview else WritingApi))

    def enter(self, target: Target) -> Writing:
        self.call.require_leave_to_write()
        return Clusters(target, self._admitting(WritingApi))

    def can_look(self, target: Target) -> bool:
        return target.known and not (self.call.preview and self.call.options.cloud_only)

    def record(self, target: Target) -> Properties:
        """The resource's outputs about its clusters. Refuses others than were recorded."""
        clusters, places = self.look(target), {}
        for place, connection in target.connections.items() if self.can_look(target) else ():
            places[place] = identity.place_of(self.call, connection, clusters.connect(place, connection))
        return {WORLD: World(places=places).model_dump_json()}

    def other_owner(self, live: Manifest, *, unmarked_is_ours: bool) -> str | None:
        """Whose the object is, if not this project's. Release 1 left no mark."""
        project = (live["metadata"].get("annotations") or {}).get(PROJECT)
        if project is None:
            return None if unmarked_is_ours else "another state"
        return None if project == self.call.project else f'the project "{project}"'

    def refuse_anothers(self, live: Manifest, *, unmarked_is_ours: bool) -> None:
        options = self.call.options
        owner = self.other_owner(live, unmarked_is_ours=unmarked_is_ours or options.accept_lost_state)
        if owner and not options.take_over:
            raise Refused(
                f"{Ref.of(live)} belongs to {owner}, which has a cluster with the same id. "
                "Give this cluster another name or `id`. To take its objects from there, pass --take-over."
            )

    def handoff_objects(self, target: Target) -> list[Manifest]:
        """Those that every handoff has. Their owner is that of its Applications, which bear no mark."""
        api, selector = self.look(target).engine, "=".join(target.label)
        secret = target.own(api, Ref("v1", "Secret", target.namespace, target.registration))
        return [*api.find("v1", "ConfigMap", target.namespace, selector), *filter(None, [secret])]

    def is_anothers(self, target: Target, *, unmarked_is_ours: bool) -> bool:
        """For a teardown, which leaves such a handoff's apps alone and goes on with the rest."""
        owners = (
            self.other_owner(each, unmarked_is_ours=unmarked_is_ours) for each in self.handoff_objects(target)
        )
        if owner := next(filter(None, owners), None):
            self.call.warn(f"the handoff in the cluster belongs to {owner}, so its apps are left alone.")
        return owner is not None

    def _admitting(self, kind: type[A]) -> Callable[[str, Connection], A]:
        def connect(place: str, connection: Connection) -> A:
            if isinstance(known := self._apis.get(repr((place, connection))), kind):
                return known
            api = kind.of(self.call, connection)
            identity.place_of(self.call, connection, api)
            was, old = self._recorded.get(place), self._applied.get(place)
            identity.refuse_another_cluster(self.call, "it was published", was, old, connection)
            self._apis[repr((place, connection))] = api
            return api

        return connect
