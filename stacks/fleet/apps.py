"""Look at a cluster's live Applications, which change between our runs, and keep their volume claims safe."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.errors import BridgeError
from components.platform import ServiceAccount, Trust
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import outdated_charts
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session, environ_for
from stacks.sandbox import Sandbox

if TYPE_CHECKING:
    from stacks.contract.live import Published


def published(
    session: Session, cluster: ClusterConfig, checkpoint: Checkpoint, *, may_write: bool = False
) -> "Published":
    from stacks.contract.live import Published  # Slow to import.

    if (publication := checkpoint.publication) is None or "handoff" not in checkpoint.outputs:
        raise BridgeError(f"{cluster.name} has no handoff yet. Run `stacks up {cluster.name}` first.")
    listen = partial(session.reporter.event, cluster.name)
    call = session.stack(cluster).call(checkpoint, publication.urn, listen, may_write=may_write)
    call.options = session.options
    return Published.of(checkpoint.outputs, call, publication.plain_outputs)


def trust_of(
    sandbox: Sandbox, cluster: ClusterConfig, handoff: Mapping[str, Any], accounts: Sequence[ServiceAccount]
) -> list[Trust]:
    """What the cluster's cloud says of the roles that these accounts carry."""
    if cluster.sandbox and not sandbox.running:
        return []
    try:
        return list(cluster.platform.trust(handoff, accounts, environ_for(cluster, sandbox)))
    except BridgeError as error:
        return [Trust("", ServiceAccount(None, None, {}), f"no role's trust was compared: {error}", False)]


def remarks(session: Session, cluster: ClusterConfig, checkpoint: Checkpoint) -> list[str]:
    if not _has_engine(session, checkpoint.outputs):
        return []
    try:
        return _remarks(session, cluster, published(session, cluster, checkpoint))
    except BridgeError as error:
        return [f"could not look for Applications that the configuration no longer has: {error}"]


def looked_after(session: Session, cluster: ClusterConfig, outcome: Outcome) -> Outcome:
    """After an `up`, also one that changed nothing."""
    if not _has_engine(session, outcome.outputs):
        return outcome
    from stacks.contract.syncing import restart_failed_syncs  # Slow to import.

    try:
        handoff = published(session, cluster, session.stack(cluster).checkpoint(), may_write=True)
        handoff.keep_data()
        restart_failed_syncs(handoff, partial(session.say, cluster.name))
        found = _remarks(session, cluster, handoff)
    except BridgeError as error:
        found = [f"could not look after its apps: {error}"]
    for text in found:
        session.say(cluster.name, text, "warning")
    return replace(outcome, warnings=list(dict.fromkeys([*outcome.warnings, *found])))


def _remarks(session: Session, cluster: ClusterConfig, handoff: "Published") -> list[str]:
    return [*handoff.remarks(), *outdated_charts.remarks(session.checkout, cluster, handoff)]


def _has_engine(session: Session, outputs: Mapping[str, Any]) -> bool:
    where = json.loads(outputs.get("gitops") or "{}")
    can_look = where.get("connection") and not session.options.cloud_only
    return bool(can_look and where["engine"] != "none" and outputs.get("values"))
