"""Read a saved plan, as `tofu show -json` prints it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.changes import Action, Attribute, Change, compare
from bridge.terraform.configuration import PREFIX
from bridge.values import UNKNOWN, Secret, dotted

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


@dataclass(frozen=True)
class Plan:
    document: dict[str, Any]
    module: str
    root: bool

    @cached_property
    def changes(self) -> list[Change]:
        return [change for each in self._resources("resource_changes") if (change := self._change(each))]

    @property
    def needs_apply(self) -> bool:
        outputs = self.document.get("output_changes", {}).values()
        return bool(self.changes) or any(each["actions"] != ["no-op"] for each in outputs)

    @property
    def providers_that_found_nothing(self) -> set[str]:
        """Those for which the refresh found every resource gone."""
        gone = {
            each["address"]
            for each in self._resources("resource_drift")
            if each["change"]["actions"] == ["delete"]
        }
        lost, found = set(), set()
        for each in self._resources("resource_changes"):
            if each["address"] in gone:
                lost.add(each["provider_name"])
            elif each["change"]["before"] is not None:
                found.add(each["provider_name"])
        return {name.rpartition("/")[2] for name in lost - found}

    @property
    def created_types(self) -> dict[str, str]:
        """By address, the type of each resource that the module would come to own."""
        return {
            self._relative(each["address"]): each["type"]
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

    def _resources(self, section: str) -> Iterator[dict[str, Any]]:
        return (each for each in self.document.get(section, []) if each["mode"] == "managed")

    def _relative(self, address: str) -> str:
        return address if self.root else address.removeprefix(PREFIX)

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
        if action is None:
            return None
        attributes = () if action == "forget" else _attributes(change)
        if action == "delete":
            # Its id alone, so that a plan's id never approves deleting a later resource at this address.
            attributes = tuple(each for each in attributes if each.path == "id")
        return Change(
            module=self.module, address=self._relative(address), action=action, attributes=attributes
        )


def _attributes(change: dict[str, Any]) -> tuple[Attribute, ...]:
    before = _mark(change.get("before"), None, change.get("before_sensitive"))
    after = _after(change)
    forcing = [dotted(tuple(path)) for path in change.get("replace_paths", [])]

    def forces_replacement(path: str) -> bool:
        return any(path == each or path.startswith((f"{each}.", f"{each}[")) for each in forcing)

    return tuple(
        each.model_copy(update={"forces_replacement": forces_replacement(each.path)})
        for each in compare(before, after)
    )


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
