"""Where tofu runs: a root in its own folder, and a module's generated root in a view of the project's.

A root runs in a view too, of its own folder, when a command needs a file that the folder does not have.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from bridge.files import private_dir
from bridge.terraform import former_copy, lock_file, sources
from bridge.terraform.folder import UNSAVED, WorkFolder, leave_the_seat
from bridge.terraform.manifest import DATA
from bridge.terraform.view import Changes, View
from bridge.toolchain import cache_dir

_DEFAULT_STATES = ("terraform.tfstate", "terraform.tfstate.d")


@dataclass(frozen=True)
class Seat:
    cwd: Path
    variables: dict[str, str]


class Workplace:
    def __init__(self, folder: WorkFolder) -> None:
        self._folder, self._spec, self._project_dir = folder, folder.spec, folder.call.project_dir
        self.files: dict[str, Path] = {}
        """Those that are added, by their path from the root."""
        self.has_own_backend = False
        """Whether a root's own configuration says where its state is."""
        self.former_base: Path | None = None
        """What stood for the project's folder in format 1, where the state depends on that."""

    @cached_property
    def home(self) -> Path:
        """The folder that tofu takes for its working folder."""
        spec = self._spec
        if spec.root:
            is_local = spec.is_local
            return (
                sources.on_disk(self._project_dir, spec, spec.source) if is_local else self._folder.module_dir
            )
        return self._folder.kept if spec.is_built_in else sources.origin(self._project_dir, spec)

    def found(self, folder: str) -> Path:
        """Where one of the manifest's folders is on disk."""
        if self._spec.location and not self._spec.root and not folder.startswith(f"{DATA}/"):
            return sources.on_disk(self._project_dir, self._spec, folder)
        return Path(os.path.normpath(self.home.resolve() / self._folder.manifest.downloaded(folder)))

    @contextmanager
    def entered(self, subcommand: str) -> Iterator[Seat]:
        with ExitStack() as stack:
            stack.callback(leave_the_seat, self._folder.path)
            is_at_home = self._can_stay_at_home(subcommand) and stack.enter_context(
                lock_file.lent(self._folder.lock_file, self.home)
            )
            self._folder.manifest.spell(absolute=is_at_home)
            cwd, pwd = self._at_home() if is_at_home else self._in_a_view(subcommand, stack)
            # Provisioners inherit this. A view has `.terraform`, but `init` would make that path absolute.
            is_needed = is_at_home or subcommand in ("get", "init")
            data_dir = {"TF_DATA_DIR": str(self._folder.data_dir)} if is_needed else {}
            yield Seat(cwd, {"PWD": pwd, **data_dir})
            if subcommand in ("get", "init"):
                true_root = self.home.resolve() if self._spec.root else None
                self._folder.manifest.undo_the_views_links(cwd, true_root)

    def _can_stay_at_home(self, subcommand: str) -> bool:
        """A saved plan holds all of its configuration."""
        spec = self._spec
        if not spec.root or self._as_applied or spec.interface.get("tells_downloads", True):
            return False
        return subcommand == "apply" or (subcommand == "plan" and not self.files)

    def _at_home(self) -> tuple[Path, str]:
        unsaved = self.home / UNSAVED
        before = unsaved.stat().st_mtime_ns if unsaved.exists() else None
        self._folder.remember("seat", {"root": str(self.home), "unsaved": before})
        return self.home, self._former_name(self.home, self._project_dir.resolve()) or str(self.home)

    def _in_a_view(self, subcommand: str, stack: ExitStack) -> tuple[Path, str]:
        home = self.home.resolve()
        changes = {**self._surroundings(home, subcommand), **self._as_applied, **self._ours(home, stack)}
        if self.home != home:  # A root is named after the link that leads to it.
            changes[self.home] = Path(os.path.relpath(home, self.home.parent))
        view = View.of(home, changes)
        self._folder.remember("seat", {"view": view.model_dump(mode="json")})
        view.build()
        cwd = view.shown(home)
        if name := self._former_name(cwd, view.shown(self._project_dir.resolve())):
            return cwd, name
        if self._spec.location and not self._spec.root:
            return cwd, self._lasting_name(cwd, stack)
        # These read the configuration by its absolute path, and would miss what only the view has.
        if subcommand in ("state", "force-unlock") and (self.files or self._as_applied):
            return cwd, str(cwd)
        return cwd, view.posing_as(self.home)

    def _former_name(self, cwd: Path, project_dir: Path) -> str | None:
        """Format 1's name for the working folder, if that is needed. It lasts as long as the command."""
        spec, base = self._spec, self.former_base
        if base is None or (spec.root and not spec.is_local):
            return None
        name = Path(os.path.normpath(base / spec.source)) if spec.root else base
        is_in_the_project = spec.root and not spec.location
        folder, link = (project_dir, base) if is_in_the_project else (cwd, name)
        former_copy.put_up(link, folder, self._folder.path)
        return str(name)

    def _lasting_name(self, cwd: Path, stack: ExitStack) -> str:
        """No true folder has `_modules`, and `abspath()` must give the same in every run."""
        link = private_dir(cache_dir() / "views") / sha256(bytes(self._folder.path)).hexdigest()[:16]
        link.unlink(missing_ok=True)
        link.symlink_to(cwd)
        stack.callback(link.unlink)
        return str(link)

    def _surroundings(self, home: Path, subcommand: str) -> Changes:
        spec, changes = self._spec, dict[Path, Path | None]()
        if spec.location and not spec.root:
            own = (each for each in self._project_dir.iterdir() if not (home / each.name).exists())
            changes |= {home / each.name: each for each in own}
            changes[home / sources.ELSEWHERE] = Path(
                (self._project_dir / spec.location).parent.resolve().name
            )
        if not spec.root:  # The project's folder may be a root itself.
            hidden = (*sources.configuration_in(home), *sources.configuration_in(self._project_dir))
            changes |= {home / each.name: None for each in hidden}
        if subcommand == "init" and not self.has_own_backend:  # It would offer to move them to the backend.
            changes |= {home / each: None for each in _DEFAULT_STATES}
        return changes

    def _ours(self, home: Path, stack: ExitStack) -> Changes:
        folder = self._folder
        changes = {home / DATA: folder.data_dir, home / lock_file.NAME: folder.lock_file}
        changes[home / UNSAVED] = folder.unsaved_file
        for name, file in self.files.items():
            if not name.startswith(f"{DATA}/"):
                changes[self.found(name)] = file
            else:
                folder.remove_afterwards(link := self.found(name))
                link.symlink_to(file)
                stack.callback(link.unlink)
        return changes

    @cached_property
    def _as_applied(self) -> Changes:
        """What it takes to see the module's own folders as they were applied."""
        spec, kept = self._spec, self._folder.sources
        if not spec.as_applied or spec.is_built_in:
            return {}
        paths = {sources.on_disk(self._project_dir, spec, name): name for name in kept.files}
        changes: dict[Path, Path | None] = {
            path: Path(os.path.normpath(self._folder.kept / name))
            for path, name in paths.items()
            if name not in spec.written_files and not _holds(path, kept.files[name])
        }
        for name in spec.interface.get("folders", [spec.source] * spec.is_local):
            files = sources.configuration_in(sources.on_disk(self._project_dir, spec, name))
            changes |= {each: None for each in files if each not in paths}
        # Such a path may lead through a link, and the view's own folder is the one behind it.
        home = self.home.resolve()
        return {
            home / p.relative_to(self.home) if p.is_relative_to(self.home) else p: to
            for p, to in changes.items()
        }


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.read_bytes() == content
