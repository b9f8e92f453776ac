"""What the controller and a Job tell each other, and where in the pod.

The order goes in as a pod annotation, and the report comes out as the container's termination message.
So a Job needs no rights in the API, and its result outlasts the controller.
"""

from dataclasses import dataclass
from pathlib import Path

from bridge.terraform.store import StateStore
from stacks.operator.resource import ChangeSummary, Part, PendingPlan, Result, Spec

CONTAINER = "stacks"
REPORT_BYTES = 3000
"""The kubelet keeps 4 KiB of a message, and less in a pod of more than three containers."""


@dataclass(frozen=True)
class PodFiles:
    root: Path = Path("/stacks")

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def given(self) -> Path:
        """order.json, credentials.json, and the API's token and ca.crt."""
        return self.root / "given"

    @property
    def report(self) -> Path:
        return self.root / "report"

    def vars_from(self, index: int) -> Path:
        return self.root / "vars" / str(index)


class Order(Part):
    """What the controller tells a Job to run."""

    namespace: str
    name: str
    uid: str
    spec: Spec
    revision: str | None = None
    state: StateStore | None = None
    """For a module."""
    toolchain: dict[str, object] = {}
    deployed_at: str | None = None
    """Where earlier runs had their state."""
    durable_mounts: list[str] = []
    grace_seconds: int
    after_failure: bool = False


class Report(Part):
    result: Result
    message: str = ""
    plan: PendingPlan | None = None
    drift: ChangeSummary | None = None
    state: str | None = None
    only_watched: bool = False
    """It looked for drift from what was applied before, and says nothing of this commit."""

    def encoded(self) -> bytes:
        """As JSON within `REPORT_BYTES`. The lists of changes are cut first, then the message's middle."""
        plan, drift = (
            each and each.model_copy(update={"changes": each.changes[:40]}) for each in self._lists
        )
        report = self.model_copy(update={"plan": plan, "drift": drift})
        while len(data := report.model_dump_json(by_alias=True, exclude_none=True).encode()) > REPORT_BYTES:
            if lists := [each.changes for each in report._lists if each and each.changes]:
                max(lists, key=len).pop()
            elif (keep := len(report.message) * 2 // 5) > 20:
                message = f"{report.message[:keep]} [...] {report.message[-keep:]}"
                report = report.model_copy(update={"message": message})
            else:
                break
        return data

    @property
    def _lists(self) -> tuple[ChangeSummary | None, ChangeSummary | None]:
        return self.plan, self.drift
