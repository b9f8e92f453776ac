"""The fleet commands, for Python. Nothing here prints or prompts."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bridge.changes import Attribute, Change
from bridge.errors import BridgeError
from bridge.run import Event, RunOptions
from stacks.config import ClusterConfig, load
from stacks.fleet import changed, destroy, drift, preview, removed, up
from stacks.fleet.approval import Consent
from stacks.fleet.gates import DEFAULT_TIMEOUT, Gates
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import DEFAULT_PARALLEL, Session
from stacks.report import markdown

__all__ = ["Attribute", "BridgeError", "Change", "Fleet", "FleetResult", "Outcome"]

_LEVELS = {"log": logging.DEBUG, "warning": logging.WARNING, "failed": logging.ERROR}


class _ToLogging:
    def event(self, cluster: str, event: Event) -> None:
        if event.text and event.kind != "finished":
            who = "/".join(filter(None, (cluster, event.module))) or "fleet"
            logging.getLogger("stacks").log(_LEVELS.get(event.kind, logging.INFO), "%s: %s", who, event.text)


class Fleet:
    """The clusters of a stacks.yaml: all, or those with these names and labels, or changed since a commit.

    The file is read once, here. A mistake in it or in the selection raises `BridgeError`, while a cluster's
    failure is that cluster's outcome. Progress goes to the `stacks` logger.
    """

    def __init__(
        self,
        file: str | PathLike[str] | None = None,
        *,
        clusters: Sequence[str] = (),
        labels: Mapping[str, str] | None = None,
        changed_since: str | None = None,
        parallel: int = DEFAULT_PARALLEL,
    ) -> None:
        self._config = load(None if file is None else Path(file))
        self._names = _several(clusters)
        self._labels = tuple(f"{key}={value}" for key, value in (labels or {}).items())
        self._changed = None if changed_since is None else changed.changed_since(self._config, changed_since)
        self._parallel = parallel

    def preview(self, *, refresh: bool = False, targets: Sequence[str] = ()) -> FleetResult:
        """Each cluster's plan and its id. Changes nothing."""
        return self._run(
            lambda session, chosen: preview.preview(
                session, chosen, refresh=refresh, targets=_several(targets)
            )
        )

    def up(
        self,
        *,
        approve: Collection[str] = (),
        yes: bool = False,
        refresh: bool = False,
        targets: Sequence[str] = (),
        wait: bool = False,
        wait_healthy: bool = False,
        wait_timeout: float = DEFAULT_TIMEOUT,
    ) -> FleetResult:
        """Apply what `approvePlan`, the ids in `approve`, or `yes` allow. Any other plan is `pending`."""
        consent, gates = Consent(yes, _several(approve)), Gates(wait, wait_timeout, wait_healthy)
        return self._run(
            lambda session, chosen: up.up(
                session, chosen, consent, gates, refresh=refresh, targets=_several(targets)
            )
        )

    def drift(self, *, cloud_only: bool = False) -> FleetResult:
        """What differs from what was applied. Changes nothing."""
        return self._run(
            lambda session, chosen: drift.drift(session, chosen, self._names), cloud_only=cloud_only
        )

    def reconcile(self, *, approve: Collection[str] = ()) -> FleetResult:
        """One unattended pass, which follows `approvePlan`, `disableDriftDetection` and `suspend`."""
        consent = Consent(plan_ids=_several(approve))
        return self._run(lambda session, chosen: up.reconcile(session, chosen, consent))

    def destroy(self, *, approve: Collection[str] = (), yes: bool = False) -> FleetResult:
        """With neither argument, each teardown is only planned, and is `pending`."""
        if self._changed is not None:
            raise BridgeError("destroy takes names or labels, not changed_since.")
        with Session(self._config, _ToLogging(), parallel=self._parallel) as session:
            return destroy.destroy(session, self._names, self._labels, Consent(yes, _several(approve)))

    def markdown(self, result: FleetResult) -> str:
        """A preview, as the comment that `stacks comment` posts."""
        return markdown.comment(self._config.project, result, (*self._names, *self._labels))

    def _run(
        self, command: Callable[[Session, list[ClusterConfig]], FleetResult], **options: Any
    ) -> FleetResult:
        chosen = self._config.select(self._names, self._labels)
        chosen = [each for each in chosen if self._changed is None or each.name in self._changed]
        with Session(self._config, _ToLogging(), RunOptions(**options), self._parallel) as session:
            result = command(session, chosen)
            return result if self._names or self._labels else removed.reported(session, result)


def _several(texts: Collection[str]) -> tuple[str, ...]:
    """A lone text is a collection too, of its letters."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
