"""`stacks eject`: write an applied module as a plain root, which uses the same state without this tool."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.errors import Refused
from bridge.files import private_dir, write_atomically
from bridge.kube.late_credentials import provider_settings
from bridge.plugin.call import Call
from bridge.plugin.handler import Stored
from bridge.terraform import encryption, lock_file, pins, sources
from bridge.terraform.configuration import BACKEND_FILE, CALL, VARIABLES_FILE, Additions, Configuration
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Result, Spec, as_applied

_NEVER_LINKED = re.compile(r"\.(git|stacks|terraform.*)|(terraform|errored)\.tfstate.*")


def eject(call: Call, stored: Stored, target: Path) -> tuple[Path, list[str]]:
    """The folder to run in, and the commands that plan there."""
    if target.exists() and any(target.iterdir()):
        raise Refused(f"{target} is not empty. Name a new folder.")
    with Runner.open(call, as_applied(stored)) as runner:
        if runner.spec.root:
            runner.init()
        backend = runner.backend_in_use if runner.backend_in_use.type == "local" else runner.backend
        spec, root = _write_sources(runner, private_dir(target))
    additions = Additions(imports=False, providers=provider_settings(call, spec.providers))
    documents = Configuration(spec, backend, call.project_dir, call.environ).files(additions)
    for name, document in (documents | _encryption(call, spec)).items():
        if document:
            write_atomically(root / name, f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode())
    if not (root / lock_file.NAME).exists():
        used = Result.from_outputs(stored.outputs).providers
        pins.write(root, used, with_hashes=True)
    program = "tofu" if spec.executor == "opentofu" else "terraform"
    is_outvoted = any(each.name > VARIABLES_FILE for each in root.glob("*.auto.tfvars*"))
    values = f" -var-file={VARIABLES_FILE}" * (is_outvoted and (root / VARIABLES_FILE).exists())
    return root, [
        f"{program} init{values}" + f" -backend-config={BACKEND_FILE}" * (root / BACKEND_FILE).exists(),
        *([f"{program} workspace select {spec.workspace}"] if spec.workspace else []),
        f"{program} plan{values}",
    ]


def _encryption(call: Call, spec: Spec) -> dict[str, Any]:
    block = spec.encryption and json.loads(encryption.configuration(spec.encryption, (), call.environ))
    return {"encryption.tf.json": {"terraform": {"encryption": block}}} if block else {}


def _write_sources(runner: Runner, target: Path) -> tuple[Spec, Path]:
    """The spec with its source as seen from the new root, and that root."""
    spec, folder, kept = runner.spec, runner.folder, runner.folder.sources
    if spec.root and not spec.is_local:
        package = runner.downloads.package.data_dir / "modules" / CALL
        shutil.copytree(
            package, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", ".terraform")
        )
        return spec, target / folder.module_dir.relative_to(package)
    project_dir = runner.call.project_dir
    reads_more = bool(spec.interface.get("opening")) and not spec.is_built_in
    if spec.root:
        places = {name: sources.on_disk(project_dir, spec, name) for name in kept.files}
        around = [project_dir.resolve()] * reads_more
        top = Path(os.path.commonpath([runner.place.home, *places.values(), *around]))
        kept.write_each({name: target / path.relative_to(top) for name, path in places.items()})
        root = target / runner.place.home.relative_to(top)
        if reads_more:
            _link_the_rest(top, target, root)
        return spec, root
    # Sources above the project's folder need room above its copy.
    base = target.joinpath(*["sources"] * kept.depth)
    kept.write(base)
    home = sources.origin(project_dir, spec)
    for level in range(kept.depth + 1) if reads_more else ():
        _link_the_rest(
            (home / ("../" * level)).resolve(), Path(os.path.normpath(base / ("../" * level))), target
        )
    if spec.is_local:
        return replace(spec, source=f"./{os.path.relpath(base / spec.source, target)}"), target
    if commit := spec.interface.get("commits", {}).get(CALL):
        address, _, query = spec.source.partition("?")
        others = [each for each in query.split("&") if each and not each.startswith(("ref=", "depth="))]
        pinned = f"{address}?{'&'.join([*others, 'ref=' + commit['id']])}"
        spec = replace(spec, source=pinned) if commit["branch"] else spec
    return spec, target


def _link_the_rest(real: Path, written: Path, root: Path) -> None:
    """Symlink the project's other files around the ejected root, since the module may read any of them."""
    for entry in real.iterdir() if real.is_dir() else ():
        place = written / entry.name
        if place.is_dir() and not place.is_symlink():
            _link_the_rest(entry, place, root)
        elif not (
            os.path.lexists(place)
            or sources.is_configuration(entry.name)
            or (_NEVER_LINKED.fullmatch(entry.name) and (written == root or entry.name.startswith(".")))
            or root.is_relative_to(entry)
        ):
            place.symlink_to(entry)
