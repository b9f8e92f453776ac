"""Read the sync operation of a live Argo CD Application, and start it anew where Argo CD would not.

Argo CD retries a failed sync with the revision and the values that it began with, and starts no other
meanwhile. Once the retries are spent it never tries those again. So a revert waits, and a fix outside Git
goes unnoticed.
"""

from dataclasses import dataclass
from typing import Any

from bridge.kube.api import Manifest, Ref, WritingApi

REFRESH = "argocd.argoproj.io/refresh"
"""Argo CD takes this annotation off once it has compared the app with its branch's newest commit."""


@dataclass(frozen=True)
class Sync:
    application: Manifest

    @property
    def _status(self) -> dict[str, Any]:
        return self.application.get("status") or {}

    @property
    def _state(self) -> dict[str, Any]:
        return self._status.get("operationState") or {}

    @property
    def revision(self) -> str | None:
        """The commit, or the chart's version, that the app was last compared with."""
        return (self._status.get("sync") or {}).get("revision")

    @property
    def is_compared(self) -> bool:
        """Whether its status is of the source that it has now."""
        compared = ((self._status.get("sync") or {}).get("comparedTo") or {}).get("source")
        is_asked = REFRESH in (self.application["metadata"].get("annotations") or {})
        return compared == self.application["spec"]["source"] and not is_asked

    @property
    def is_running(self) -> bool:
        return "operation" in self.application

    @property
    def is_current(self) -> bool:
        """Whether the last operation is of this revision and these values."""
        asked, result = (
            (self._state.get("operation") or {}).get("sync") or {},
            self._state.get("syncResult") or {},
        )
        source = self.application["spec"]["source"]
        revision = result.get("revision") or asked.get("revision") or self.revision
        return (asked.get("source") or result.get("source") or source, revision) == (source, self.revision)

    @property
    def failure(self) -> str | None:
        """Why the last attempt failed, whether or not Argo CD will retry it."""
        phase = self._state.get("phase")
        has_failed = phase in ("Failed", "Error") and not self.is_running
        awaits_retry = phase == "Running" and "finishedAt" in self._state
        return str(self._state.get("message") or phase) if has_failed or awaits_retry else None

    @property
    def is_in_the_way(self) -> bool:
        """Whether an operation of an earlier revision holds the next one back, with no hook of it at work."""
        results = (self._state.get("syncResult") or {}).get("resources") or ()
        is_hook_running = any(each.get("hookType") and each.get("hookPhase") == "Running" for each in results)
        is_waiting = str(self._state.get("message")).startswith("waiting for healthy state")
        is_stuck = bool(self.failure) or (is_waiting and not is_hook_running)
        return self.is_running and self._state.get("phase") == "Running" and is_stuck and not self.is_current

    def terminate(self, api: WritingApi) -> None:
        """As `argocd app terminate-op` does."""
        self._patch(api, status={"operationState": {"phase": "Terminating"}})

    def start(self, api: WritingApi) -> None:
        """As its automated sync would."""
        policy = self.application["spec"].get("syncPolicy") or {}
        prune = bool((policy.get("automated") or {}).get("prune"))
        sync = {"revision": self.revision, "prune": prune, "syncOptions": policy.get("syncOptions")}
        operation = {"initiatedBy": {"username": "stacks"}, "sync": sync, "retry": policy.get("retry")}
        self._patch(api, operation=operation, status={"operationState": None})

    def _patch(self, api: WritingApi, **changes: Any) -> None:
        """It fails with a conflict if the Application has changed since it was read."""
        metadata = {"resourceVersion": self.application["metadata"]["resourceVersion"]}
        api.patch(Ref.of(self.application), {"metadata": metadata, **changes})
