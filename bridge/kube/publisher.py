"""The steps from the editions that may be in a cluster to the one that should be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.changes import Change
from bridge.errors import Refused
from bridge.kube import argocd, engines, helm, objects, ownership, registration
from bridge.kube.api import Manifest, Ref
from bridge.kube.edition import Edition, Entry, object_change, subject_changes
from bridge.kube.fills import filled
from bridge.kube.target import Clusters, HelmRelease, Side, Target
from bridge.kube.waiting import Deadline
from bridge.plugin.call import Call

_KEEP_HELM_RECORDS = ("terraform", "flux")
"""Owners that carry on from Helm's record of a release. For any other it would be stale."""


class Publisher:
    def __init__(
        self, call: Call, edition: Edition, earlier: Sequence[Edition], stored: Edition | None
    ) -> None:
        """`stored` is the last inputs, with their secrets: to plan against with no cluster."""
        self._call = call
        self._earlier = earlier
        self._clusters = Clusters(edition.target, call.environ, call.project_dir)
        self._online = edition.target.known and not (call.preview and call.options.cloud_only)
        self.edition = registration.fitted(call, edition, earlier, self._clusters if self._online else None)
        stored = stored and registration.fitted(call, stored, earlier, None)
        self._stored = {stored.place(each): each.manifest for each in stored.entries} if stored else {}
        self._derived = {*self.edition.derived, *(stored.derived if stored else ())}
        self._inventory = {old.place(each): (old, each) for old in earlier for each in old.entries}
        self._deadline = Deadline(call.options.drain_timeout, call.progress, lambda: call.stopping)

    def plan(self) -> list[Change]:
        """Raises Refused if a guard objects. It writes nothing."""
        self._refuse_dropped_keys()
        if self._online:
            self._refuse_the_wrong_namespace()
            self._refuse_unsafe_engine()
            self._refuse_foreign_applications()
            self.warn_of_bystanders()
        elif self._earlier and self.edition.entries and not self.edition.target.known:
            self._call.defer("its cluster is known after apply, and may be a new one that has none of this.")
        before = self._earlier[0].subjects if self._earlier else {}
        return [*subject_changes(self._call.label, before, self.edition), *self._writes(), *self.removals()]

    def warn_of_bystanders(self) -> None:
        secrets = [registration.local_secret(each) for each in (self.edition, *self._earlier)]
        if secret := next(filter(None, secrets), None):
            after = secret.manifest if secret is secrets[0] else None
            registration.warn_of_bystanders(self._call, self._clusters.cluster, self.edition.target, after)

    def rehearse(self) -> None:
        """Have the API server accept every object before it stores any. That needs their namespaces."""
        places = {(each.side, each.ref.namespace) for each in self.edition.entries}
        for side, namespace in places:
            if namespace and not self._clusters.on(side).get(Ref("v1", "Namespace", None, namespace)):
                # It is in no inventory, so it is never deleted: others may put things there too.
                manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
                self._clusters.on(side).apply(manifest)
        for entry in self.edition.entries:
            self._clusters.on(entry.side).apply(objects.for_apply(entry.manifest), dry_run=True)

    def publish(self) -> None:
        for entry in self.edition.entries:
            self._write(entry)
        self._stop_old_roots()
        self._hand_over()
        self.prune("engine")
        self.prune("cluster")

    def removals(self) -> list[Change]:
        return [
            Change(module=self._call.label, address=str(entry.ref), action="delete")
            for _, entry in self._stale()
        ]

    def prune(self, side: Side) -> None:
        if side == "engine":
            self._stop_old_roots()
        for old, entry in reversed(list(self._stale())):
            if entry.side == side:
                api = self._clusters_of(old.target).on(side)
                if old.target.own(api, entry.ref):
                    api.delete(entry.ref)

    def _writes(self) -> Iterator[Change]:
        for entry in self.edition.entries:
            before = self._live(entry) if self._online else self._stored.get(self.edition.place(entry))
            if change := object_change(self._call.label, entry, before):
                shown = (each for each in change.attributes if each.path not in self._derived)
                yield change.model_copy(update={"attributes": tuple(shown) if before else ()})

    def _live(self, entry: Entry) -> Manifest | None:
        live = self._clusters.on(entry.side).get(entry.ref) if objects.is_settled(entry.ref) else None
        if live is None:
            return None
        known = self._inventory.get(self.edition.place(entry))
        if not known and not self.edition.target.owns(live):
            raise Refused(f"{entry.ref} exists and is not this cluster's. Delete it, or choose another name.")
        return objects.as_written(live, entry.manifest, *([known[1].manifest] if known else []))

    def _write(self, entry: Entry) -> None:
        api, before = self._clusters.on(entry.side), self._live(entry)
        manifest = filled(entry, self._clusters, self._deadline)
        api.apply(objects.for_apply(manifest))
        if before and (patch := objects.surplus(before, manifest)):
            api.patch(entry.ref, patch)

    def _stale(self) -> Iterator[tuple[Edition, Entry]]:
        """Deleting a Flux HelmRelease would uninstall it, which is for its `Release` to decide."""
        wanted = {self.edition.place(each) for each in self.edition.entries}
        for place, (old, entry) in self._inventory.items():
            if place not in wanted and entry.ref.kind != "HelmRelease":
                yield old, entry

    def _stop_old_roots(self) -> None:
        now = self.edition.target
        for old in self._earlier:
            same_place = (old.target.hub, old.target.namespace) == (now.hub, now.namespace)
            if old.has_root and not (self.edition.has_root and same_place):
                self._stop_root(self._clusters_of(old.target))

    def _stop_root(self, clusters: Clusters) -> None:
        self._deadline.wait(
            "the root application to stop", lambda: argocd.stop_root(clusters.engine, clusters.target)
        )

    def _hand_over(self) -> None:
        """Releases that have a new owner keep running; only the old owner's claim on them goes."""
        now = {each.name: each for each in self.edition.releases}
        for old in self._earlier:
            moved = [
                each for each in old.releases if each.name in now and self._moved(old, each, now[each.name])
            ]
            ownership.let_go(self._clusters_of(old.target), [e for e in moved if e.by_engine], self._deadline)
            for release in moved:
                if release.owner in _KEEP_HELM_RECORDS and now[release.name].owner not in _KEEP_HELM_RECORDS:
                    helm.forget(self._clusters.cluster, release)

    def _moved(self, old: Edition, before: HelmRelease, after: HelmRelease) -> bool:
        was, now = old.target, self.edition.target
        elsewhere = (was.hub, was.deployer(before)) != (now.hub, now.deployer(after))
        return before.owner != after.owner or (before.by_engine and elsewhere)

    def _clusters_of(self, old: Target) -> Clusters:
        """Where an earlier edition's objects are, by today's connections wherever they still lead there."""
        now = self.edition.target
        update = {"connection": now.connection or old.connection}
        if old.hub == now.hub:
            update["hub_connection"] = now.hub_connection
        target = old.model_copy(update=update)
        return self._clusters if target == now else replace(self._clusters, target=target)

    def _refuse_dropped_keys(self) -> None:
        published = set(self._earlier[0].keys if self._earlier else ())
        dropped = sorted(published.difference(self.edition.keys) & self.edition.readers.keys())
        if dropped and not self._call.options.drop_keys:
            listing = "".join(f"\n  - {key}, read by {self.edition.readers[key]}" for key in dropped)
            raise Refused(
                f"this would drop keys that are still read:{listing}\n"
                "Change those consumers first, or publish anyway with --drop-keys."
            )

    def _refuse_the_wrong_namespace(self) -> None:
        secret = registration.local_secret(self.edition)
        namespace = self.edition.target.namespace
        if secret is None or self.edition.engine_pending:
            return
        if other := engines.argocd_elsewhere(self._clusters.engine, namespace):
            text = f"there is no Argo CD in the namespace {namespace}. "
            text += f"For the one in {other}, set gitops.namespace."
            if not any(each.target.namespace == namespace for each in self._earlier):
                raise Refused(text)
            self._call.warn(text)

    def _refuse_unsafe_engine(self) -> None:
        if self.edition.has_root and not (self._call.preview and self.edition.engine_pending):
            argocd.require_create_update(self._clusters.engine, self.edition.target.namespace)

    def _refuse_foreign_applications(self) -> None:
        target = self.edition.target
        ours = {old.target.deployer(each) for old in self._earlier for each in old.releases if each.by_engine}
        for ref in {target.deployer(each) for each in self.edition.releases if each.by_engine} - ours:
            live = self._clusters.engine.get(ref)
            if live and not target.owns(live):
                raise Refused(f"{ref} exists and is not this cluster's. Set `app: false`, or remove it.")
