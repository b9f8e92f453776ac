"""Refuse the removal of a protected addon or app before a run starts.

Its module would refuse too, but Pulumi comes to that only after the workloads have been drained.
"""

from bridge.errors import Refused
from components.catalog.app_needs import module_of
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint, Resource


def refuse_removals(cluster: ClusterConfig, checkpoint: Checkpoint) -> None:
    staying = {name for name, each in cluster.addons.items() if each.enabled}
    staying |= {module_of(cluster.apps[name].release(name)) for name in cluster.apps_with_identity}
    modules = checkpoint.modules.items()
    if leaving := [n for n, e in modules if _serves_a_release(e) and e.input("protect") and n not in staying]:
        raise Refused(
            f"{', '.join(leaving)} is protected as it was last applied, and the plan would delete it. "
            "To allow that, run `up` first with `protect: false` as the only change, or pass --unprotect."
        )


def _serves_a_release(module: Resource) -> bool:
    """By the type of the component that made it."""
    parent = module.urn.split("::")[2].rpartition("$")[0]
    return parent.endswith(("Addons", "Apps"))
