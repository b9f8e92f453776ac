"""What became of each cluster in a run."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from bridge.changes import Action, Approval, Attribute, Change
from bridge.documents import inside
from bridge.gate import sealing
from bridge.iam.access import is_widening, statement_changes, widens
from bridge.run import Event
from bridge.values import to_json
from stacks.manifests.changes import ManifestChanges

Status = Literal["unchanged", "changed", "pending", "drifted", "failed", "skipped"]

HANDOFF = "handoff"
"""The module that publishes, and the address under which it reports the handoff's keys."""
POLICIES = "policies"
_ORDER: tuple[Action, ...] = ("create", "update", "replace", "delete", "import", "move", "forget")


@dataclass
class ClusterPlan:
    """The changes to a cluster's modules, as the plugin reported them. `Approval` derives from it."""

    cluster_id: str
    sandbox_address: str = ""
    """Of the sandbox's repositories. It differs on every machine, so it is no part of the id."""
    spent: Collection[str] = ()
    """The ids that have been applied. The same changes get another id the next time."""
    deferred: dict[str, Event] = field(default_factory=dict)
    """By module, why it could not be planned."""
    _sealed: dict[tuple[str, str, str], Change] = field(default_factory=dict, repr=False)

    def __bool__(self) -> bool:
        return bool(self._sealed or self.deferred)

    def add(self, event: Event) -> None:
        self.include(event.changes)
        if event.text:
            self.deferred[event.module] = event

    def include(self, changes: Iterable[Change]) -> None:
        self._sealed |= {(each.module, each.address, each.action): each for each in changes}

    @property
    def changes(self) -> list[Change]:
        return [each.unsealed() for each in self.approval().changes]

    @property
    def plan_id(self) -> str | None:
        """A digest of the changes alone, so that it is the same on every machine and at every commit."""
        changes = self.approval().changes
        deferred = {module: event.digest for module, event in self.deferred.items()}
        dumped = [each.model_dump(mode="json", exclude_defaults=True, exclude={"cause"}) for each in changes]
        text = to_json([self.cluster_id, dumped, deferred])
        digest = sha256(text.replace(self.sandbox_address, "").encode()).digest()
        if any(attribute.seal for each in changes for attribute in each.attributes):
            digest = sealing.slow_to_guess(digest, "plan")
        while (plan_id := f"plan-{digest.hex()[:12]}") in self.spent:
            digest = sha256(digest).digest()
        return plan_id if self else None

    def approval(self) -> Approval:
        changes = tuple(change for _, change in sorted(self._sealed.items()))
        return Approval(changes=changes, deferred=frozenset(self.deferred))


@dataclass(frozen=True)
class Outcome:
    """One cluster's part of a result. It holds no sensitive value."""

    status: Status
    plan: ClusterPlan | None = None
    message: str = ""
    """Why it failed, waits or was skipped."""
    outputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The stack's outputs; in a preview, the planned ones."""
    drift: Sequence[Change] = ()
    """What differed from what was applied. `before` is the live value."""
    warnings: Sequence[str] = ()
    """From its plan and its policies."""
    failed_in: Sequence[str] = ()
    """The modules, or the gate, that failed."""
    applied: bool = False
    """Whether all of `changes` were made, as they were when only a later gate failed."""
    removed: bool = False
    """Whether it is deployed, but no longer in stacks.yaml."""
    manifests: ManifestChanges | None = None
    """What GitOps will do to its objects, if that was worked out."""

    @property
    def changes(self) -> list[Change]:
        if self.status == "drifted":
            return list(self.drift)
        return self.plan.changes if self.plan else []

    @property
    def losses(self) -> list[Change]:
        """What it replaces, deletes or forgets, and the safeguards that it weakens."""
        return [each for each in self.changes if each.is_loss]

    @property
    def widenings(self) -> int:
        """How many changes, in the cloud and in the apps, may let anyone do more than before."""
        objects = self.manifests.objects if self.manifests else ()
        return sum(map(is_widening, self.changes)) + sum(each.widens for each in objects)

    @property
    def deferred(self) -> dict[str, str]:
        """By module, why it could not be planned."""
        return {name: each.text for name, each in sorted(self.plan.deferred.items())} if self.plan else {}

    @property
    def plan_id(self) -> str | None:
        return self.plan.plan_id if self.plan else None

    @property
    def denied(self) -> bool:
        """Whether a policy denied its plan."""
        return list(self.failed_in) == [POLICIES]

    @property
    def handoff(self) -> dict[str, Any] | None:
        """The handoff document. In a preview, what is unknown reads "(known after apply)"."""
        return json.loads(self.outputs["handoff"]) if self.outputs.get("handoff") else None

    def as_json(self) -> dict[str, Any]:
        optional = {
            "diffs": [change_as_json(each) for each in self.plan.changes] if self.plan else None,
            "drift": [change_as_json(each) for each in self.drift],
            "deferred": self.deferred,
            "warnings": list(self.warnings),
            "error" if self.status == "failed" else "reason": self.message,
            "removed": self.removed,
        }
        return {
            "status": self.status,
            "planId": self.plan_id,
            "changes": [each.model_dump(include={"module", "address", "action"}) for each in self.changes],
            **{key: value for key, value in optional.items() if value},
            **(self.manifests.as_json() if self.manifests else {}),
        }


def counted(changes: Iterable[Change], *, done: bool = False) -> str:
    """`3 to create, 1 to delete`, or `3 created, 1 deleted`."""
    return in_words(Counter(each.action for each in changes), done=done)


def in_words(counts: Mapping[Action, int], *, done: bool) -> str:
    return ", ".join(
        f"{counts[each]} {_past(each) if done else f'to {each}'}" for each in _ORDER if each in counts
    )


def _past(action: Action) -> str:
    return "forgotten" if action == "forget" else f"{action.removesuffix('e')}ed"


def change_as_json(change: Change) -> dict[str, Any]:
    optional = {
        "neverConverges": change.never_converges,
        "forcedBy": change.cause,
        "widens": is_widening(change),
    }
    return {
        **change.model_dump(include={"module", "address", "action"}),
        "attributes": [_attribute_as_json(change, each) for each in change.attributes],
        **{name: value for name, value in optional.items() if value},
    }


def _attribute_as_json(change: Change, each: Attribute) -> dict[str, Any]:
    """A side that cannot be shown is left out, since null is a value."""
    optional = {
        "unknown": each.unknown,
        "sensitive": each.sensitive,
        "forcesReplacement": each.forces_replacement,
        "widens": widens(change, each),
        "diff": [one.as_json() for one in inside(each.before, each.after)],
        "statements": [one.as_json() for one in statement_changes(each)],
    }
    return {
        "path": each.path,
        **({} if each.sensitive else {"before": each.before}),
        **({} if each.sensitive or each.unknown else {"after": each.after}),
        **{name: value for name, value in optional.items() if value},
    }


@dataclass(frozen=True)
class FleetResult:
    clusters: Mapping[str, Outcome]
    stopped: bool = False

    def having(self, *statuses: Status) -> dict[str, Outcome]:
        return {name: outcome for name, outcome in self.clusters.items() if outcome.status in statuses}

    @property
    def with_plans(self) -> dict[str, Outcome]:
        """Without the clusters whose plan is only a part, because they failed on the way."""
        return {name: each for name, each in self.clusters.items() if each.status != "failed" or each.denied}

    @property
    def exit_status(self) -> int:
        return 1 if self.stopped or self.having("failed") else 2 if self.having("pending", "drifted") else 0

    def as_json(self) -> dict[str, Any]:
        return {"clusters": {name: outcome.as_json() for name, outcome in self.clusters.items()}}
