"""The `removed` blocks with which an old configuration forgets what was adopted, and destroys nothing.

Tofu refuses one while the configuration still declares its resource. Nobody can delete a block inside a
public module, so there the whole call goes, and all that is in it is forgotten.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from components.adoption import Module, Resource
from stacks.adopt.survey import Survey

_HEADER = """\
# Copy this file into the old configuration, and delete there each block that a `from` names.
# Its plan must then destroy nothing.
"""


@dataclass(frozen=True)
class Removal:
    state: str
    address: str
    resources: Sequence[Resource]
    is_instance: bool = False
    """Other instances of it stay, so no `removed` block can name it."""


def removals(found: Survey) -> list[Removal]:
    everything = [*found.taken, *found.left]
    going = {each: each.address for each in found.taken}
    modules = {it for each in found.taken if (it := _module_that_goes(found, each))}
    for module in sorted(modules, reverse=True):  # The outermost comes last, and counts.
        for each in (each for each in everything if module.holds(each.module)):
            # In a Terragrunt unit the public module is the root, so its own blocks and calls are named.
            going[each] = module.path or ".".join(each.module.call.path.split(".")[:2]) or each.address
    return list(_by_block(going, everything))


def _module_that_goes(found: Survey, resource: Resource) -> Module | None:
    home = resource.module
    if call := next((each for each in found.whole_calls if each.holds(home)), None):
        return call
    return home if home.path and not any(home.holds(each.module) for each in found.left) else None


def _by_block(going: Mapping[Resource, str], everything: Sequence[Resource]) -> Iterator[Removal]:
    """`going` has the address by which each resource goes: its own, or that of a module around it."""
    done: set[Resource] = set()
    for resource, address in sorted(going.items(), key=lambda each: (each[0].module.state, each[1])):
        if resource not in done:
            instance = Module(resource.module.state, address)
            declared = [e for e in everything if instance.call.holds(Module(e.module.state, e.block))]
            is_shared = not going.keys() >= set(declared)
            held = [e for e in declared if not is_shared or going.get(e) == address]
            done.update(held)
            yield Removal(instance.state, address if is_shared else instance.call.path, held, is_shared)


def as_hcl(of_one_state: Sequence[Removal]) -> str:
    return "\n".join([_HEADER, *map(_block, of_one_state)])


def _block(removal: Removal) -> str:
    if removal.is_instance:
        command = f"tofu state rm {shlex.quote(removal.address)}"
        return f"# Others share its block. Take only this instance out, and run:\n#   {command}\n"
    listed = "".join(f"# {each.address}\n" for each in removal.resources if each.address != removal.address)
    return (
        f"{listed}removed {{\n  from = {removal.address}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
    )
