"""The addon module's variables for what `adopted` describes. They take the place of the catalog's needs."""

import json
from typing import Any

from pydantic import BaseModel

from components.catalog.adopted import Adopted

_DOCUMENTS = ("trust_policy", "policy", "pattern", "document")


def role_variables(adopted: Adopted) -> dict[str, Any]:
    inline = {name: json.dumps(each) for name, each in adopted.role.inline_policies.items()}
    return {"adopted_role": _plain(adopted.role) | {"inline_policies": inline}}


def node_role_variables(adopted: Adopted) -> dict[str, Any]:
    return {"adopted_node_role": _plain(adopted.node_role)}


def queue_variables(adopted: Adopted, name: str) -> dict[str, Any]:
    if adopted.queue is None:
        return {}
    described = _plain(adopted.queue)
    queue = {"name": name, "retention_seconds": described.pop("retention_seconds"), "rules": {}}
    return {"queue": queue, "adopted_queue": described}


def log_group_variables(adopted: Adopted) -> dict[str, Any]:
    return {"log_group": _plain(adopted.log_group)} if adopted.log_group else {}


def _plain(part: Any) -> Any:
    """Unlike `model_dump`, it leaves the Outputs in tags alone."""
    if isinstance(part, BaseModel):
        return {key: json.dumps(each) if key in _DOCUMENTS and each else _plain(each) for key, each in part}
    return {key: _plain(each) for key, each in part.items()} if isinstance(part, dict) else part
