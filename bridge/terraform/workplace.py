"""Choose and prepare the working folder of each command that `tofu` runs.

The true folder is a root's own or, for a module, the project's. We write no configuration there, so a plan
that needs our generated files runs in a view, a temporary mirror of it. Providers and provisioners still run
in the true folder wherever they can.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.files import private_dir
from bridge.terraform import closure, former_copy, launchers, loans, lock_file, overlays, pipes, sources
from bridge.terraform.folder import WorkFolder, borrower_name, leave_the_seat
from bridge.terraform.loans import UNSAVED
from bridge.terraform.manifest import DATA
from bridge.terraform.view import Changes, View
from bridge.toolchain import cache_dir

_DEFAULT_STATES = ("terraform.tfstate", "terraform.tfstate.d")


@dataclass(frozen=True)
class Seat:
    """Where one tofu command and its providers run, and the environment variables that it needs there."""

    cwd: Path
    providers_cwd: Path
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
        self.runs_remotely = False
        self.missed_a_file = False
        """Whether a provider made an entry in the true folder that the last plan's view did not show."""
        self._is_plain = False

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
        folder, acts = self._folder, subcommand in ("plan", "apply")
        if subcommand == "plan":  # Its apply must be set up in the same way.
            self._is_plain = self._can_be_plain()
        is_launched = acts and not self._is_plain and self._has_programs
        is_at_home = (acts and self._is_plain) or (is_launched and subcommand == "apply")
        variables = {}
        with ExitStack() as stack:
            stack.callback(leave_the_seat, folder.path)
            folder.manifest.spell(absolute=is_at_home and not self._links)
            if is_launched:
                variables["TF_CLI_CONFIG_FILE"] = str(launchers.cli_config(folder, self._true_folder))
            if is_at_home or is_launched:
                self._note(home=str(self._true_folder), links=self._links)
                stack.enter_context(loans.linked(folder.call, self._true_folder, self._links))
            before = self._entries()
            cwd, variables["PWD"] = (self._at_home if is_at_home else self._in_a_view)(subcommand, stack)
            # Provisioners inherit this. A view has `.terraform`, but `init` would make that path absolute.
            if is_at_home or subcommand in ("get", "init"):
                variables["TF_DATA_DIR"] = str(folder.data_dir)
            yield Seat(cwd, self._true_folder if is_launched else cwd, variables)
            self.missed_a_file = is_launched and not is_at_home and bool(self._entries() - before)
            if subcommand in ("get", "init"):
                folder.manifest.undo_the_views_links(cwd, self.home.resolve() if self._spec.root else None)

    @property
    def _true_folder(self) -> Path:
        return self.home if self._spec.root else self._project_dir.resolve()

    def _can_be_plain(self) -> bool:
        """Whether a root can be planned in its own folder, with no view."""
        ours = self._folder.lock_file
        if not self._spec.root or self.files or self._as_applied or (self._links and not self._has_programs):
            return False
        own = lock_file.own_in(self.home)
        return own == ours.read_bytes() if own is not None else not lock_file.read(ours)

    @cached_property
    def _has_programs(self) -> bool:
        """Whether the module may run programs, such as provisioners, and can do so in the true folder."""
        spec, true_folder = self._spec, self._true_folder
        if spec.is_built_in or self._as_applied or self.runs_remotely:
            return False
        # Links mean taking turns, which is not worth it for a provider that is merely unknown.
        if not spec.interface.get("runs_programs" if self._links else "may_run_programs", True):
            return False
        if spec.root:
            return True
        taken = true_folder / sources.ELSEWHERE
        return not (
            # A plan is applied with the `encryption` block that is in the folder.
            closure.mentions([true_folder], r"\bencryption\b\W*\{")
            or (taken.name in self._links and taken.exists() and not taken.is_symlink())
            or (self.home != true_folder and spec.interface["climbs"])
        )

    @property
    def _links(self) -> dict[str, str]:
        """Those that the true folder needs for `path.module` to lead to the module."""
        spec, downloads = self._spec, self._folder.data_dir / "modules"
        if not spec.interface.get("uses_its_path", True):
            return {}
        keys = (key for key in self._folder.manifest.read() if (downloads / key).exists())
        links = {f"{DATA}/modules/{key}": str(downloads / key) for key in keys}
        if spec.location and not spec.root:
            parent = (self._project_dir / spec.location).parent.resolve()
            if parent != self._true_folder / sources.ELSEWHERE:
                links[sources.ELSEWHERE] = str(parent)
        return links

    def _entries(self) -> set[str]:
        return {each.name for each in self._true_folder.glob("*")} - {UNSAVED, DATA, sources.ELSEWHERE}

    def _note(self, **parts: object) -> None:
        """Record what `leave_the_seat` must undo."""
        self._folder.remember("seat", (self._folder.recall("seat") or {}) | parts)

    def _at_home(self, subcommand: str, stack: ExitStack) -> tuple[Path, str]:
        if subcommand == "apply":
            loans.bar_the_unsaved_file(self._true_folder, borrower_name(self._folder.path))
        if name := self._former_name(self._true_folder, self._project_dir.resolve()):
            return self._true_folder, name
        is_named = self._spec.location and not self._spec.root
        return self._true_folder, self._lasting_name(self._true_folder, stack) if is_named else str(
            self._true_folder
        )

    def _in_a_view(self, subcommand: str, stack: ExitStack) -> tuple[Path, str]:
        home = self.home.resolve()
        surroundings = overlays.around_a_module(self._spec, self._project_dir, home)
        if subcommand == "init" and not self.has_own_backend:  # It would offer to move them to the backend.
            surroundings |= {home / each: None for each in _DEFAULT_STATES}
        changes = {**surroundings, **self._as_applied, **self._ours(home, subcommand, stack)}
        if self.home != home:  # A root is named after the link that leads to it.
            changes[self.home] = Path(os.path.relpath(home, self.home.parent))
        view = View.of(home, changes)
        self._note(view=view.model_dump(mode="json"))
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
        """A fixed symlink to `cwd`, for a module that is named by an absolute path.

        No true folder has its `_modules`, and `abspath()` must give the same in every run.
        """
        link = private_dir(cache_dir() / "views") / borrower_name(self._folder.path)
        link.unlink(missing_ok=True)
        link.symlink_to(cwd)
        stack.callback(link.unlink)
        return str(link)

    def _ours(self, home: Path, subcommand: str, stack: ExitStack) -> Changes:
        folder = self._folder
        changes = {home / DATA: folder.data_dir, home / lock_file.NAME: folder.lock_file}
        changes[home / UNSAVED] = folder.unsaved_file
        if (
            subcommand == "plan" and self._has_programs
        ):  # A plan is applied only with the lock file that it was made with.
            changes[home / lock_file.NAME] = self._true_folder / lock_file.NAME
        for name, written in self.files.items() if subcommand != "apply" else ():
            is_hidden = subcommand == "plan" and self._spec.interface.get("lists_files")
            file = stack.enter_context(pipes.serving(written)) if is_hidden else written
            if not name.startswith(f"{DATA}/"):
                changes[self.found(name)] = file
            else:
                folder.remove_afterwards(link := self.found(name))
                link.symlink_to(file)
                stack.callback(link.unlink)
        return changes

    @cached_property
    def _as_applied(self) -> Changes:
        return overlays.as_applied(self._folder, self.home)
