"""Read a saved plan, as `tofu show -json` prints it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.changes import Action, Attribute, Change, compare
from bridge.terraform.configuration import PREFIX
from bridge.values import (
    SHORTEST_HIDDEN,
    SHORTEST_TRACED,
    UNKNOWN,
    Keys,
    Secret,
    dotted,
    is_known,
    leaves,
    secret_texts,
    transform,
)

_ACTIONS: dict[tuple[str, ...], Action] = {
    ("create",): "create",
    ("update",): "update",
    ("delete",): "delete",
    ("forget",): "forget",
    ("delete", "create"): "replace",
    ("create", "delete"): "replace",
    ("create", "forget"): "replace",
    ("forget", "create"): "replace",
}
_CAUSES = {
    "replace_because_tainted": "an earlier failure, which tainted it",
    "replace_by_triggers": "replace_triggered_by",
    "replace_by_request": "a request",
}


@dataclass(frozen=True)
class Plan:
    document: dict[str, Any]
    module: str
    root: bool
    output: str = ""
    """What `plan -json` printed."""

    @cached_property
    def changes(self) -> list[Change]:
        resources = list(self._resources("resource_changes"))
        # Tofu drops what it finds gone and has no reason to make again, and calls that no change.
        acted_on = {
            address
            for each in resources
            if each["change"]["actions"] != ["no-op"]
            for address in (each["address"], each.get("previous_address"))
        }
        return [
            *(change for each in resources if (change := self._change(each))),
            *(
                Change(module=self.module, address=self.relative(each), action="forget")
                for each in sorted(self._gone - acted_on)
            ),
        ]

    @property
    def secrets(self) -> set[str]:
        """The sensitive values of what changes, old and new, that are long enough to look for elsewhere."""
        changes = [each["change"] for each in self._resources("resource_changes")]
        marked = [[_before(each), _after(each)] for each in changes if each["actions"] != ["no-op"]]
        return {each for each in secret_texts(marked) if len(each) >= SHORTEST_TRACED}

    @property
    def needs_apply(self) -> bool:
        outputs = self.document.get("output_changes", {}).values()
        return bool(self.changes) or any(each["actions"] != ["no-op"] for each in outputs)

    @property
    def providers_that_found_nothing(self) -> set[str]:
        """Those for which the refresh found every resource gone."""
        lost = {
            each["provider_name"]
            for each in self._resources("resource_drift")
            if each["address"] in self._gone
        }
        found = {
            each["provider_name"]
            for each in self._resources("resource_changes")
            if each["address"] not in self._gone and each["change"]["before"] is not None
        }
        return {name.rpartition("/")[2] for name in lost - found}

    @property
    def created_types(self) -> dict[str, str]:
        """By address, the type of each resource that the module would come to own."""
        return {
            self.relative(each["address"]): each["type"]
            for each in self._resources("resource_changes")
            if each["change"]["actions"] == ["create"] or "importing" in each["change"]
        }

    @property
    def outputs(self) -> dict[str, Any]:
        """The root's outputs after the apply, as a state has them, with UNKNOWN where none can tell."""
        return {
            name: {
                "value": _mark(each.get("after"), each.get("after_unknown"), None),
                "sensitive": bool(each.get("after_sensitive")),
            }
            for name, each in self.document.get("output_changes", {}).items()
            if each["actions"] != ["delete"]
        }

    def resources_after(self, types: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """The type and attributes of each such resource that the module has after the apply."""
        for each in self._resources("resource_changes"):
            if each["type"] in types and each["change"].get("after") is not None:
                yield each["type"], _after(each["change"])

    def keys_in(self, address: str) -> dict[str, Keys]:
        """By its dotted path, the keys that lead to each value of a resource. A key may hold a dot."""
        change = next(each for each in self._resources("resource_changes") if each["address"] == address)[
            "change"
        ]
        return {dotted(keys): keys for side in (_before(change), _after(change)) for keys, _ in leaves(side)}

    def relative(self, address: str) -> str:
        return address if self.root else address.removeprefix(PREFIX)

    def whole(self, address: str) -> str:
        return address if self.root else PREFIX + address

    @cached_property
    def _gone(self) -> set[str]:
        drifted = self._resources("resource_drift")
        return {each["address"] for each in drifted if each["change"]["actions"] == ["delete"]}

    def _resources(self, section: str) -> Iterator[dict[str, Any]]:
        return (each for each in self.document.get(section, []) if each["mode"] == "managed")

    def _change(self, resource: dict[str, Any]) -> Change | None:
        change, address = resource["change"], resource["address"]
        action = _ACTIONS.get(tuple(change["actions"]))
        previous = resource.get("previous_address")
        if action == "forget":
            address = previous or address
        elif "importing" in change and action in (None, "update"):
            action = "import"
        elif action is None and previous:
            action = "move"
        only_marks = action == "update" and change["before"] == change["after"] and not previous
        if action is None or (only_marks and is_known(_after(change))):
            return None
        attributes = () if action == "forget" else _attributes(change)
        if action == "delete":
            # Its id alone, so that a plan's id never approves deleting a later resource at this address.
            attributes = tuple(each for each in attributes if each.path == "id")
        return Change(
            module=self.module,
            address=self.relative(address),
            action=action,
            attributes=attributes,
            cause=_cause(resource) if action == "replace" else "",
        )


def _cause(resource: dict[str, Any]) -> str:
    names = dict.fromkeys(str(path[0]) for path in resource["change"].get("replace_paths", []))
    return ", ".join(names) or _CAUSES.get(resource.get("action_reason", ""), "")


def _attributes(change: dict[str, Any]) -> tuple[Attribute, ...]:
    before, after = _with_copies_marked([_before(change), _after(change)])
    forcing = [dotted(tuple(path)) for path in change.get("replace_paths", [])]

    def forces_replacement(path: str) -> bool:
        return any(path == each or path.startswith((f"{each}.", f"{each}[")) for each in forcing)

    return tuple(
        each.model_copy(update={"forces_replacement": forces_replacement(each.path)})
        for each in compare(before, after)
    )


def _with_copies_marked(sides: list[Any]) -> Any:
    """A provider that copies a sensitive value to another attribute does not copy its mark."""
    secrets = [each for each in secret_texts(sides) if len(each) >= SHORTEST_HIDDEN]
    return transform(
        sides,
        lambda leaf: Secret(leaf) if isinstance(leaf, str) and any(s in leaf for s in secrets) else leaf,
    )


def _before(change: dict[str, Any]) -> Any:
    return _mark(change.get("before"), None, change.get("before_sensitive"))


def _after(change: dict[str, Any]) -> Any:
    return _mark(change.get("after"), change.get("after_unknown"), change.get("after_sensitive"))


def _mark(value: Any, unknown: Any, sensitive: Any) -> Any:
    """A plan keeps its marks in trees beside the value; put them in it."""
    if sensitive is True and (value is not None or unknown):
        return Secret(_mark(value, unknown, None))
    if unknown is True:
        return UNKNOWN
    if isinstance(value, dict):
        keys = sorted({*value, *(unknown or {})})
        return {key: _mark(value.get(key), _child(unknown, key), _child(sensitive, key)) for key in keys}
    if isinstance(value, list):
        return [
            _mark(each, _child(unknown, index), _child(sensitive, index)) for index, each in enumerate(value)
        ]
    return value


def _child(marks: Any, key: str | int) -> Any:
    if isinstance(marks, list):
        marks = dict(enumerate(marks))
    return marks.get(key) if isinstance(marks, dict) else None
