"""`pause` and `resume` for one cluster. They take no lock: a run may be stuck, and no state is written."""

from bridge.errors import BridgeError, did_you_mean
from bridge.kube import ownership, pauses
from bridge.kube.api import Manifest
from bridge.kube.target import HelmRelease
from components.catalog.selection import enabled_addons
from stacks.config import ClusterConfig
from stacks.contract.live import Published
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import apps
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session


def switch(
    session: Session, cluster: ClusterConfig, app: str, *, paused: bool, reason: str | None
) -> Outcome:
    checkpoint = Checkpoint() if session.is_gone(cluster) else session.stack(cluster).checkpoint()
    published = apps.published(session, cluster, checkpoint, may_write=True)
    release = _release(published, cluster, app)
    live = _application(published, release)
    engine, before = published.gate.enter(published.where).engine, pauses.pause_of(live)
    after = pauses.pause_of(pauses.pause(engine, live, reason) if paused else pauses.resume(engine, live))
    state = "is paused" if paused else "syncs again" if before else "was not paused"
    return Outcome("unchanged" if after == before else "changed", message=f"{app} {state}.")


def _release(published: Published, cluster: ClusterConfig, app: str) -> HelmRelease:
    """By its own name, or by its key under `apps` or `addons`."""
    own = {each.name: each for each in published.deployed}
    addons = {each.name: each.release for each in enabled_addons(cluster.addons, cluster.catalog, None)}
    names = {published.key_of(each): each for each in published.deployed}
    if release := names.get(app) or own.get(addons.get(app, app)):
        return release
    advice = did_you_mean(app, names) or f" It has {', '.join(sorted(names))}." * bool(names)
    raise BridgeError(f'GitOps deploys no app named "{app}" here.{advice}')


def _application(published: Published, release: HelmRelease) -> Manifest:
    if release.owner != "argocd":
        raise BridgeError("Flux does not undo an edit by hand, so there is no self-heal to pause.")
    for each in published.gate.handoff_objects(published.where):
        published.gate.refuse_anothers(each, unmarked_is_ours=True)
    if (live := ownership.live_deployer(published.clusters, release)) is None:
        raise BridgeError(f"the Application {release.application} does not exist.")
    return live
