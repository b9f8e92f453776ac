"""Ask tofu for the newest providers that the clusters' modules allow."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from bridge.terraform import inputs
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Pins, as_applied
from stacks.engine.checkpoint import Resource
from stacks.fleet.versions.inventory import Inventory


class NewestProviders:
    """One `tofu init` stands for all the modules that have the same source, version and providers."""

    def __init__(self) -> None:
        self._found: dict[object, Pins] = {}

    def of(self, inventory: Inventory) -> Iterable[tuple[str, Pins]]:
        """By source, for the cluster's applied modules. A root has a lock file of its own."""
        session, cluster = inventory.session, inventory.cluster
        stack = session.stack(cluster)
        decrypted = cache(partial(stack.checkpoint, with_secrets=True))
        for label, module in inventory.checkpoint.modules.items():
            if module.input("root") or not _addresses(module):
                continue
            key = (*map(module.input, ("source", "version", "providerSource")), _addresses(module))
            if key not in self._found:
                call = stack.call(
                    inventory.checkpoint, module.urn, partial(session.reporter.event, cluster.name)
                )
                call.progress("looking for newer providers")
                with call.reported(""):
                    spec = inputs.with_the_files_on_disk(
                        call, as_applied(decrypted().modules[label].stored())
                    )
                    with Runner.open(call, replace(spec, pins={})) as runner:
                        self._found[key] = runner.newest_providers()
            yield module.input("source"), self._found[key]


def _addresses(module: Resource) -> frozenset[str]:
    return frozenset((module.output("applied") or {}).get("providers", ()))
