"""Check stacks.yaml against its local modules' variables and outputs, with no providers and no state."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError, Problem, did_you_mean
from bridge.terraform import variables
from bridge.terraform.interface import NEEDS_VALUES, Interface, inspect
from stacks.config import ClusterConfig
from stacks.config.graph import references_in_use
from stacks.config.model import ModuleConfig
from stacks.manifests.files import Checkout
from stacks.manifests.project import folder_problems
from stacks.program.vars_from import from_file

_inspect = cache(inspect)


def module_problems(clusters: Sequence[ClusterConfig], project_dir: Path) -> Iterator[Problem]:
    """A remote module is checked once it is downloaded, before its first plan."""
    checkout = Checkout(project_dir)
    for cluster in clusters:
        for problem in (*_problems(cluster, project_dir), *folder_problems(checkout, cluster)):
            yield Problem(("clusters", cluster.name, *problem.path), problem.message)


def _problems(cluster: ClusterConfig, project_dir: Path) -> Iterator[Problem]:
    outputs = {}
    for name, module in cluster.enabled_modules.items():
        folder, at = project_dir / module.source, ("modules", name)
        if not module.source.startswith((".", "/")):
            if folder.is_dir():
                yield Problem(
                    (*at, "source"), f'a local source starts with ./ or ../. Write "./{module.source}".'
                )
            continue
        if not folder.is_dir():
            yield Problem((*at, "source"), f'there is no folder "{module.source}".')
            continue
        try:
            interface = _inspect(folder.resolve())
            found = list(_input_problems(name, module, cluster, interface, project_dir))
        except BridgeError as error:
            if NEEDS_VALUES in str(error):
                continue  # It is checked with those, before its first plan.
            yield Problem(at, str(error).removeprefix(f"{name}: "))
            continue
        outputs[name] = interface["outputs"]
        yield from (Problem((*at, *each.path), each.message) for each in found)
    for keys, reference in references_in_use(cluster):
        root, name, output = (*map(str, reference.keys), "", "")[:3]
        if root == "modules" and name in outputs and output not in outputs[name]:
            yield Problem(
                keys, f'{name} has no output named "{output}".{did_you_mean(output, outputs[name])}'
            )


def _input_problems(
    name: str, module: ModuleConfig, cluster: ClusterConfig, interface: Interface, project_dir: Path
) -> Iterator[Problem]:
    declared = interface["variables"]
    values: dict[str, Any] = {}
    for source in module.vars_from:
        # What is in a cluster, or encrypted, cannot be known here: it may be any variable.
        values |= from_file(name, source, project_dir) if source.file else dict.fromkeys(declared)
    for index, source in enumerate(module.vars_from):
        if (
            source.sops
            and not source.optional
            and not (project_dir / Path(source.sops).expanduser()).exists()
        ):
            yield Problem(("varsFrom", index), f"the file {source.sops} does not exist.")
    found = [*variables.problems(module.vars, declared), *variables.typos(module.vars, declared)]
    found += [] if module.root else variables.missing(values | module.vars, declared)
    yield from (Problem(("vars", *each.path), each.message) for each in found)
    for alias in interface["needed_aliases"]:
        if alias not in {**cluster.providers, **module.providers}:
            yield Problem((), f"the module needs the provider {alias}. Add it under `providers`.")
