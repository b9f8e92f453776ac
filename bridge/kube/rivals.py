"""Refuse to deploy a Helm release that another Application or HelmRelease deploys already.

`publisher` calls this as it plans. It is rule 7 of state, "everything has one owner", applied to releases.
"""

from collections.abc import Iterator, Sequence

from bridge.errors import Refused
from bridge.kube import registration
from bridge.kube.api import Manifest, Ref
from bridge.kube.revision import PublishedRevision
from bridge.kube.target import HelmRelease, Looking
from bridge.plugin.call import Call


def refuse(
    call: Call, clusters: Looking, revision: PublishedRevision, earlier: Sequence[PublishedRevision]
) -> None:
    """Check each release that Argo CD or Flux is to deploy for us, and did not in an earlier revision."""
    target = revision.target
    ours = {
        (old.target.deployer(each), each.namespace)
        for old in earlier
        for each in old.releases
        if each.by_engine
    }
    for release in revision.releases:
        ref = target.deployer(release)
        if not release.by_engine or (ref, release.namespace) in ours:
            continue
        if (live := clusters.engine.get(ref)) and not target.owns(live):
            raise Refused(f"{ref} exists and is not this cluster's. Set `app: false`, or remove it.")
        for rival in () if call.options.take_over else _deploying(clusters, revision, release):
            other = rival["metadata"]["labels"][target.label[0]]
            raise Refused(
                f"{Ref.of(rival)} deploys the release {release.name} to the namespace {release.namespace} "
                f'already, for the cluster "{other}". If this is that cluster under a new name, say '
                f"`id: {other}`. To deploy it a second time, pass --take-over."
            )


def _deploying(clusters: Looking, revision: PublishedRevision, release: HelmRelease) -> Iterator[Manifest]:
    """The Applications or HelmReleases that we made under another cluster id, for this same release."""
    target, (label, ours) = revision.target, revision.target.label
    kind = target.deployer(release)[:2]
    for live in clusters.engine.find(*kind, target.namespace, f"{label},{label}!={ours}"):
        spec, wanted = live["spec"], (release.name, release.namespace)
        if "deletionTimestamp" in live["metadata"]:
            continue
        if (spec.get("releaseName"), spec.get("targetNamespace")) == wanted:
            yield live
        destination = spec.get("destination", {})
        is_alike = (
            live["metadata"]["labels"].get("gitops-bridge/release"),
            destination.get("namespace"),
        ) == wanted
        if is_alike and any(
            each.items() <= destination.items() for each in registration.aliases(revision, clusters)
        ):
            yield live
