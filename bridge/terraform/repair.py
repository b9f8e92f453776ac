"""Plan a repair that leaves ignored drift as it is. Tofu does that, by an override's `ignore_changes`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from bridge import drift
from bridge.changes import Attribute, Change
from bridge.errors import Refused
from bridge.gate.admission import Admitted
from bridge.terraform.configuration import Additions, literal
from bridge.terraform.plan import Plan
from bridge.terraform.tofu import TofuError
from bridge.values import Keys

_ROUNDS = 3
"""An override replaces the module's own `ignore_changes`, so the next plan shows what that was hiding."""
_OVERRIDE = "stacks_drift_override.tf.json"


def sparing_ignored_drift(module: Admitted, whole: Plan) -> tuple[Plan, Additions]:
    """`whole` is the plan that undoes all drift."""
    wanted = drift.without_ignored(whole.changes, module.call.options.ignore_drift)
    if wanted == whole.changes:
        return whole, Additions()
    # Tofu cannot ignore an element of a set, for one. Then the whole attribute is left.
    for depth in (None, 1):
        try:
            if found := _narrow(module, whole, {each.address: each for each in wanted}, depth):
                return found
        except TofuError as error:
            module.call.log(f"could not plan around the ignored drift: {error}")
    ignored = ", ".join(each.address for each in whole.changes if each not in wanted)
    raise Refused(
        f"it cannot be repaired without undoing the ignored drift of {ignored}. Use `lifecycle "
        "{ ignore_changes }` in the module, or take the path out of `ignoreDrift`."
    )


def _narrow(
    module: Admitted, whole: Plan, wanted: Mapping[str, Change], depth: int | None
) -> tuple[Plan, Additions] | None:
    plan, additions = whole, Additions()
    paths: dict[tuple[str, str, str], set[str]] = {}
    for _ in range(_ROUNDS):
        resources = {each["address"]: each for each in plan.document["resource_changes"]}
        for change in (each for each in plan.changes if not _is_wanted(each, wanted)):
            address = plan.whole(change.address)
            if change.action not in ("update", "replace"):
                additions = replace(additions, excluded=[*additions.excluded, address])
                continue
            resource, keys = resources[address], plan.keys_in(address)
            block = (_module_key(resource), resource["type"], resource["name"])
            paths.setdefault(block, set()).update(
                _traversal(keys.get(each.path, (each.top_level,))[:depth])
                for each in _surplus(change, wanted)
            )
        additions = replace(additions, files=_overrides(module, paths))
        plan = module.plan(additions)
        if all(_is_wanted(each, wanted) for each in plan.changes):
            return plan, additions
    return None


def _is_wanted(change: Change, wanted: Mapping[str, Change]) -> bool:
    if change.address not in wanted or change.action not in (wanted[change.address].action, "update"):
        return False
    return change.action != "update" or not _surplus(change, wanted)


def _surplus(change: Change, wanted: Mapping[str, Change]) -> list[Attribute]:
    """The causes of a change that is not wanted, or of the part of it that is not."""
    allowed = {each.path for each in wanted[change.address].attributes} if change.address in wanted else set()
    rest = [each for each in change.attributes if each.path not in allowed]
    return [each for each in rest if each.forces_replacement] or rest


def _module_key(resource: Mapping[str, Any]) -> str:
    """As `modules.json` names the module that declares it."""
    calls = re.sub(r'\[(\d+|"(\\.|[^"\\])*")\]', "", resource.get("module_address", ""))
    return ".".join(calls.split(".")[1::2])


def _traversal(keys: Keys) -> str:
    def steps() -> Iterator[str]:
        yield str(keys[0])
        for before, key in pairwise(keys):
            is_in_a_block = isinstance(before, int) and isinstance(key, str)
            yield f".{key}" if is_in_a_block else f"[{literal(json.dumps(key, ensure_ascii=False))}]"

    return "".join(steps())


def _overrides(module: Admitted, paths: Mapping[tuple[str, str, str], set[str]]) -> dict[str, Any]:
    folders, files = module.runner.module_folders(), dict[str, Any]()
    for (key, kind, name), ignored in paths.items():
        resources = files.setdefault(f"{folders[key]}/{_OVERRIDE}", {"resource": {}})["resource"]
        lifecycle = resources.setdefault(kind, {}).setdefault(name, {"lifecycle": {"ignore_changes": []}})
        lifecycle["lifecycle"]["ignore_changes"] += sorted(ignored)
    return files
