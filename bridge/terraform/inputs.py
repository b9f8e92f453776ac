"""Turn a module's declared inputs into the `Spec` that Pulumi stores. `handler` calls `complete`.

That checks its variables and providers, makes its paths independent of the machine, and adds its interface
and its files.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError, Refused, did_you_mean
from bridge.plugin.call import Call
from bridge.providers import CONDA_FORGE_VERSIONS
from bridge.terraform import sources, variables
from bridge.terraform.discovery import discover
from bridge.terraform.environment import executor_is
from bridge.terraform.hooks import scripts_of
from bridge.terraform.spec import Spec
from bridge.values import UNKNOWN, Keys, Secret, dotted, is_known, leaves, reveal, to_json

_BUILT_IN_MODULES = Path(__file__).parents[2] / "components"


def complete(call: Call, old: Spec | None, declared: Spec) -> Spec:
    owner = f"{call.project}/{call.stack}/{call.name}"
    spec = replace(declared, owner=owner, state_key=old.state_key if old else state_key_of(owner))
    if old and old.root != spec.root:
        raise Refused("`root` cannot change, since the two kinds keep different states. Use a new name.")
    if spec.encryption and not executor_is(spec, "opentofu", (1, 9)):
        raise BridgeError("`state.encryption` needs OpenTofu 1.9 or later as the executor.")
    is_built_in = Path(spec.source).is_relative_to(_BUILT_IN_MODULES)
    spec = _described(call, _located(call.project_dir, spec), old, is_built_in=is_built_in)
    spec = replace(
        spec,
        vars=_checked_vars(call, spec),
        vars_from=[],
        written={},
        # What was a credential may still be valid, and what is stored may still sign in with it.
        credential_outputs=sorted({*spec.credential_outputs, *(old.credential_outputs if old else ())}),
        providers=_used_providers(call, spec, old),
    )
    return replace(spec, location=None, is_built_in=True) if is_built_in else spec


def with_the_files_on_disk(call: Call, applied: Spec) -> Spec:
    """A local module as it was applied, but for its files. It keeps the stored ones if its folder is gone."""
    if applied.is_built_in or not applied.is_local:
        return applied
    if not sources.on_disk(call.project_dir, applied, applied.source).is_dir():
        return applied
    return _described(call, replace(applied, as_applied=False, written_files=()), applied, is_built_in=False)


def local_files(project_dir: Path, spec: Spec) -> sources.Sources:
    return sources.collect(project_dir, spec, scripts_of(spec, project_dir))


def state_key_of(owner: str) -> str:
    """Safe as a file's path and as an object's key, and distinct for distinct names."""
    project, stack, name = owner.split("/", 2)
    return f"{project}/{stack}/" + re.sub(r"[^A-Za-z0-9_.-]|^\.", lambda found: f"~{ord(found[0]):x}~", name)


def _located(project_dir: Path, spec: Spec) -> Spec:
    folder = Path(spec.source)
    if not (spec.is_local or folder.is_absolute()):
        return spec
    check_folder(project_dir / folder, spec)
    inside = folder.relative_to(project_dir) if folder.is_relative_to(project_dir) else folder
    location = str(inside) if folder.is_absolute() else None
    return replace(spec, source=sources.portable_name(spec.source), location=location)


def _described(call: Call, spec: Spec, old: Spec | None, *, is_built_in: bool) -> Spec:
    """With its interface and its files. Tofu is asked again unless nothing can have changed its answer."""
    values = _plain_values(spec)
    given = "" if is_built_in else sha256(to_json(values).encode()).hexdigest()[:16]
    if old and (old.source, old.version) == (spec.source, spec.version) and _still_holds(old, given):
        same = replace(spec, interface=old.interface, files=old.files, files_digest=old.files_digest)
        if local_files(call.project_dir, same).digest == old.files_digest:
            return same
    interface = discover(call, spec, old, values)
    spec = replace(spec, interface={**interface, "given": given if interface["calls"] else ""})
    kept = local_files(call.project_dir, spec)
    return replace(spec, files=Secret(kept.pack()), files_digest=kept.digest)


def _still_holds(old: Spec, given: str) -> bool:
    """Whether the stored interface can be reused without asking tofu.

    The source of a called module may depend on variables, and a root has variables besides those that we
    give.
    """
    interface = old.interface
    if "folders" not in interface or any(each["branch"] for each in interface["commits"].values()):
        return False
    if old.root and not old.is_local:
        return not interface["calls"]
    return not interface["calls"] or (not old.root and interface["given"] == given)


def _plain_values(spec: Spec) -> dict[str, Any]:
    """Those that a module's source may depend on."""
    values: dict[str, Any] = {}
    for layer in (*spec.vars_from, spec.vars):
        values |= layer if isinstance(layer, dict) else {}
    return {
        name: value
        for name, value in values.items()
        if is_known(value) and not any(isinstance(leaf, Secret) for _, leaf in leaves(value))
    }


