"""What GitOps will do to a cluster's objects, as a plan holds it. It has no Secret's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bridge.changes import Action, Change
from bridge.documents import Difference

if TYPE_CHECKING:
    from stacks.manifests.objects import Identity

GIT = "git"
"""The module under which a plan has the edits to an app's files."""
_RBAC = "rbac.authorization.k8s.io"


@dataclass(frozen=True)
class ObjectChange:
    app: str
    identity: "Identity"
    action: Action
    """`forget` is for an object that the app no longer has, and that is kept."""
    differences: Sequence[Difference] = ()
    manifest: Mapping[str, Any] | None = None
    """Of an object that is created."""

    @property
    def address(self) -> str:
        return f"app.{self.app}/{self.identity}"

    @property
    def is_loss(self) -> bool:
        return self.action in ("delete", "forget")

    @property
    def widens(self) -> bool:
        """Whether it binds a role, or adds to a role or a binding."""
        if self.identity.group != _RBAC:
            return False
        if self.action == "create":
            return self.identity.kind.endswith("Binding")
        return any(
            not each.path.startswith(("metadata", "apiVersion"))
            and (each.action != "delete" or each.path.endswith(".resourceNames"))
            for each in self.differences
        )

    def as_json(self) -> dict[str, Any]:
        kind, namespace, name, _ = self.identity
        return {"app": self.app, "kind": kind, "namespace": namespace, "name": name, "action": self.action}

    def in_full(self) -> dict[str, Any]:
        more = {
            "diff": [each.as_json() for each in self.differences],
            "manifest": self.manifest,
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

    def as_json(self) -> dict[str, Any]:
        return {
            "manifests": [each.as_json() for each in self.objects],
            **({"manifestDiffs": [each.in_full() for each in self.objects]} if self.objects else {}),
            "notRendered": [{"app": app, "reason": reason} for app, reason in self.not_rendered.items()],
        }
