"""One revision of a handoff as the plugin stores it, and the changes between two revisions."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from bridge.changes import Action, Attribute, Change, Record
from bridge.kube import objects
from bridge.kube.api import Manifest, Ref
from bridge.kube.target import HelmRelease, Side, Target
from bridge.plugin.handler import Properties
from bridge.values import reveal


class Entry(Record):
    """One object to publish."""

    side: Side
    manifest: Manifest
    sensitive: bool = False
    """Its `stringData` is never shown."""
    fill: Literal["token", "registration"] | None = None
    """Data that is added as it is written, so that no state holds it: a random `token`, or
    the `server` and `config` with which Argo CD logs in as the service account of `source`."""
    source: Ref | None = None
    shared: bool = False
    """Only these fields of it are ours. It may exist already, and it is never deleted."""

    @property
    def ref(self) -> Ref:
        return Ref.of(self.manifest)


class PublishedRevision(Record):
    target: Target
    entries: tuple[Entry, ...] = ()
    """In the order to write them."""
    releases: tuple[HelmRelease, ...] = ()
    subjects: dict[str, Any] = {}
    """What the objects mean, by address: the handoff and each app. A plan shows these."""
    derived: tuple[str, ...] = ()
    """Attributes that only repeat the subjects, so a plan leaves them out."""
    keys: tuple[str, ...] = ()
    """What consumers can read."""
    readers: dict[str, str] = {}
    """Keys that a known consumer reads, and which consumer."""
    has_root: bool = False
    """Whether the target's root ApplicationSet is among the objects, here or published another way."""
    engine_pending: bool = False
    """Whether this run may still install or configure the engine."""
    local_name: Literal["ours", "kept", "given", "unregistered"] = "ours"
    """What Argo CD calls its own cluster: our name unless others use that Argo CD, the name that it has, or
    one that the user gave. It is `unregistered` once published, if the cluster Secret had to be left out."""

    @classmethod
    def of(cls, inputs: Properties) -> Self:
        public = json.loads(inputs["edition"])
        secrets = json.loads(reveal(inputs.get("secrets", "[]")))
        return cls.model_validate({**public, "entries": [*secrets, *public.get("entries", ())]})

    def without_secrets(self) -> Self:
        """Enough to prune by, and safe to store in clear."""

        def blank(entry: Entry) -> Entry:
            manifest = {**entry.manifest, "stringData": dict.fromkeys(entry.manifest["stringData"], "")}
            return entry.model_copy(update={"manifest": manifest})

        return self.model_copy(
            update={"entries": tuple(blank(e) if e.sensitive else e for e in self.entries)}
        )

    def secret_texts(self) -> Iterator[str]:
        for manifest in (each.manifest for each in self.entries if each.sensitive):
            yield from (*manifest["stringData"].values(), *objects.for_apply(manifest)["data"].values())

    def place(self, entry: Entry) -> tuple[str | None, str, str | None, str]:
        """An object's identity: its hub, if it is on one, and its kind, namespace and name."""
        return (self.target.hub if entry.side == "engine" else None, *entry.ref[1:])


def revisions_in(outputs: Properties) -> list[PublishedRevision]:
    """Those that a `Publication` says may be live: the last complete one, then failed ones."""
    return [PublishedRevision.model_validate(each) for each in json.loads(outputs.get("editions", "[]"))]


def subject_changes(module: str, before: Mapping[str, Any], after: PublishedRevision) -> Iterator[Change]:
    declared = {each.address for each in after.releases}
    for address in {**after.subjects, **before}:
        attributes = objects.differences(before.get(address), after.subjects.get(address))
        if address not in after.subjects:
            # An app that is no longer declared is deleted, and shown, by its own resource.
            if address in declared:
                yield Change(module=module, address=address, action="forget")
        elif attributes:
            action: Action = "update" if address in before else "create"
            yield Change(module=module, address=address, action=action, attributes=attributes)


def object_change(module: str, entry: Entry, before: Manifest | None) -> Change | None:
    attributes = tuple(_shown(entry, each) for each in objects.differences(before, entry.manifest))
    if not attributes:
        return None
    action: Action = "create" if before is None else "update"
    return Change(module=module, address=str(entry.ref), action=action, attributes=attributes)


def _shown(entry: Entry, attribute: Attribute) -> Attribute:
    return attribute.masked() if entry.sensitive and attribute.top_level == "stringData" else attribute
