"""Summarise a module's cluster and network resources, for the components that look them up in the cloud.

Such a component cannot go by the module's outputs: a cluster's name is known before the cluster exists,
and stays the same when the cluster is upgraded.
"""

from typing import Any

from bridge.changes import Record
from bridge.terraform.plan import Plan
from bridge.terraform.state import State
from bridge.values import UNKNOWN, Secret, transform

WATCHED = {
    "aws_eks_cluster": ("name", "endpoint", "version", "vpc_config", "access_config"),
    "aws_iam_openid_connect_provider": ("arn",),
    "aws_internet_gateway": (),
    "aws_security_group": ("tags",),
    "aws_subnet": ("tags",),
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
    types: tuple[str, ...] = ()
    """The watched types among the module's resources."""
    planned: dict[str, list[dict[str, Any]]] | None = None
    """Only in a preview with changes: by type, the resources after them. None is unknown or sensitive."""

    @classmethod
    def of_state(cls, state: State) -> "Outline":
        return cls(
            revision=f"{state.lineage}/{state.serial}", types=tuple(sorted(state.types & WATCHED.keys()))
        )

    @classmethod
    def of_plan(cls, plan: Plan, state: State) -> "Outline":
        if not plan.changes:
            return cls.of_state(state)
        planned: dict[str, list[dict[str, Any]]] = {}
        for kind, after in plan.resources_after(WATCHED):
            planned.setdefault(kind, []).append({name: _told(after.get(name)) for name in WATCHED[kind]})
        return cls(revision="planned", types=tuple(sorted(planned)), planned=planned)


def _told(value: Any) -> Any:
    return transform(value, lambda leaf: None if leaf is UNKNOWN or isinstance(leaf, Secret) else leaf)
