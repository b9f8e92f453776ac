"""The entries that a view hides or replaces, besides our generated files. `workplace` applies them."""

import os
from pathlib import Path

from bridge.terraform import sources
from bridge.terraform.folder import WorkFolder
from bridge.terraform.spec import Spec

Overlay = dict[Path, Path | None]


def around_a_module(spec: Spec, project_dir: Path, home: Path) -> Overlay:
    """Hide the project's own Terraform files, and make a module with an absolute path reachable."""
    if spec.root:
        return {}
    changes: Overlay = {}
    if spec.location:  # Its paths lead from two folders above it, and its variables' from the project's.
        changes |= {
            home / each.name: each for each in project_dir.iterdir() if not (home / each.name).exists()
        }
        parent = (project_dir / spec.location).parent.resolve().name
        if parent != sources.ELSEWHERE:
            changes[home / sources.ELSEWHERE] = Path(parent)
    # The project's folder may be a root itself.
    hidden = (*sources.configuration_in(home), *sources.configuration_in(project_dir))
    return changes | {home / each.name: None for each in hidden}


def as_applied(folder: WorkFolder, home: Path) -> Overlay:
    """For drift and teardown: show the module's folders as they were applied, from the kept files."""
    spec, project_dir = folder.spec, folder.call.project_dir
    if not spec.as_applied or spec.is_built_in:
        return {}
    kept = folder.sources.files
    paths = {sources.on_disk(project_dir, spec, name): name for name in kept}
    changes: Overlay = {
        path: Path(os.path.normpath(folder.kept / name))
        for path, name in paths.items()
        if name not in spec.written_files and not (path.is_file() and path.read_bytes() == kept[name])
    }
    for name in spec.interface.get("folders", [spec.source] * spec.is_local):
        files = sources.configuration_in(sources.on_disk(project_dir, spec, name))
        changes |= {each: None for each in files if each not in paths}
    # Such a path may lead through a link, and the view's own folder is the one behind it.
    return {
        home.resolve() / path.relative_to(home) if path.is_relative_to(home) else path: target
        for path, target in changes.items()
    }
