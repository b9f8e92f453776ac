"""Which providers `upgrade` can move, and the newest that tofu allows each module."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial

from bridge.terraform import inputs
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Pins, as_applied
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Resource
from stacks.fleet import pins
from stacks.fleet.versions.inventory import Inventory


def out_of_reach(inventory: Inventory, model: ClusterConfig | None) -> dict[str, str]:
    """By module, or `providers` for all, why they stay. `model` is the cluster that this one follows."""
    left = {}
    for label, module in inventory.cluster.enabled_modules.items():
        other = model.enabled_modules.get(label) if model else None
        if module.root:
            left[f"modules.{label}"] = "a root's providers are pinned by its own .terraform.lock.hcl"
        elif model and other and other.source != module.source:
            left[f"modules.{label}"] = f"its source is {other.source} in {model.name}"
    if model is None and _ignores_its_pins(inventory):
        left["providers"] = "a sandbox takes the versions that `stacks` comes with"
    elif model is None and not inventory.checkpoint.modules:
        left["providers"] = "it has no applied module to ask"
    return left


def used_by_all(by_source: Mapping[str, Pins], *clusters: ClusterConfig) -> dict[str, Pins]:
    tests = [pins.may_use(each) for each in clusters]
    return {
        source: {address: pin for address, pin in used.items() if all(it(source, address) for it in tests)}
        for source, used in by_source.items()
    }


class Newest:
    """One `tofu init` stands for all the modules that have the same source, version and providers."""

    def __init__(self) -> None:
        self._found: dict[object, Pins] = {}

    def of(self, inventory: Inventory) -> dict[str, Pins]:
        """By source, for the cluster's applied modules."""
        session, cluster, checkpoint = inventory.session, inventory.cluster, inventory.checkpoint
        stack, found = session.stack(cluster), {}
        decrypted = cache(partial(stack.checkpoint, with_secrets=True))
        for label, module in checkpoint.modules.items():
            if module.input("root") or not _addresses(module) or _ignores_its_pins(inventory):
                continue
            key = (*map(module.input, ("source", "version", "providerSource")), _addresses(module))
            if key not in self._found:
                call = stack.call(checkpoint, module.urn, partial(session.reporter.event, cluster.name))
                session.say(cluster.name, f"looking for newer providers for {label}")
                with call.reported(""):
                    spec = inputs.with_the_files_on_disk(
                        call, as_applied(decrypted().modules[label].stored())
                    )
                    with Runner.open(call, replace(spec, pins={})) as runner:
                        self._found[key] = runner.newest_providers()
            found[module.input("source")] = self._found[key]
        return found


def _ignores_its_pins(inventory: Inventory) -> bool:
    return inventory.session.config.toolchain.is_rehearsal(inventory.cluster)


def _addresses(module: Resource) -> frozenset[str]:
    return frozenset((module.output("applied") or {}).get("providers", ()))
