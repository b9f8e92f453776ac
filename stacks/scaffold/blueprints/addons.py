"""One call of the module, as addons and apps."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from pydantic.alias_generators import to_snake

from bridge.errors import did_you_mean
from components.catalog import builtin
from components.catalog.templates import overlay
from stacks.adopt import helm_values
from stacks.manifests.errors import Broken
from stacks.scaffold.blueprints.reading import is_computed, literal
from stacks.scaffold.blueprints.variables import (
    DEFAULTS,
    NOT_NEEDED,
    OTHER_DEFAULTS,
    SETTINGS,
    UNLESS_SET,
    VARIABLES,
)

COMPUTED = "Terraform computes it, so write the value or a reference by hand"
_NO_EQUIVALENT = "it has no equivalent"
_ON, _OFF = (True, "true"), (False, "false", None)
_OF_AN_APP = {"chart": "chart", "chart_version": "version", "repository": "repo", "namespace": "namespace"}


class Call:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.addons: dict[str, dict[str, Any]] = {}
        self.apps: dict[str, dict[str, Any]] = {}
        self.tags: dict[str, Any] = {}
        self.left_out: list[str] = []
        self.differences: list[str] = []
        self.not_needed: list[str] = []
        self._names = {to_snake(name): name for name in builtin()}
        for key in sorted(arguments, key=lambda each: not each.startswith("enable_")):
            self._take(key, arguments[key])
        for name, addon in self.addons.items():
            self._note_differences(name, addon)

    def _take(self, key: str, value: Any) -> None:
        if key in NOT_NEEDED or value is None:
            self.not_needed.append(key)
        elif key.startswith("enable_"):
            self._take_flag(key, value)
        elif key == "create_kubernetes_resources" and not is_computed(value):
            for each in (*self.addons.values(), *self.apps.values()) if value in _OFF else ():
                each["app"] = False
        elif key in VARIABLES:
            name, option = VARIABLES[key]
            self._set(key, name, (option,), _option(option, value))
        elif not isinstance(value, dict):
            self._skip(key, COMPUTED if is_computed(value) else _NO_EQUIVALENT)
        elif key in self._names:
            self._take_addon(key, self._names[key], value)
        elif key == "helm_releases":
            for name, each in value.items():
                self._take_app(f"{key}.{name}", name, each)
        elif key == "eks_addons":
            self._skip(f"{key} ({', '.join(value)})", "import them under aws.eks.managedAddons")
        elif key == "tags":
            self.tags = {tag: literal(each) for tag, each in value.items() if not is_computed({tag: each})}
            self.left_out += [f"tags.{tag}: {COMPUTED}" for tag in value if tag not in self.tags]
        else:
            for setting, each in value.items():
                self._take(f"{key}.{setting}", each)

    def _take_flag(self, key: str, value: Any) -> None:
        name = self._names.get(flag := key.removeprefix("enable_"))
        if name and value in _ON:
            self.addons[name] = deepcopy(DEFAULTS.get(name, {}))
        elif value in _OFF:
            return
        elif name:
            self._skip(key, COMPUTED)
        else:
            self._skip(key, f"there is no such addon.{did_you_mean(flag, self._names)}")

    def _take_addon(self, key: str, name: str, given: Mapping[str, Any]) -> None:
        if name not in self.addons:
            self._skip(key, f"{name} is not enabled")
            return
        for setting, value in given.items():
            at = f"{key}.{setting}"
            if at in VARIABLES:
                self._take(at, value)
            elif setting in SETTINGS:
                self._set(at, name, SETTINGS[setting], value)
            elif setting == "role_name":
                self._set(at, name, ("role", "name"), value)
            elif setting == "role_policies" and isinstance(value, dict):
                self._set(at, name, ("role", "policyArns"), list(value.values()))
            elif setting == "s3_backup_location" and isinstance(value, str):
                bucket, _, prefix = value.rpartition(":::")[2].partition("/")
                self._set(at, name, ("bucket",), value if is_computed(value) else bucket)
                if not is_computed(value):
                    self._set(at, name, ("prefix",), prefix)
            elif (setting, value) in (("create_namespace", True), ("chart", builtin()[name].chart)):
                self.not_needed.append(at)
            elif setting in ("policy_statements", "source_policy_documents"):
                self._skip(at, "write it under role.statements")
            elif setting not in ("values", "set"):
                self._skip(at, _NO_EQUIVALENT)
        if values := self._values(key, given):
            self.addons[name]["values"] = overlay(self.addons[name].get("values"), values)

    def _take_app(self, key: str, name: str, given: Any) -> None:
        stated = (
            {each: given[each] for each in _OF_AN_APP if each in given} if isinstance(given, dict) else {}
        )
        if not stated.keys() >= {"chart", "chart_version", "repository"} or is_computed(
            [stated, given.get("name")]
        ):
            computed = [each for each in (*stated, "name") if stated and is_computed(given.get(each))]
            why = f"Terraform computes its {', '.join(computed)}, so " * bool(computed)
            self._skip(key, f"{why}write it under apps, with its repo, chart and version")
            return
        app = {"namespace": "default"} | {_OF_AN_APP[each]: literal(stated[each]) for each in stated}
        values = self._values(key, given)
        self.apps[literal(given.get("name", name))] = app | ({"values": values} if values else {})
        for setting in (each for each in given if each not in (*_OF_AN_APP, "name", "values", "set")):
            if (setting, given[setting]) == ("create_namespace", True):
                self.not_needed.append(f"{key}.{setting}")
            else:
                self._skip(f"{key}.{setting}", _NO_EQUIVALENT)

    def _values(self, key: str, given: Mapping[str, Any]) -> dict[str, Any]:
        parts = self._literal_items(f"{key}.values", given.get("values"), str)
        parts |= self._literal_items(f"{key}.set", given.get("set"), dict)
        for label, each in parts.items():
            if (
                isinstance(each, dict)
                and not each.get("type")
                and re.fullmatch(r"-?[1-9]\d{6,}", str(each["value"]))
            ):
                self.differences.append(
                    f"{label}: from values, a chart may print so large a number as 1e+06. "
                    "If `stacks render` shows that, quote it"
                )
        with suppress(Broken):
            return _merged(parts.values())
        accepted: list[Any] = []
        for label, each in parts.items():
            try:
                _merged([*accepted, each])
                accepted.append(each)
            except Broken as error:
                self._skip(label, f"Helm refuses it: {error}")
        return _merged(accepted)

    def _literal_items(self, key: str, items: Any, kind: type) -> dict[str, Any]:
        if not isinstance(items, list | None):
            self._skip(key, COMPUTED)
            return {}
        found = {}
        for index, each in enumerate(items or ()):
            label = f"{key}[{index}]" + (f" {each.get('name')}" if isinstance(each, dict) else "")
            if is_computed(each) or not isinstance(each, kind):
                self._skip(label, COMPUTED)
            elif isinstance(each, dict) and not {"name", "value"} <= each.keys():
                self._skip(label, "it needs a name and a value")
            else:
                found[label] = literal(each)
        return found

    def _set(self, key: str, name: str, path: tuple[str, ...], value: Any) -> None:
        if name not in self.addons:
            self._skip(key, f"{name} is not enabled")
            return
        parent = self.addons[name]
        if is_computed(value):
            self._skip(key, COMPUTED)
            if len(path) == 1:
                parent.pop(path[0], None)  # The module's default is not what it has.
            return
        for step in path[:-1]:
            parent = parent.setdefault(step, {})
        parent[path[-1]] = literal(value)

    def _note_differences(self, name: str, addon: Mapping[str, Any]) -> None:
        definition, (option, otherwise) = builtin()[name], UNLESS_SET.get(name, ("", ""))
        if definition.version and "version" not in addon and addon.get("app", True):
            self.differences.append(
                f"{name}: our chart's version, {definition.version}, is newer than the module's. "
                "To keep yours, set `version` to what `helm list -A` shows"
            )
        if name in OTHER_DEFAULTS:
            self.differences.append(f"{name}: {OTHER_DEFAULTS[name]}")
        if option and option not in addon:
            self.differences.append(f"{name}: {otherwise}")
        if names := [str(it) for it in (addon.get("role", {}).get("name"), *map(addon.get, _NAMES)) if it]:
            self.differences.append(f"{name}: {', '.join(names)} will be made, so `import` any that exists")

    def _skip(self, key: str, reason: str) -> None:
        self.left_out.append(f"{key}: {reason}")


_NAMES = ("queueName", "nodeRoleName")


def _merged(parts: Collection[Any]) -> dict[str, Any]:
    documents = [each for each in parts if isinstance(each, str)]
    sets = [each for each in parts if isinstance(each, dict)]
    return helm_values.merged(documents, sets) if parts else {}


def _option(option: str, value: Any) -> Any:
    if is_computed(value):
        return value
    if option == "zoneIds" and isinstance(value, list):
        return [str(each).rpartition("/")[2] for each in value]
    return [value] if option.endswith("Arns") and isinstance(value, str) else value
