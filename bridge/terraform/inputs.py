"""Turn what a program declares into what is stored: checked, portable and complete."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError, Refused, did_you_mean
from bridge.plugin.call import Call
from bridge.providers import CONDA_FORGE_VERSIONS
from bridge.terraform import sources, variables
from bridge.terraform.configuration import CALL
from bridge.terraform.hooks import scripts_in
from bridge.terraform.interface import inspect
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Spec
from bridge.values import UNKNOWN, Secret, dotted, is_known, leaves, reveal


def complete(call: Call, old: Spec | None, declared: Spec) -> Spec:
    owner = f"{call.project}/{call.stack}/{call.name}"
    spec = replace(declared, owner=owner, state_key=old.state_key if old else state_key_of(owner))
    if old and old.root != spec.root:
        raise Refused("`root` cannot change, since the two kinds keep different states. Use a new name.")
    spec = _with_files(call, spec)
    if old and _origin(old) == _origin(spec):
        spec = replace(spec, files=old.files, interface=old.interface)
    else:
        spec = replace(spec, interface=_interface(call, spec, old))
    return replace(spec, vars=_checked_vars(call, spec), vars_from=[], providers=_used_providers(call, spec))


def local_files(project_dir: Path, spec: Spec) -> sources.Sources:
    """Every local file that the module reads."""
    local = spec.is_local or Path(spec.source).is_absolute()
    return sources.collect(
        project_dir, spec.source if local else None, root=spec.root, mentioned=_paths(project_dir, spec)
    )


def _paths(project_dir: Path, spec: Spec) -> Iterator[str]:
    yield from (leaf for _, leaf in leaves(reveal([spec.vars, spec.vars_from])) if isinstance(leaf, str))
    for command in (spec.command or "", *(hook["run"] for hook in spec.hooks.values())):
        yield from scripts_in(command, project_dir)


def state_key_of(owner: str) -> str:
    """Safe as a file's path and as an object's key, and distinct for distinct names."""
    project, stack, name = owner.split("/", 2)
    return f"{project}/{stack}/" + re.sub(r"[^A-Za-z0-9_.-]|^\.", lambda found: f"~{ord(found[0]):x}~", name)


def _origin(spec: Spec) -> tuple[object, ...]:
    return spec.source, spec.version, spec.files_digest


def _with_files(call: Call, spec: Spec) -> Spec:
    collected = local_files(call.project_dir, spec)
    if spec.is_local or Path(spec.source).is_absolute():
        _check_folder(call.project_dir / spec.source, spec)
        spec = replace(spec, source=sources.portable_name(spec.source))
    return replace(spec, files=Secret(collected.pack()), files_digest=collected.digest)


def _check_folder(folder: Path, spec: Spec) -> None:
    if not any(file.name.endswith(sources.CONFIG_SUFFIXES) for file in folder.iterdir()):
        # An empty module is valid, and would destroy everything that it had.
        raise BridgeError(f'its source "{spec.source}" holds no Terraform files.')
    if not spec.root and sources.portable_name(spec.source) == ".":
        raise BridgeError("the project's own folder can only be a module with `root: true`.")
    selected = folder / ".terraform" / "environment"
    workspace = selected.read_text().strip() if spec.root and selected.exists() else "default"
    if workspace != "default" and not spec.workspace:
        raise Refused(
            f'the workspace "{workspace}" is selected in {spec.source}, on this machine only. '
            "Say which one to use with `workspace`."
        )


def _interface(call: Call, spec: Spec, old: Spec | None) -> dict[str, Any]:
    with Runner.open(call, spec) as runner:
        base = runner.folder.project_copy
        if spec.root and spec.is_local:
            return dict(inspect(runner.folder.module_dir))
        modules = {each["Key"]: each for each in runner.fetch(update=not spec.is_local)}
        this = modules.pop(CALL)
        found = inspect(base / this["Dir"], {base / each["Dir"] for each in modules.values()})
    # A provider that has left the module must still be configured to destroy what it made.
    found["providers"] = (old.interface["providers"] if old else {}) | found["providers"]
    return {**found, "dir": this["Dir"], "version": this.get("Version")}


def _checked_vars(call: Call, spec: Spec) -> dict[str, Any]:
    declared = spec.interface["variables"]
    values: dict[str, Any] = {}
    for layer in spec.vars_from:
        if layer is UNKNOWN:
            layer = dict.fromkeys(declared, UNKNOWN)
        elif isinstance(layer, Secret):
            layer = {name: Secret(value) for name, value in layer.value.items()}
        # Like a tfvars file under plain tofu, a shared source may hold more than this module takes.
        if unused := sorted(layer.keys() - declared.keys()):
            call.log(f"not variables of this module, and left out: {', '.join(unused)}")
        values |= {
            name: _parsed(layer[name], declared[name]["type"]) for name in layer.keys() & declared.keys()
        }
    values |= spec.vars
    found = list(variables.problems(values, declared))
    # A root has tfvars files of its own, and an adoption lacks the outputs of modules that have no state.
    if not spec.root and not call.options.adopt_only:
        found += variables.missing(values, declared)
    if found:
        raise BridgeError("\n".join(f"vars.{dotted(each.path)}: {each.message}" for each in found))
    return {
        name: Secret(reveal(value)) if declared[name]["sensitive"] and is_known(value) else value
        for name, value in values.items()
    }


def _parsed(value: Any, wanted: Any) -> Any:
    """A ConfigMap holds only text, so a list or a map in one is JSON."""
    if isinstance(value, Secret):
        return Secret(_parsed(value.value, wanted))
    if isinstance(value, str) and isinstance(wanted, list):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _used_providers(call: Call, spec: Spec) -> dict[str, Any]:
    needed = spec.interface["needed_aliases"]
    if lacking := [alias for alias in needed if alias not in spec.providers]:
        raise BridgeError(f"the module needs the provider {', '.join(lacking)}. Add it under `providers`.")
    used = [*needed, *spec.interface["providers"]]
    # A cluster's settings are offered to every module, so only one that looks misspelt is remarked on.
    for key in spec.providers.keys() - {*used, *CONDA_FORGE_VERSIONS}:
        if "." not in key and (suggestion := did_you_mean(key, used)):
            call.warn(f'the module does not use a provider "{key}".{suggestion}')
    return {
        key: settings or {}
        for key, settings in spec.providers.items()
        if key in needed or key in spec.interface["providers"] or (spec.root and "." in key)
    }
