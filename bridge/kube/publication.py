"""The handler of the `Publication` resource, which holds all the Kubernetes objects of a handoff.

The provider plugin calls it to apply them, check them for drift and delete them. It keeps an inventory of
what it wrote, and `publisher` does the writing and pruning.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bridge.changes import Change
from bridge.errors import BridgeError, Refused
from bridge.kube import objects, registration
from bridge.kube.errors import KubeError
from bridge.kube.gate import Gate, lacks_a_record
from bridge.kube.publisher import Publisher
from bridge.kube.revision import PublishedRevision, object_change, revisions_in
from bridge.kube.waiting import unless_unreachable
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, PartialFailure, Properties, Stored
from bridge.values import reveal

ECHOED = ("handoff", "values")
"""Inputs that come out again once they are published, for the stack to export."""


class PublicationHandler(Handler):
    """Its output `editions` lists the revisions that may be live: the last complete one, then failed ones."""

    def differs(self, call: Call, old: Stored, news: Properties) -> bool:
        has_cluster = not news.get("refusal") and PublishedRevision.of(news).target.connection is not None
        return super().differs(call, old, news) or (has_cluster and lacks_a_record(call, old))

    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        if refusal := news.get("refusal"):
            raise Refused(f"{refusal}. Nothing was published.")
        if not call.preview and not objects.has_no_unknowns(reveal(news)):
            raise Refused(
                "some of its values are still unknown, as in a targeted update. Nothing was published."
            )
        earlier, gate, wanted = _revisions(old), _gate(call, old), PublishedRevision.of(news)
        world = gate.record(wanted.target)
        publisher = Publisher(gate, wanted, earlier, PublishedRevision.of(old.inputs) if old else None)
        revision = publisher.revision
        if old and old.inputs == news:
            publisher.spare_ignored_drift()
        call.propose(publisher.plan())
        published = {**{key: news[key] for key in ECHOED}, **world, "editions": _record([revision])}
        if call.preview:
            return published
        # An API server may quote what it refuses.
        call.hide(revision.secret_texts())
        publisher.rehearse()
        try:
            publisher.publish()
        except BridgeError as error:
            kept = {key: old.outputs[key] for key in ECHOED if old and key in old.outputs}
            attempts = [*(earlier or [PublishedRevision(target=revision.target)]), revision]
            raise PartialFailure(str(error), {**kept, **world, "editions": _record(attempts)}) from None
        return published

    def read(self, call: Call, old: Stored) -> Properties:
        revision = PublishedRevision.of(old.inputs)
        if call.options.cloud_only or not revision.entries:
            return old.outputs
        due = call.drifted(list(_drift(_gate(call, old), revision, _revisions(old))))
        outputs = {key: value for key, value in old.outputs.items() if key != "drifted"}
        return {**outputs, "drifted": True} if due else outputs

    def delete(self, call: Call, old: Stored) -> None:
        last = PublishedRevision.of(old.inputs)
        publisher = Publisher(
            _gate(call, old), PublishedRevision(target=last.target), _revisions(old) or [last], last
        )
        if last.target.known and not call.options.cloud_only:
            with suppress(KubeError):  # The teardown itself says what a silent cluster means.
                publisher.warn_of_bystanders()
        call.propose([Change(module=call.label, address="handoff", action="delete"), *publisher.removals()])
        if not call.preview:
            for side in ("engine", "cluster"):
                with unless_unreachable(call):
                    publisher.prune(side)


def _gate(call: Call, old: Stored | None) -> Gate:
    return Gate(call, old, PublishedRevision.of(old.inputs).target if old else None)


def _revisions(old: Stored | None) -> list[PublishedRevision]:
    return revisions_in(old.outputs) if old else []


def _record(revisions: Sequence[PublishedRevision]) -> str:
    texts = (each.without_secrets().model_dump_json(exclude={"derived", "readers"}) for each in revisions)
    return f"[{','.join(dict.fromkeys(texts))}]"


def _drift(gate: Gate, revision: PublishedRevision, earlier: Sequence[PublishedRevision]) -> Iterator[Change]:
    call, clusters = gate.call, gate.look(revision.target)
    for entry in registration.fitted(call, revision, earlier, clusters).entries:
        live = clusters.on(entry.side).get(entry.ref)
        if live and (owner := gate.other_owner(live, unmarked_is_ours=True)):
            call.warn(f"{entry.ref} now belongs to {owner}.")
        change = object_change(call.label, entry, live and objects.as_written(live, entry.manifest))
        if change:
            inner = (part for each in change.attributes for part in objects.inside_documents(each))
            yield change.model_copy(update={"attributes": tuple(inner) if live else ()})
