"""Plan and write a handoff's Kubernetes objects, and prune those that earlier revisions left.

`publication` calls `plan`, then `rehearse` for a server-side dry run, then `publish`.
"""

from collections.abc import Iterator, Sequence

from bridge import drift
from bridge.changes import Change
from bridge.errors import Refused
from bridge.kube import argocd, durable, engines, helm, objects, ownership, registration, rivals
from bridge.kube.api import Manifest, Ref
from bridge.kube.fills import filled
from bridge.kube.gate import PROJECT, Gate, stamped
from bridge.kube.revision import Entry, PublishedRevision, object_change, subject_changes
from bridge.kube.target import HelmRelease, Side, Target, Writing
from bridge.kube.waiting import Deadline

_KEEP_HELM_RECORDS = ("terraform", "flux")
"""Owners that carry on from Helm's record of a release. For any other it would be stale."""


class Publisher:
    def __init__(
        self,
        gate: Gate,
        revision: PublishedRevision,
        earlier: Sequence[PublishedRevision],
        stored: PublishedRevision | None,
    ) -> None:
        """`revision` is what should be in the cluster, and `earlier` are the revisions that may be there.

        `stored` is the last inputs, with their secrets. A plan compares with those if it cannot ask the
        cluster.
        """
        self._gate = gate
        self._call = call = gate.call
        self._is_first = stored is None
        self._earlier = earlier
        self._clusters = gate.look(revision.target)
        self._online = gate.can_look(revision.target)
        self.revision = registration.fitted(call, revision, earlier, self._clusters if self._online else None)
        self._entries = self.revision.entries
        stored = stored and registration.fitted(call, stored, earlier, None)
        self._stored = {stored.place(each): each.manifest for each in stored.entries} if stored else {}
        self._derived = {*self.revision.derived, *(stored.derived if stored else ())}
        self._inventory = {old.place(each): (old, each) for old in earlier for each in old.entries}
        self._deadline = Deadline(call.options.drain_timeout, call.progress, lambda: call.stopping)

    def spare_ignored_drift(self) -> None:
        """For a repair: from here on, the live value is the wanted one wherever drift is ignored."""
        if not (self._online and self._call.options.ignore_drift):
            return
        is_ignored, entries = drift.ignoring(self._call.options.ignore_drift), []
        for entry in self.revision.entries:
            path = f"{self._call.label}.{entry.ref}"
            if live := self._live(entry):
                manifest = drift.sparing(live, entry.manifest, path, is_ignored)
                entries.append(entry.model_copy(update={"manifest": manifest}))
            elif not is_ignored(path):
                entries.append(entry)
        self._entries = tuple(entries)

    def plan(self) -> list[Change]:
        """Raises Refused if a guard objects. It writes nothing."""
        self._refuse_dropped_keys()
        if self._online:
            for live in self._gate.handoff_objects(self.revision.target) if self._entries else ():
                self._gate.refuse_anothers(live, unmarked_is_ours=not self._is_first)
            self._refuse_the_wrong_namespace()
            self._refuse_unsafe_engine()
            rivals.refuse(self._call, self._clusters, self.revision, self._earlier)
            self.warn_of_bystanders()
        elif self._earlier and self.revision.entries and not self.revision.target.known:
            self._call.defer("its cluster is known after apply, and may be a new one that has none of this.")
        before = self._earlier[0].subjects if self._earlier else {}
        subjects = subject_changes(self._call.label, before, self.revision)
        return [*subjects, *self._left_by_apps(), *self._writes(), *self.removals()]

    def warn_of_bystanders(self) -> None:
        """Warn of the team's ApplicationSets that a change to our cluster Secret would affect."""
        secrets = [registration.local_secret(each) for each in (self.revision, *self._earlier)]
        if secret := next(filter(None, secrets), None):
            after = secret.manifest if secret is secrets[0] else None
            registration.warn_of_bystanders(self._call, self._clusters.cluster, self.revision.target, after)

    def rehearse(self) -> None:
        """Dry-run every object on the API server before any is written. Missing namespaces are made first."""
        clusters = self._gate.enter(self.revision.target)
        places = {(each.side, each.ref.namespace) for each in self._entries}
        for side, namespace in places:
            if namespace and not clusters.on(side).get(Ref("v1", "Namespace", None, namespace)):
                # It is in no inventory, so it is never deleted: others may put things there too.
                manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
                clusters.on(side).apply(manifest)
        for entry in self._entries:
            clusters.on(entry.side).apply(objects.for_apply(entry.manifest), dry_run=True)

    def publish(self) -> None:
        self._keep_data()
        for entry in self._entries:
            self._write(entry)
        self._stop_old_roots()
        self._hand_over()
        self.prune("engine")
        self.prune("cluster")

    def removals(self) -> list[Change]:
        return [
            Change(
                module=self._call.label, address=str(entry.ref), action="forget" if entry.shared else "delete"
            )
            for _, entry in self._stale()
        ]

    def prune(self, side: Side) -> None:
        if side == "engine":
            self._stop_old_roots()
        for old, entry in reversed(list(self._stale())):
            if entry.side == side:
                api = self._clusters_of(old.target).on(side)
                if (live := old.target.own(api, entry.ref)) is None:
                    continue
                if owner := self._gate.other_owner(live, unmarked_is_ours=True):
                    self._call.warn(f"{entry.ref} now belongs to {owner}, and is left alone.")
                elif entry.shared and entry is registration.local_secret(old):
                    # The team's ApplicationSets go on reading it, so only our claim is taken off.
                    claim = {"labels": {old.target.label[0]: None}, "annotations": {PROJECT: None}}
                    api.patch(entry.ref, {"metadata": claim})
                elif entry.shared:
                    api.apply(objects.withdrawn(entry.manifest))
                else:
                    api.delete(entry.ref)
        if side == "cluster" and not self.revision.has_root:
            for clusters in (self._clusters_of(each.target) for each in self._earlier if each.has_root):
                if not self._gate.is_anothers(clusters.target, unmarked_is_ours=True):
                    durable.unguard(clusters.cluster, clusters.target)

    def _keep_data(self) -> None:
        """Protect volume claims, namespaces and CRDs from pruning, before Argo CD sees anything new."""
        if not self.revision.has_root:
            return
        clusters, releases = self._gate.enter(self.revision.target), self.revision.releases
        earlier = [each for old in self._earlier for each in old.releases]
        if obstacle := durable.guard(clusters, releases, earlier):
            self._call.warn(
                f"{obstacle}, so a volume claim is safe from pruning only once an `up` has seen it."
            )
        ownership.mark_data(clusters, releases)

    def _left_by_apps(self) -> Iterator[Change]:
        now = {each.name: each for each in self.revision.releases if each.owner == "argocd"}
        for before in self._earlier[0].releases if self._online and self._earlier else ():
            after = now.get(before.name, before)
            is_same = (before.namespace, before.keep_data) == (after.namespace, after.keep_data)
            if not is_same and (live := ownership.live_deployer(self._clusters, after)):
                yield from durable.losses(self._call.label, self._clusters.cluster, live, before, after)

    def _writes(self) -> Iterator[Change]:
        for entry in self._entries:
            before = self._live(entry) if self._online else self._stored.get(self.revision.place(entry))
            if change := object_change(self._call.label, entry, before):
                shown = (each for each in change.attributes if each.path not in self._derived)
                yield change.model_copy(update={"attributes": tuple(shown) if before else ()})

    def _live(self, entry: Entry) -> Manifest | None:
        live = self._clusters.on(entry.side).get(entry.ref) if objects.has_no_unknowns(entry.ref) else None
        if live is None:
            return None
        known = self._inventory.get(self.revision.place(entry))
        if not (known or entry.shared or self.revision.target.owns(live)):
            raise Refused(f"{entry.ref} exists and is not this cluster's. Delete it, or choose another name.")
        self._gate.refuse_anothers(live, unmarked_is_ours=entry.shared or not self._is_first)
        return objects.as_written(live, entry.manifest, *([known[1].manifest] if known else []))

    def _write(self, entry: Entry) -> None:
        api, before = self._gate.enter(self.revision.target).on(entry.side), self._live(entry)
        manifest = filled(entry, self._clusters, self._deadline)
        api.apply(objects.for_apply(stamped(manifest, self._call.project)))
        if before and (patch := objects.surplus(before, manifest)):
            api.patch(entry.ref, patch)

    def _stale(self) -> Iterator[tuple[PublishedRevision, Entry]]:
        """The objects to prune. Not HelmReleases: deleting one uninstalls it, which its `Release` decides."""
        wanted = {self.revision.place(each) for each in self.revision.entries}
        for place, (old, entry) in self._inventory.items():
            if place not in wanted and entry.ref.kind != "HelmRelease":
                yield old, entry

    def _stop_old_roots(self) -> None:
        now = self.revision.target
        for old in self._earlier:
            same_place = (old.target.hub, old.target.namespace) == (now.hub, now.namespace)
            if old.has_root and not (self.revision.has_root and same_place):
                self._stop_root(self._clusters_of(old.target))

    def _stop_root(self, clusters: Writing) -> None:
        if self._gate.is_anothers(clusters.target, unmarked_is_ours=True):
            return
        self._deadline.wait(
            "the root application to stop", lambda: argocd.stop_root(clusters.engine, clusters.target)
        )

    def _hand_over(self) -> None:
        """Releases that have a new owner keep running; only the old owner's claim on them goes."""
        now = {each.name: each for each in self.revision.releases}
        for old in self._earlier:
            moved = [
                each for each in old.releases if each.name in now and self._moved(old, each, now[each.name])
            ]
            ownership.let_go(self._clusters_of(old.target), [e for e in moved if e.by_engine], self._deadline)
            for release in moved:
                if release.owner in _KEEP_HELM_RECORDS and now[release.name].owner not in _KEEP_HELM_RECORDS:
                    helm.forget(self._gate.enter(self.revision.target).cluster, release)

    def _moved(self, old: PublishedRevision, before: HelmRelease, after: HelmRelease) -> bool:
        was, now = old.target, self.revision.target
        elsewhere = (was.hub, was.deployer(before)) != (now.hub, now.deployer(after))
        return before.owner != after.owner or (before.by_engine and elsewhere)

    def _clusters_of(self, old: Target) -> Writing:
        """Where an earlier revision's objects are, by today's connections wherever they still lead there."""
        now = self.revision.target
        update = {"connection": now.connection or old.connection}
        if old.hub == now.hub:
            update["hub_connection"] = now.hub_connection
        return self._gate.enter(old.model_copy(update=update))

    def _refuse_dropped_keys(self) -> None:
        published = set(self._earlier[0].keys if self._earlier else ())
        dropped = sorted(published.difference(self.revision.keys) & self.revision.readers.keys())
        if dropped and not self._call.options.drop_keys:
            listing = "".join(f"\n  - {key}, read by {self.revision.readers[key]}" for key in dropped)
            raise Refused(
                f"this would drop keys that are still read:{listing}\n"
                "Change those consumers first, or publish anyway with --drop-keys."
            )

    def _refuse_the_wrong_namespace(self) -> None:
        secret = registration.local_secret(self.revision)
        namespace = self.revision.target.namespace
        if secret is None or self.revision.engine_pending:
            return
        if other := engines.argocd_elsewhere(self._clusters.engine, namespace):
            text = f"there is no Argo CD in the namespace {namespace}. "
            text += f"For the one in {other}, set gitops.namespace."
            if not any(each.target.namespace == namespace for each in self._earlier):
                raise Refused(text)
            self._call.warn(text)

    def _refuse_unsafe_engine(self) -> None:
        if self.revision.has_root and not (self._call.preview and self.revision.engine_pending):
            argocd.require_create_update(self._clusters.engine, self.revision.target.namespace)
