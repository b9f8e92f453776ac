"""A module's outputs, from those of the root that ran it, with every sensitive one a Secret."""

from collections.abc import Mapping
from typing import Any

from bridge.terraform.spec import Spec
from bridge.values import SHORTEST_TRACED, UNKNOWN, Secret, is_known, leaves


def module_outputs(spec: Spec, of_root: Mapping[str, Any]) -> dict[str, Any]:
    values: Any
    flags: Any
    if spec.root:
        values = {name: each["value"] for name, each in of_root.items()}
        flags = {name: each.get("sensitive", False) for name, each in of_root.items()}
    else:
        values, flags = (of_root.get(name, {}).get("value") or {} for name in ("values", "sensitive"))
    secrets = [text for text in spec.secrets if len(text) >= SHORTEST_TRACED]
    outputs: dict[str, Any] = {}
    for name, declared_sensitive in spec.interface["outputs"].items():
        # A state has no entry for a root's null output.
        value = UNKNOWN if values is UNKNOWN else values.get(name)
        flag = UNKNOWN if flags is UNKNOWN else flags.get(name, False)
        if flag is UNKNOWN or not is_known(value):
            # Whether a partly known value holds a secret is unknown too, so none of it may show.
            outputs[name] = UNKNOWN
        elif declared_sensitive or flag or name in spec.credential_outputs or _repeats(value, secrets):
            outputs[name] = Secret(value)
        else:
            outputs[name] = value
    return outputs


def _repeats(value: Any, secrets: list[str]) -> bool:
    """Terraform loses a value's mark where a provider copies it to another attribute."""
    return any(isinstance(leaf, str) and secret in leaf for _, leaf in leaves(value) for secret in secrets)
