"""Write what was applied as a plain root, which works on the same state with no part of this package."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

from bridge.errors import Refused
from bridge.files import private_dir, write_atomically
from bridge.plugin.call import Call
from bridge.plugin.handler import Stored
from bridge.terraform import lock_file, pins
from bridge.terraform.configuration import BACKEND_FILE, Additions, Configuration
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Result, Spec


def eject(call: Call, stored: Stored, target: Path) -> tuple[Path, list[str]]:
    """The folder to run in, and the commands that plan there."""
    if target.exists() and any(target.iterdir()):
        raise Refused(f"{target} is not empty. Name a new folder.")
    spec = Spec.from_inputs(stored.inputs)
    with Runner.open(call, spec) as runner:
        backend = runner.backend
        spec, root = _write_sources(runner, private_dir(target))
    for name, document in (
        Configuration(spec, backend, call.project_dir, call.environ).files(Additions(imports=False)).items()
    ):
        if document:
            write_atomically(root / name, f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode())
    if not (root / lock_file.NAME).exists():
        used = Result.from_outputs(stored.outputs).providers
        pins.write(root, used, with_hashes=True)
    program = "tofu" if spec.executor == "opentofu" else "terraform"
    return root, [
        f"{program} init" + (f" -backend-config={BACKEND_FILE}" if (root / BACKEND_FILE).exists() else ""),
        *([f"{program} workspace select {spec.workspace}"] if spec.workspace else []),
        f"{program} plan",
    ]


def _write_sources(runner: Runner, target: Path) -> tuple[Spec, Path]:
    """The spec with its source as seen from the new root, and that root."""
    spec, folder, sources = runner.spec, runner.folder, runner.folder.sources
    if spec.root and not spec.is_local:
        package = folder.project_copy / ".terraform" / "modules" / "this"
        shutil.copytree(
            package, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", ".terraform")
        )
        return spec, target / folder.module_dir.relative_to(package)
    if spec.root:
        return spec, sources.write_around(spec.source, target, runner.call.project_dir)
    # Sources above the project's folder need room above its copy.
    base = target.joinpath(*["sources"] * sources.depth)
    sources.write(base, runner.call.project_dir)
    if spec.is_local:
        spec = replace(spec, source=f"./{os.path.relpath(base / spec.source, target)}")
    return spec, target
