"""Remove a release from whatever deploys it: `drain` deletes its workloads, and `let_go` leaves them.

Teardown uses the first, and `publisher` uses the second when a release changes owner.
"""

from collections.abc import Sequence

from bridge.errors import Refused
from bridge.kube import argocd, durable, helm, olm
from bridge.kube.api import Manifest, Ref
from bridge.kube.target import HelmRelease, Looking, Writing
from bridge.kube.waiting import Deadline


def drain(clusters: Writing, releases: Sequence[HelmRelease], deadline: Deadline) -> None:
    """Delete the releases and their workloads, and wait until they are gone."""
    let_go(clusters, [each for each in releases if each.is_engine and each.by_engine], deadline)
    releases = [each for each in releases if not each.is_engine]
    by_engine = [each for each in releases if each.by_engine]
    deadline.wait(
        f"{', '.join(each.name for each in by_engine)} to drain",
        lambda: [blocker for each in by_engine for blocker in _drain_step(clusters, each)],
    )
    for release in releases:
        if release.owner == "terraform":
            helm.uninstall(clusters.cluster, release, deadline.remaining)


def let_go(clusters: Writing, releases: Sequence[HelmRelease], deadline: Deadline) -> None:
    """Delete the releases' Applications or HelmReleases, and leave the workloads running."""
    deadline.wait(
        f"the engine to let go of {', '.join(each.name for each in releases)}",
        lambda: [blocker for each in releases for blocker in _let_go_step(clusters, each)],
    )


def live_deployer(clusters: Looking, release: HelmRelease) -> Manifest | None:
    """The release's Application or HelmRelease, if it exists and is this cluster's."""
    return clusters.target.own(clusters.engine, clusters.target.deployer(release))


def mark_data(clusters: Writing, releases: Sequence[HelmRelease]) -> None:
    for release in releases:
        if release.owner == "argocd" and (live := live_deployer(clusters, release)):
            durable.mark(clusters.cluster, live, release)


def _drain_step(clusters: Writing, release: HelmRelease) -> list[str]:
    live = live_deployer(clusters, release)
    if live is None:
        return []
    if release.owner == "argocd":
        durable.mark(clusters.cluster, live, release)
    if release.owner == "flux":
        if live["spec"].get("suspend"):
            clusters.engine.patch(Ref.of(live), {"spec": {"suspend": None}})
        clusters.engine.delete(Ref.of(live))
    elif "deletionTimestamp" not in live["metadata"]:
        if held := argocd.held_by_root(clusters.engine, clusters.target, release.application):
            return held
        _require_registration(clusters)
        olm.tie_to_subscriptions(clusters.cluster, durable.objects_of(live))
        argocd.delete_with_workloads(clusters.engine, live)
    return [argocd.describe(live)]


def _let_go_step(clusters: Writing, release: HelmRelease) -> list[str]:
    live = live_deployer(clusters, release)
    if live is None:
        return []
    if release.owner == "flux":
        # Flux uninstalls nothing for a HelmRelease that is suspended.
        clusters.engine.patch(Ref.of(live), {"spec": {"suspend": True}})
        clusters.engine.delete(Ref.of(live))
    elif held := argocd.held_by_root(clusters.engine, clusters.target, release.application):
        return held
    else:
        argocd.delete_alone(clusters.engine, live)
    return [argocd.describe(live)]


def _require_registration(clusters: Looking) -> None:
    """Argo CD reports an app as deleted, and deletes nothing, if it no longer knows the app's cluster."""
    target = clusters.target
    if target.hub and not clusters.engine.get(Ref("v1", "Secret", target.namespace, target.registration)):
        raise Refused(
            f"the hub {target.hub} has lost the Secret {target.registration}, so it cannot delete this "
            "cluster's workloads. Restore it with `stacks up --refresh` first."
        )
