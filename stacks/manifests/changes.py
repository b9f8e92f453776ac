"""What GitOps will do to a cluster's objects, as a plan holds it. It has no Secret's data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bridge.changes import Action, Change
from bridge.documents import Difference
from stacks.manifests.objects import Identity
from stacks.manifests.rbac import Access

GIT = "git"
"""The module under which a plan has the edits to an app's files."""


@dataclass(frozen=True)
class ObjectChange:
    app: str
    identity: Identity
    action: Action
    """`forget` is for an object that the app no longer has, and that is kept."""
    differences: Sequence[Difference] = ()
    manifest: Mapping[str, Any] | None = None
    """Of an object that is created."""
    access: Access = field(default_factory=Access)

    @property
    def address(self) -> str:
        return f"app.{self.app}/{self.identity}"

    @property
    def is_loss(self) -> bool:
        return self.action in ("delete", "forget")

    @property
    def widens(self) -> bool:
        return self.access.widens

    def as_json(self) -> dict[str, Any]:
        kind, namespace, name, _ = self.identity
        return {"app": self.app, "kind": kind, "namespace": namespace, "name": name, "action": self.action}

    def in_full(self) -> dict[str, Any]:
        more = {
            "diff": [each.as_json() for each in self.differences],
            "manifest": self.manifest,
            "granted": list(self.access.granted),
            "revoked": list(self.access.revoked),
            "widens": self.widens,
        }
        return self.as_json() | {name: value for name, value in more.items() if value}


@dataclass(frozen=True)
class ManifestChanges:
    objects: Sequence[ObjectChange] = ()
    not_rendered: Mapping[str, str] = field(default_factory=dict)
    """By app, the reason."""
    edits: Sequence[Change] = ()
    """One for each app whose files have changed since the last `up`, unless it renders as it did."""
    broken: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The apps that the engine refuses, which stay as they are, each with the paths that it reads."""
    provisional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By app, the values that are not known yet."""

    def as_json(self) -> dict[str, Any]:
        return {
            "manifests": [each.as_json() for each in self.objects],
            **({"manifestDiffs": [each.in_full() for each in self.objects]} if self.objects else {}),
            **({"provisional": self.provisional} if self.provisional else {}),
            "notRendered": [{"app": app, "reason": reason} for app, reason in self.not_rendered.items()],
        }
