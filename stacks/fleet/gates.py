"""The waits after a cluster's apply: for its apps to sync, and for its health checks to pass.

`up` runs them before it starts the cluster's dependants or the next wave.
"""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from bridge.changes import SENSITIVE
from bridge.errors import BridgeError
from bridge.kube.waiting import Deadline
from bridge.plugin.wire import from_plain
from bridge.values import Secret, reveal
from stacks import web
from stacks.config import ClusterConfig
from stacks.config.rollout import HealthCheck
from stacks.fleet import apps
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session

DEFAULT_TIMEOUT = 600.0
LONGEST_ATTEMPT = 10.0


@dataclass(frozen=True)
class Gates:
    wait: bool = False
    """Wait for every cluster's apps to sync, and not only where another wave follows."""
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for one cluster's apps."""
    healthy: bool = False
    """Wait for every cluster's apps to be healthy too."""

    def passed(
        self, session: Session, cluster: ClusterConfig, outcome: Outcome, *, ends_wave: bool
    ) -> Outcome:
        """An unchanged cluster must pass too, or running again would be a way around a gate."""
        gate = "apps"
        if outcome.status == "failed":
            return outcome
        try:
            if self.wait or self.healthy or ends_wave:
                self._wait_for_apps(session, cluster, healthy=self.healthy or ends_wave)
            gate = "healthChecks"
            if cluster.health_checks:
                _wait_for_health(session, cluster, outcome.outputs)
        except BridgeError as error:
            return replace(outcome, status="failed", message=str(error), outputs={}, failed_in=[gate])
        return outcome

    def _wait_for_apps(self, session: Session, cluster: ClusterConfig, *, healthy: bool) -> None:
        from stacks.contract.syncing import wait_for_apps  # Slow to import.

        wait_for_apps(
            apps.published(session, cluster, session.stack(cluster).checkpoint(), may_write=True),
            timeout=self.timeout,
            healthy=healthy,
            progress=partial(session.say, cluster.name),
            stopping=lambda: session.stopping,
            unpushed=cache(session.checkout.unpushed),
        )


def _wait_for_health(session: Session, cluster: ClusterConfig, outputs: Mapping[str, Any]) -> None:
    targets = outputs["healthChecks"]
    if not all(isinstance(targets.get(name), str) for name in cluster.health_checks):
        targets = from_plain(session.stack(cluster).checkpoint(with_secrets=True).outputs["healthChecks"])
    for name, check in cluster.health_checks.items():
        # Pulumi may have made all of them one secret.
        target = Secret(reveal(targets).get(name)) if isinstance(targets, Secret) else targets.get(name)
        deadline = Deadline(check.timeout, partial(session.say, cluster.name), lambda: session.stopping)
        deadline.wait(f"the health check {name}", partial(complaints, check, target))


def complaints(check: HealthCheck, target: object) -> list[str]:
    """Try a health check once, and list what failed. A target that is a Secret is not named."""
    shown, address = SENSITIVE if isinstance(target, Secret) else target, reveal(target)
    seconds = min(check.timeout, LONGEST_ATTEMPT)
    try:
        HealthCheck.model_validate({"tcp" if check.tcp else "http": address})
    except ValueError:
        raise BridgeError(
            f"a health check needs {'HOST:PORT' if check.tcp else 'a URL'}, and got {shown}."
        ) from None
    try:
        if check.tcp:
            _connect(str(address), seconds)
        else:
            _get(str(address), check.status, seconds)
    except BridgeError as problem:
        return [f"{shown}: {problem}"]
    return []


def _connect(address: str, seconds: float) -> None:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), seconds).close()
    except (OSError, UnicodeError) as error:
        raise web.Unanswered(error) from None


def _get(url: str, expected: int | None, seconds: float) -> None:
    with web.request("GET", url, timeout=seconds, stream=True) as reply:
        if reply.status_code not in ([expected] if expected else range(200, 400)):
            raise BridgeError(f"it answered {reply.status_code}")
