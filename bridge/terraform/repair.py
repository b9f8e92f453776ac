"""Plan a repair of drift that leaves the paths in `ignoreDrift` as they are. `handler` calls this.

It adds an override file with `ignore_changes` for those attributes, and plans again.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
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
Block = tuple[str, str, str]
"""A resource block: its module, as `modules.json` names it, its type and its name."""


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
    paths: dict[Block, set[str]] = {}
    blocks = {whole.relative(each["address"]): _block(each) for each in whole.document["resource_changes"]}
    for _ in range(_ROUNDS):
        for change in (each for each in plan.changes if not _is_wanted(each, wanted)):
            address = plan.whole(change.address)
            if change.action in ("update", "replace"):
                block = blocks[change.address]
                surplus = _traversals(plan, change, _surplus(change, wanted), depth)
                # `ignore_changes` holds for every instance of a block.
                siblings = (e for e in wanted.values() if blocks.get(e.address) == block)
                if not any(surplus & _traversals(whole, e, _known(e), depth) for e in siblings):
                    paths.setdefault(block, set()).update(surplus)
                    continue
            if change.address in wanted:
                return None
            additions = replace(additions, excluded=[*additions.excluded, address])
        additions = replace(additions, files=_overrides(module, paths))
        plan = module.plan(additions)
        if all(_is_wanted(each, wanted) for each in plan.changes):
            # Tofu also excludes whatever depends on an excluded resource.
            left_out = {e.address for e in wanted.values() if _known(e)} - {e.address for e in plan.changes}
            return None if additions.excluded and left_out else (plan, additions)
    return None


def _known(change: Change) -> list[Attribute]:
    return [each for each in change.attributes if not each.unknown]


def _traversals(plan: Plan, change: Change, attributes: Iterable[Attribute], depth: int | None) -> set[str]:
    keys = plan.keys_in(plan.whole(change.address))
    return {_traversal(keys.get(each.path, (each.top_level,))[:depth]) for each in attributes}


def _is_wanted(change: Change, wanted: Mapping[str, Change]) -> bool:
    if change.address not in wanted or change.action not in (wanted[change.address].action, "update"):
        return False
    return change.action != "update" or not _surplus(change, wanted)


def _surplus(change: Change, wanted: Mapping[str, Change]) -> list[Attribute]:
    """The causes of a change that is not wanted, or of the part of it that is not."""
    allowed = {each.path for each in wanted[change.address].attributes} if change.address in wanted else set()
    rest = [each for each in change.attributes if each.path not in allowed]
    return [each for each in rest if each.forces_replacement] or rest


def _block(resource: Mapping[str, Any]) -> Block:
    calls = re.sub(r'\[(\d+|"(\\.|[^"\\])*")\]', "", resource.get("module_address", ""))
    return ".".join(calls.split(".")[1::2]), resource["type"], resource["name"]


def _traversal(keys: Keys) -> str:
    def steps() -> Iterator[str]:
        yield str(keys[0])
        for before, key in pairwise(keys):
            is_in_a_block = isinstance(before, int) and isinstance(key, str)
            yield f".{key}" if is_in_a_block else f"[{literal(json.dumps(key, ensure_ascii=False))}]"

    return "".join(steps())


def _overrides(module: Admitted, paths: Mapping[Block, set[str]]) -> dict[str, Any]:
    folders, files = module.runner.folder.manifest.folders(), dict[str, Any]()
    for (key, kind, name), ignored in paths.items():
        resources = files.setdefault(f"{folders[key]}/{_OVERRIDE}", {"resource": {}})["resource"]
        lifecycle = resources.setdefault(kind, {}).setdefault(name, {"lifecycle": {"ignore_changes": []}})
        lifecycle["lifecycle"]["ignore_changes"] += sorted(ignored)
    return files
