"""Clusters that are deployed but no longer in stacks.yaml. They are reported, and go only on request."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from bridge.errors import BridgeError
from bridge.terraform.store import StateStore
from stacks.config import ClusterConfig
from stacks.config.platforms import settings_in
from stacks.fleet import history
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session


def reported(
    session: Session, result: FleetResult, among: Collection[ClusterConfig] | None = None
) -> FleetResult:
    """The result, with an entry for each removed cluster that it lacks."""
    entries = {
        each.name: Outcome("skipped", message=_why_removed(session, each), removed=True)
        for each in (find(session) if among is None else among)
        if each.name not in result.clusters
    }
    return replace(result, clusters={**result.clusters, **entries})


def _why_removed(session: Session, cluster: ClusterConfig) -> str:
    for other in session.config.clusters.values():
        if other.id == cluster.id and other.sandbox and not cluster.sandbox:
            return f"{other.name} is deployed for real, and is now marked as a sandbox. The real one stays."
    return f"it is deployed, but no longer in stacks.yaml. `stacks destroy {cluster.name}` takes it down."


def find(session: Session) -> list[ClusterConfig]:
    """Each has only its names and its store as settings: the state holds all else that a teardown needs."""
    if session.removed is None:
        session.removed = _look_for(session)
    return session.removed


def with_a_history(session: Session, cluster_id: str) -> ClusterConfig | None:
    """A cluster that stacks.yaml no longer has, deployed or destroyed, in a store that has its history."""
    if not re.fullmatch(r"[a-z0-9-]+", cluster_id):
        return None
    was = session.lock.clusters.get(cluster_id)
    candidates = (_bare(cluster_id, store) for store in ([was.state] if was else _stores(session)))
    return next((each for each in candidates if history.keys_of(session.stack(each))), None)


def _look_for(session: Session) -> list[ClusterConfig]:
    configured = session.config.clusters
    taken = {(each.id, each.sandbox) for each in configured.values()}
    found: dict[str, ClusterConfig] = {}
    for cluster in _candidates(session):
        if (cluster.id, cluster.sandbox) not in taken:
            taken.add((cluster.id, cluster.sandbox))
            if described := _described(session, cluster):
                is_free = described.name not in configured and described.name not in found
                name = described.name if is_free else f"{'sandbox' if cluster.sandbox else 'id'}:{cluster.id}"
                found[name] = described.model_copy(update={"name": name})
    names = {(each.id, each.sandbox): each.name for each in (*configured.values(), *found.values())}
    return [
        each.model_copy(
            update={
                "depends_on": [
                    names[hub, each.sandbox] for hub in each.depends_on if (hub, each.sandbox) in names
                ]
            }
        )
        for each in found.values()
    ]


def _candidates(session: Session) -> Iterator[ClusterConfig]:
    """stacks.lock also knows stores that nothing names any more; a store, what the lock never learnt."""
    config = session.config
    for cluster_id, was in session.lock.clusters.items():
        if was.project == config.project:  # Another file in this folder shares the lock.
            yield _bare(cluster_id, was.state).model_copy(update={"name": was.name})
    for store in _stores(session):
        try:
            stacks = session.stack(_bare("any", store)).deployed_stacks()
        except (BridgeError, OSError) as error:
            session.say("", f"could not look for clusters that have left stacks.yaml: {error}", "warning")
        else:
            yield from (_bare(each, store) for each in sorted(stacks))


def _stores(session: Session) -> list[StateStore | None]:
    """None is the sandbox's."""
    config = session.config
    real = [config.state_of(each) for each in config.clusters.values() if not each.sandbox]
    # A project of sandbox clusters alone must not need the real store's credentials.
    stores = {each.model_dump_json(): each for each in real or [config.state] * config.state.is_local}
    return [*stores.values(), *[None] * session.sandbox.running]


def _bare(cluster_id: str, store: StateStore | None) -> ClusterConfig:
    return ClusterConfig().model_copy(
        update={"name": cluster_id, "id": cluster_id, "state": store, "sandbox": store is None}
    )


def _described(session: Session, cluster: ClusterConfig) -> ClusterConfig | None:
    """With its last name, labels, account and hub; or None if nothing of it is left."""
    try:
        stack = session.stack(cluster)
        checkpoint = stack.checkpoint()
        if not checkpoint.resources and not stack.survey().strays(checkpoint):
            return None
    except (BridgeError, OSError):
        return cluster
    handoff, where = (json.loads(checkpoint.outputs.get(key, "{}")) for key in ("handoff", "gitops"))
    return cluster.model_copy(
        update={
            "name": handoff.get("cluster", {}).get("name", cluster.name),
            "environment": handoff.get("cluster", {}).get("environment"),
            "labels": handoff.get("cluster", {}).get("labels", {}),
            **settings_in(handoff),
            "depends_on": [where["hub"]] if where.get("hub") else [],
        }
    )
