"""Check out the commit that a Job is to run, and load it with the ClusterStack's spec laid over it.

`stacks operator job` calls this first. For a lone `module`, it generates the stacks.yaml.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError, did_you_mean
from bridge.files import write_atomically
from gitops.limits import shorten
from gitops.text import to_yaml
from stacks.config import ClusterConfig, Config, load
from stacks.config.load import FILE_NAME
from stacks.config.model import VarsSource
from stacks.operator import git
from stacks.operator.protocol import Order, PodFiles
from stacks.operator.resource import Action, Module, VarsFrom

MODULE = "main"
"""The name of the short form's one module."""


def prepare(order: Order, action: Action, files: PodFiles) -> tuple[Config, ClusterConfig]:
    spec, home = order.spec, files.work / "project"
    folder = _check_out(order, files, home / "source")
    if spec.module:
        config = _around_module(order, spec.module, folder, home)
    elif folder and (folder / FILE_NAME).exists():
        config = load(folder / FILE_NAME)
    else:
        raise BridgeError(f"there is no {FILE_NAME} at source.path. To run a module alone, give `module`.")
    (cluster,) = config.select([spec.cluster or order.name])
    cluster = _with_vars(cluster, order, files, lenient=action == "destroy").model_copy(
        update={
            "approve_plan": spec.approve_plan or cluster.approve_plan,
            "disable_drift_detection": spec.disable_drift_detection or cluster.disable_drift_detection,
        }
    )
    return replace(config, clusters={**config.clusters, cluster.name: cluster}), cluster


def _check_out(order: Order, files: PodFiles, root: Path) -> Path | None:
    source = order.spec.source
    if source is None:
        return None
    if order.revision is None:
        raise BridgeError("no commit of this source was ever run. Set source.revision to a full commit id.")
    credentials = git.Credentials.model_validate_json((files.given / "credentials.json").read_bytes())
    git.check_out(source, order.revision, credentials, root)
    os.chdir(root)  # Messages then name files as the repository does.
    os.environ.update(git.for_modules(source, credentials, files.work / "git"))
    folder = (root / source.path.lstrip("/")).resolve()
    if not folder.is_relative_to(root.resolve()) or not folder.is_dir():
        raise BridgeError(
            f'source.path: the repository has no folder "{source.path}" at {order.revision[:12]}.'
        )
    return folder


def _around_module(order: Order, module: Module, folder: Path | None, home: Path) -> Config:
    assert order.state is not None
    source = f"./{folder.relative_to(home.resolve())}" if folder else module.source
    document = {
        # A project of its own, or the others in the store would count as clusters that have left this one.
        "project": shorten(f"{order.namespace}.{order.name}", 100),
        "state": order.state.model_dump(by_alias=True, exclude_none=True),
        "toolchain": order.toolchain,
        "clusters": {order.name: {"modules": {MODULE: {"source": source, "version": module.version}}}},
    }
    write_atomically(home / FILE_NAME, to_yaml(document).replace("${{", "$${{").encode())
    config = load(home / FILE_NAME)
    # These stay out of the file, where `${{ }}` would read the pod's environment.
    cluster = config.clusters[order.name]
    given = cluster.modules[MODULE].model_copy(update={"vars": module.vars, "providers": module.providers})
    return replace(config, clusters={order.name: cluster.model_copy(update={"modules": {MODULE: given}})})


def _with_vars(cluster: ClusterConfig, order: Order, files: PodFiles, *, lenient: bool) -> ClusterConfig:
    """A teardown uses the variables that were applied, so it must not fail for objects that went first."""
    modules = dict(cluster.modules)
    for index, origin in enumerate(order.spec.vars_from):
        if origin.module and origin.module not in modules and not lenient:
            suggestion = did_you_mean(origin.module, modules)
            raise BridgeError(f'varsFrom: there is no module named "{origin.module}".{suggestion}')
        file = files.work / "vars" / f"{index}.json"
        values = _values(origin, files.vars_from(index), optional=origin.optional or lenient)
        write_atomically(file, json.dumps(values).encode())
        layer = VarsSource(file=str(file), sensitive=origin.secret is not None)
        for name, module in modules.items():
            if origin.module in (None, name):
                modules[name] = module.model_copy(update={"vars_from": [*module.vars_from, layer]})
    return cluster.model_copy(update={"modules": modules})


def _values(origin: VarsFrom, mount: Path, *, optional: bool) -> dict[str, Any]:
    what = f"the Secret {origin.secret}" if origin.secret else f"the ConfigMap {origin.config_map}"
    advice = "To go on without it, set `optional: true`."
    keys = {each.name: each for each in mount.iterdir() if not each.name.startswith("..")}
    if not keys and not optional:
        raise BridgeError(f"varsFrom: {what} is missing or empty. {advice}")
    values = {}
    for entry in keys if origin.vars_keys is None else origin.vars_keys:
        key, _, variable = entry.partition(":")
        if key in keys:
            try:
                values[variable or key] = keys[key].read_bytes().decode()
            except UnicodeDecodeError:
                raise BridgeError(
                    f'varsFrom: "{key}" in {what} is not text. Leave it out with varsKeys.'
                ) from None
        elif not optional:
            raise BridgeError(f'varsFrom: {what} has no key "{key}".{did_you_mean(key, keys)} {advice}')
    return values
