"""Which clusters differ from what they were at a Git commit: in settings, files, pins, or upstream."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from bridge.errors import BridgeError
from bridge.settings import as_mapping
from bridge.terraform import closure
from bridge.terraform.hooks import scripts_of
from bridge.terraform.interface import Interface, inspect
from bridge.terraform.sources import configuration_in
from bridge.terraform.spec import Spec
from stacks.config import ClusterConfig, Config, load
from stacks.config.charts import charts_of
from stacks.config.graph import ancestors
from stacks.config.lockfile import FILE_NAME as LOCK_FILE
from stacks.config.lockfile import LockFile
from stacks.config.model import ModuleConfig
from stacks.fleet import pins
from stacks.manifests.files import Checkout
from stacks.manifests.project import files_of

_inspect = cache(inspect)


def changed_since(config: Config, ref: str) -> set[str]:
    """Compared with the files as they are now, committed or not. What cannot be compared has changed."""
    with _checked_out(config.dir, ref) as folder:
        try:
            before = _readings(load(folder / config.file.name))
        except (BridgeError, OSError):
            before = {}
    now = _readings(config)
    own = {name for name in config.clusters if name not in now or now[name] != before.get(name)}
    if _other_files_changed(config, ref):
        own |= {
            name
            for name, cluster in config.clusters.items()
            if name not in own
            and any(_tree(config.dir, each) is None for each in cluster.enabled_modules.values())
        }
    return {name for name in config.clusters if own & {name, *ancestors(config.order, name)}}


def _readings(config: Config) -> dict[str, object]:
    lock, readings = LockFile.read(config.dir), dict[str, object]()
    checkout = Checkout(config.dir)
    for name, cluster in config.clusters.items():
        try:
            readings[name] = [
                (config.project, config.toolchain, config.state_of(cluster), cluster),
                {each.name for each in config.clusters.values() if each.gitops.hub == name},
                list(_files(config.dir, cluster)),
                _pins(cluster, lock),
                files_of(checkout, cluster).digests,
            ]
        except (BridgeError, OSError):
            continue
    return readings


def _files(project_dir: Path, cluster: ClusterConfig) -> Iterator[object]:
    named = [cluster.access.ca_file, *cluster.policies, *cluster.gitops.consumers]
    named += [each.path for each in cluster.value_sources]
    for module in cluster.enabled_modules.values():
        named += scripts_of(_spec(module), project_dir)
        for folder in _tree(project_dir, module) or ():
            yield [(each.name, each.read_bytes()) for each in configuration_in(folder)]
    for path in (project_dir / Path(each).expanduser() for each in named if each):
        for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
            yield file.relative_to(path), file.read_bytes()


def _spec(module: ModuleConfig) -> Spec:
    hooks = as_mapping(module.hooks) if module.hooks else {}
    return Spec(source=module.source, root=module.root, hooks=hooks, command=module.command)


def _tree(project_dir: Path, module: ModuleConfig) -> list[Path] | None:
    """The folders of a module that reads nothing but their configuration. None if that is not proven."""
    if module.root or not module.source.startswith((".", "/")):
        return None
    if closure.doubt(replace(_spec(module), interface={"opening": ""}), {}):
        return None
    folders = [(project_dir / module.source).resolve()]
    for folder in folders:
        found = _inspect(folder)
        if not all(each.startswith(("./", "../")) for each in found["calls"].values()):
            return None
        if closure.opening([folder], found["providers"].values()) or _computes_a_source(folder, found):
            return None
        folders += [
            called for each in found["calls"].values() if (called := (folder / each).resolve()) not in folders
        ]
    return folders


def _other_files_changed(config: Config, ref: str) -> bool:
    """Any but the project's own settings, which are compared as such, and what `up` writes."""
    top = Path(_git(config.dir, "rev-parse", "--show-toplevel").strip())
    listed = _git(top, "diff", "--name-only", "--no-renames", "-z", ref, "--")
    listed += _git(top, "ls-files", "--others", "--exclude-standard", "-z")
    ours = {each.resolve() for each in (*config.files, config.dir / LOCK_FILE)}
    paths = (top / each for each in listed.split("\0") if each)
    return any(
        each not in ours and ".stacks" not in each.parts and each.parent.parts[-2:] != ("gitops", "values")
        for each in paths
    )


def _computes_a_source(folder: Path, found: Interface) -> bool:
    return not all(closure.mentions([folder], re.escape(f'"{each}"')) for each in found["calls"].values())


def _pins(cluster: ClusterConfig, lock: LockFile) -> object:
    charts = lock.charts_of(cluster.id)
    return pins.providers_for(cluster, lock), [charts.get(each.name) for each in charts_of(cluster)]


@contextmanager
def _checked_out(project_dir: Path, ref: str) -> Iterator[Path]:
    """The project's folder at that commit."""
    _git(project_dir, "rev-parse", "--git-dir")
    checkout = Checkout(project_dir)
    if (commit := checkout.commit(ref)) is None:
        raise BridgeError(f'Git has no commit "{ref}". In a shallow clone, fetch it first.')
    with tempfile.TemporaryDirectory() as scratch:
        yield checkout.within(checkout.copy_at(commit, Path(scratch))).project_dir


def _git(folder: Path, *arguments: str) -> str:
    reply = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if reply.returncode:
        raise BridgeError(f"--changed-since needs Git, which says: {reply.stderr.strip()}")
    return reply.stdout
