"""What GitOps does between our runs, which no stored state can tell: every command looks for itself."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bridge.errors import BridgeError
from stacks.config import ClusterConfig
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session


def remarks(session: Session, cluster: ClusterConfig, outputs: Mapping[str, Any]) -> list[str]:
    """`outputs` are those of the last `up`."""
    if not _has_engine(outputs) or session.options.cloud_only:
        return []
    from stacks.contract.live import Published  # Slow to import.

    try:
        return list(Published.of(outputs, session.stack(cluster).environ, session.config.dir).remarks())
    except BridgeError as error:
        return [f"could not look for Applications that the configuration no longer has: {error}"]


def looked_after(session: Session, cluster: ClusterConfig, outcome: Outcome) -> Outcome:
    """After an `up`, also one that changed nothing: the apps may have made volume claims since."""
    if not _has_engine(outcome.outputs) or session.options.cloud_only:
        return outcome
    from bridge.kube import ownership
    from bridge.kube.api import WritingApi
    from bridge.kube.target import Clusters
    from components.gitops.whereabouts import Whereabouts

    where, environ = Whereabouts.parse(outcome.outputs["gitops"]), session.stack(cluster).environ
    try:
        ownership.mark_data(Clusters.through(WritingApi, where, environ, session.config.dir), where.releases)
        found = remarks(session, cluster, outcome.outputs)
    except BridgeError as error:
        found = [f"could not look after its apps: {error}"]
    for text in found:
        session.say(cluster.name, text, "warning")
    return replace(outcome, warnings=list(dict.fromkeys([*outcome.warnings, *found])))


def _has_engine(outputs: Mapping[str, Any]) -> bool:
    where = json.loads(outputs.get("gitops") or "{}")
    return bool(where.get("connection") and where["engine"] != "none" and outputs.get("values"))
