"""Evaluate Kubernetes label selectors locally, for objects that do not exist yet.

`registration` uses it to tell which ApplicationSets would select a cluster Secret.
"""

from collections.abc import Mapping
from typing import Any

Requirement = Mapping[str, Any]
"""An entry of `matchExpressions`."""


def requirements(selector: Mapping[str, Any]) -> list[Requirement]:
    labels = selector.get("matchLabels") or {}
    return [
        *({"key": key, "operator": "In", "values": [value]} for key, value in labels.items()),
        *(selector.get("matchExpressions") or ()),
    ]


def holds(requirement: Requirement, value: str | None) -> bool:
    """`value` is that of the requirement's label, or None if there is no such label."""
    listed = value in (requirement.get("values") or ())
    answers = {"In": listed, "NotIn": not listed, "Exists": value is not None, "DoesNotExist": value is None}
    return answers.get(str(requirement.get("operator")), False)
