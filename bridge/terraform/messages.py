"""Read tofu's `-json` output: progress, errors, and what a killed run had begun."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bridge.terraform.configuration import PREFIX

_DOING = {"create": "creating", "update": "updating", "delete": "deleting", "replace": "replacing"}
_DONE = {"create": "created", "update": "updated", "delete": "deleted", "replace": "replaced"}
_UNMARKED_OUTPUT = "Output refers to sensitive values"


def parse(line: str) -> dict[str, Any]:
    """A wrapper script or a crash may print lines that are not JSON."""
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        return {"@message": line}


def progress(message: dict[str, Any]) -> str | None:
    hook = message.get("hook", {})
    if hook.get("action") not in _DOING:
        return None
    address = hook["resource"]["addr"].removeprefix(PREFIX)
    if message["type"] == "apply_start":
        return f"{_DOING[hook['action']]} {address}"
    if message["type"] == "apply_complete":
        return f"{_DONE[hook['action']]} {address} ({hook['elapsed_seconds']}s)"
    return None


def errors(output: str) -> list[str]:
    diagnostics = (message.get("diagnostic", {}) for message in _messages(output))
    return [_describe(each) for each in diagnostics if each.get("severity") == "error"]


def begun(output: str) -> dict[str, str | None]:
    """The addresses whose creation started, each with its id if it got as far as one."""
    return {
        message["hook"]["resource"]["addr"]: message["hook"].get("id_value")
        for message in _messages(output)
        if message.get("type") in ("apply_start", "apply_complete") and message["hook"]["action"] == "create"
    }


def made(output: str) -> dict[str, str | None]:
    """Those of `begun` that certainly exist."""
    done = ("apply_complete", "provision_start")
    reached = {each["hook"]["resource"]["addr"] for each in _messages(output) if each.get("type") in done}
    return {address: its_id for address, its_id in begun(output).items() if address in reached}


def ids_read(output: str) -> dict[str, str]:
    """By address, the id of each data source that a plan has read."""
    return {
        message["hook"]["resource"]["addr"]: message["hook"].get("id_value", "")
        for message in _messages(output)
        if message.get("type") == "apply_complete" and message["hook"]["action"] == "read"
    }


def outputs_to_mark(output: str) -> set[str]:
    """The root's outputs that tofu refused because they hold a sensitive value and do not say so."""
    diagnostics = (message.get("diagnostic", {}) for message in _messages(output))
    snippets = (each.get("snippet", {}) for each in diagnostics if each.get("summary") == _UNMARKED_OUTPUT)
    places = (f"{each.get('context') or ''}\n{each.get('code', '')}" for each in snippets)
    return {found[1] for each in places if (found := re.search(r'output[\s."]+([\w-]+)', each))}


def unsaved_state(output: str) -> str | None:
    """The state that tofu printed for want of a place to write it. Empty if it did not get that far."""
    for message in _messages(output):
        if isinstance(state := message.get("state"), dict):
            return json.dumps(state)
    return "" if any(each.startswith("Failed to save state") for each in errors(output)) else None


def plans_nothing(output: str) -> bool:
    """Whether a plan's output shows, beyond doubt, that no resource and no output would change."""
    said = list(_messages(output))
    by_type = {message.get("type"): message for message in said}
    outputs = by_type.get("outputs", {}).get("outputs", {}).values()
    # Providers often fill in an attribute. What they find gone is forgotten, which tofu calls no change.
    drift = (each["change"] for each in said if each.get("type") == "resource_drift")
    return (
        "change_summary" in by_type
        and "planned_change" not in by_type
        and all(each["action"] == "update" for each in drift)
        and all(each["action"] == "noop" for each in outputs)
    )


def ran_to_its_end(output: str) -> bool:
    return any(message.get("type") == "outputs" for message in _messages(output)) or bool(errors(output))


def _messages(output: str) -> Iterator[dict[str, Any]]:
    return map(parse, output.split("\n"))


def _describe(diagnostic: dict[str, Any]) -> str:
    place = [diagnostic.get("address", "").removeprefix(PREFIX)]
    if (span := diagnostic.get("range")) and not span["filename"].endswith(".tf.json"):
        place.append(f"{span['filename']}:{span['start']['line']}")
    where = ", ".join(filter(None, place))
    heading = f"{diagnostic['summary']} ({where})" if where else diagnostic["summary"]
    return f"{heading}\n{diagnostic['detail']}".strip()
