"""Tell a webhook or Slack what became of a cluster.

A post names resources and modules. It holds no value and no error's text, either of which could be a secret.
"""

import html
import os
from collections.abc import Iterator
from typing import Any

from bridge.changes import Change
from bridge.errors import BridgeError
from stacks import web
from stacks.config import ClusterConfig
from stacks.config.references import Reference, Template
from stacks.config.rollout import Notification, Occasion
from stacks.fleet.results import Outcome, counted
from stacks.fleet.session import Session

TIMEOUT = 10
LISTED_IN_SLACK = 15


def notify(session: Session, cluster: ClusterConfig, outcome: Outcome) -> None:
    for name, target in cluster.notifications.items():
        for occasion in (each for each in occasions(outcome) if each in target.events):
            message = payload(session.config.project, cluster, outcome, occasion)
            body = for_slack(message, _changes(outcome, occasion)) if target.slack else message
            try:
                _post(_url(target), body)
            except BridgeError as error:
                session.say(cluster.name, f"could not notify {name}: {error}.", "warning")


def occasions(outcome: Outcome) -> Iterator[Occasion]:
    if outcome.drift:
        yield "drifted"
    if outcome.applied:
        yield "applied"
    if outcome.status == "pending" or outcome.status == "failed":
        yield outcome.status


def payload(project: str, cluster: ClusterConfig, outcome: Outcome, occasion: Occasion) -> dict[str, Any]:
    changes = _changes(outcome, occasion)
    summary = {
        "pending": f"{outcome.plan_id} is waiting for approval: {counted(changes) or 'a deferred plan'}",
        "applied": f"applied: {counted(changes, done=True)}",
        "drifted": f"drift in {len(changes)} resource{'s' * (len(changes) != 1)}",
        "failed": f"failed in {', '.join(outcome.failed_in)}" if outcome.failed_in else "failed",
    }
    return {
        "event": occasion,
        "project": project,
        "cluster": cluster.name,
        "environment": cluster.environment,
        "planId": outcome.plan_id,
        "text": f"{project}/{cluster.name}: {summary[occasion]}",
        "changes": [each.model_dump(include={"module", "address", "action"}) for each in changes],
    }


def for_slack(message: dict[str, Any], changes: list[Change]) -> dict[str, Any]:
    ordered = sorted(changes, key=lambda each: not each.is_loss)
    lines = [
        message["text"],
        *(f"{each.action} {each.module}.{each.address}" for each in ordered[:LISTED_IN_SLACK]),
    ]
    if len(changes) > LISTED_IN_SLACK:
        lines.append(f"and {len(changes) - LISTED_IN_SLACK} more")
    # Slack's control characters are &, < and >: escaped, a resource's key cannot mention a channel.
    return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False}


def _changes(outcome: Outcome, occasion: Occasion) -> list[Change]:
    return list(outcome.drift) if occasion == "drifted" else [] if occasion == "failed" else outcome.changes


def _url(target: Notification) -> str:
    url: object = target.webhook or target.slack
    parts = url.parts if isinstance(url, Template) else (str(url),)
    try:
        return "".join(
            os.environ[str(each.keys[1])] if isinstance(each, Reference) else each for each in parts
        )
    except KeyError as unset:
        raise BridgeError(f"the environment variable {unset.args[0]} is not set") from None


def _post(url: str, body: dict[str, Any]) -> None:
    reply = web.request("POST", url, timeout=TIMEOUT, json=body)
    if reply.status_code >= 300:
        raise BridgeError(f"it answered {reply.status_code}")
