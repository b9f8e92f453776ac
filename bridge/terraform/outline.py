"""Summarise a module's cluster and network resources, for the components that look them up in the cloud.

Such a component cannot go by the module's outputs: a cluster's name is known before the cluster exists,
and stays the same when the cluster is upgraded.
"""

from hashlib import sha256
from typing import Any

from bridge.changes import Record
from bridge.terraform.plan import Plan
from bridge.terraform.state import State
from bridge.values import UNKNOWN, Secret, to_json, transform

WATCHED = {
    "aws_eks_cluster": ("name", "endpoint", "version", "vpc_config", "access_config"),
    "aws_iam_openid_connect_provider": ("arn",),
    "aws_internet_gateway": (),
    "aws_security_group": ("tags",),
    "aws_subnet": ("tags",),
    "azapi_update_resource": (),
    "azurerm_kubernetes_cluster": (
        "id",
        "kubernetes_version",
        "oidc_issuer_enabled",
        "oidc_issuer_url",
        "workload_identity_enabled",
    ),
}
"""By resource type, the attributes that a preview tells."""


class Outline(Record):
    revision: str = ""
    """Changes with every apply that changes the state."""
    generation: str = ""
    """Changes only when a resource comes, goes or gets a new id."""
    types: tuple[str, ...] = ()
    """The watched types among the module's resources."""
    planned: dict[str, list[dict[str, Any]]] | None = None
    """Only in a preview with changes: by type, the resources after them. None is unknown or sensitive."""

    @classmethod
    def of_state(cls, state: State) -> "Outline":
        return cls(
            generation=sha256(to_json(state.ids).encode()).hexdigest()[:16],
            revision=f"{state.lineage}/{state.serial}",
            types=tuple(sorted(state.types & WATCHED.keys())),
        )

    @classmethod
    def of_plan(cls, plan: Plan, state: State) -> "Outline":
        if not plan.changes:
            return cls.of_state(state)
        planned: dict[str, list[dict[str, Any]]] = {}
        for kind, after in plan.resources_after(WATCHED):
            planned.setdefault(kind, []).append({name: _told(after.get(name)) for name in WATCHED[kind]})
        only_updates = all(each.action == "update" for each in plan.changes)
        generation = cls.of_state(state).generation if only_updates else "planned"
        return cls(revision="planned", generation=generation, types=tuple(sorted(planned)), planned=planned)


def _told(value: Any) -> Any:
    return transform(value, lambda leaf: None if leaf is UNKNOWN or isinstance(leaf, Secret) else leaf)