def check_folder(folder: Path, spec: Spec) -> None:
    if not folder.is_dir():
        raise BridgeError(f'its source "{spec.source}" is not a folder.')
    if not sources.configuration_in(folder):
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


def _checked_vars(call: Call, spec: Spec) -> dict[str, Any]:
    declared = spec.interface["variables"]
    values: dict[str, Any] = {}
    offered: set[str] = set()
    for layer in spec.vars_from:
        if layer is UNKNOWN:
            layer = dict.fromkeys(declared, UNKNOWN)
        elif isinstance(layer, Secret):
            layer = {name: Secret(value) for name, value in layer.value.items()}
        offered |= layer.keys()
        # Like a tfvars file under plain tofu, a shared source may hold more than this module takes.
        if unused := sorted(layer.keys() - declared.keys()):
            call.log(f"not variables of this module, and left out: {', '.join(unused)}")
        values |= {
            name: _parsed(layer[name], declared[name]["type"]) for name in layer.keys() & declared.keys()
        }
    values |= spec.vars
    found = list(variables.problems(values, declared))
    for typo in variables.typos(values, declared):
        if _is_a_literal(spec, typo.path):
            found.append(typo)
        else:
            call.warn(f"vars.{dotted(typo.path)}: {typo.message}")
    # A root has tfvars files of its own, and an adoption lacks the outputs of modules that have no state.
    if not spec.root and not call.options.adopt_only:
        hint = f" Its sources have only {', '.join(sorted(offered))}." if offered else ""
        found += [replace(each, message=each.message + hint) for each in variables.missing(values, declared)]
    if found:
        raise BridgeError("\n".join(f"vars.{dotted(each.path)}: {each.message}" for each in found))
    return {
        name: Secret(reveal(value)) if declared[name]["sensitive"] and is_known(value) else value
        for name, value in values.items()
    }


def _is_a_literal(spec: Spec, path: Keys) -> bool:
    """Whether the attribute's name was written by hand, whatever its value."""
    references = {tuple(each) for each in spec.written.get("references", ())}
    above = {path[:length] for length in range(len(path))}
    return bool(spec.written) and path[0] in spec.vars and not above & references


def _parsed(value: Any, wanted: Any) -> Any:
    """A ConfigMap holds only text, so a list or a map in one is JSON."""
    if isinstance(value, Secret):
        return Secret(_parsed(value.value, wanted))
    if isinstance(value, str) and isinstance(wanted, list):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _used_providers(call: Call, spec: Spec, old: Spec | None) -> dict[str, Any]:
    needed = spec.interface["needed_aliases"]
    if lacking := [alias for alias in needed if alias not in spec.providers]:
        raise BridgeError(f"the module needs the provider {', '.join(lacking)}. Add it under `providers`.")
    used = [*needed, *spec.interface["providers"]]
    # A cluster's settings are offered to every module, so only one that looks misspelt is remarked on.
    for key in spec.providers.keys() - {*used, *CONDA_FORGE_VERSIONS}:
        if "." not in key and (suggestion := did_you_mean(key, used)):
            call.warn(f'the module does not use a provider "{key}".{suggestion}')
    # An alias that has left the module must still be configured to destroy what it made.
    former = old.providers if old and not spec.root else {}
    return {
        key: settings or {}
        for key, settings in spec.providers.items()
        if key in used or key in former or (spec.root and "." in key)
    }
