"""Ask tofu what a module is made of: its variables and outputs, its providers, folders and commits."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from bridge.plugin.call import Call
from bridge.terraform import closure, sources
from bridge.terraform.commits import Commit
from bridge.terraform.configuration import CALL
from bridge.terraform.downloads import PACKAGE
from bridge.terraform.interface import Interface, inspect
from bridge.terraform.manifest import DATA
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Spec
from bridge.terraform.tofu import TofuError
from bridge.values import is_known


def discover(call: Call, spec: Spec, old: Spec | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """The spec's `interface`. A branch is taken as it is now, and a tag or a version as it was applied."""
    is_same = old is not None and (old.source, old.version) == (spec.source, spec.version)
    before = old.interface if old and is_same else {}
    fixed = {key: each for key, each in before.get("commits", {}).items() if not each["branch"]}
    spec = replace(spec, interface={"version": before.get("version")})
    found: dict[str, Any] = {"dir": posixpath.normpath(spec.source), "version": None, "commits": {}}
    if not spec.is_local:
        with Runner.open(call, spec) as runner:
            if not is_same:
                runner.downloads.forget()
            found |= _download_the_root(runner, fixed) if spec.root else {}
    with Runner.open(call, replace(spec, interface={**spec.interface, **found})) as runner:
        tree = _Tree(runner, fixed, values)
        found = {
            **tree.interface(),
            **found,
            **tree.described(),
            "commits": found["commits"] | tree.commits(),
        }
    if old and not spec.root:
        # A provider that has left the module must still be configured to destroy what it made.
        found["providers"] = old.interface["providers"] | found["providers"]
    return found


def _download_the_root(runner: Runner, fixed: Mapping[str, Commit]) -> dict[str, Any]:
    downloads = runner.downloads
    downloads.forget_branches(downloads.package)
    downloads.get_the_root(fixed)
    commits = downloads.clones(downloads.package).commits([CALL])
    return {
        "dir": downloads.package.folders()[CALL],
        "version": downloads.package.read()[CALL].get("Version"),
        "commits": {PACKAGE: commits[CALL]} if commits else {},
    }


class _Tree:
    """A module and all that it calls."""

    def __init__(self, runner: Runner, fixed: Mapping[str, Commit], values: Mapping[str, Any]) -> None:
        self._runner, self._spec, self._manifest = runner, runner.spec, runner.folder.manifest
        self._top = "" if self._spec.root else CALL
        self._inspect = cache(lambda folder: inspect(runner.place.found(folder), values))
        self._folders = {self._top: "." if self._spec.root else self._spec.interface["dir"]}
        """By the path of its calls, as the manifest has them."""
        if (self._spec.is_local or self._spec.root) and not self._inspect(self._folders[self._top])["calls"]:
            return
        if self._spec.root:
            runner.hook("preInit")
        runner.downloads.forget_branches(self._manifest)
        try:
            runner.downloads.get_the_calls(fixed, values)
        except TofuError:
            if self._spec.root and not is_known([self._spec.vars, self._spec.vars_from]):
                return  # Its plan waits for those values anyway.
            raise
        self._add(self._top, self._manifest.folders())

    def interface(self) -> Interface:
        everywhere: dict[str, str] = {}
        for folder in reversed(self._folders.values()):
            everywhere |= self._inspect(folder)["providers"]
        top = self._inspect(self._folders[self._top])
        # A source may hold a credential.
        return {**top, "providers": everywhere, "calls": dict.fromkeys(top["calls"], "")}

    def commits(self) -> dict[str, Commit]:
        return self._runner.downloads.clones(self._manifest).commits(self._folders)

    def described(self) -> dict[str, Any]:
        spec, found = self._spec, self._runner.place.found
        folders = sorted(set(self._folders.values()))
        local = [each for each in folders if not each.startswith(f"{DATA}/")]
        in_place = [] if spec.location and not spec.root else local
        names = map(self._name_of, local)
        providers = self.interface()["providers"].values()
        described = {
            "folders": sorted(each for each in names if spec.is_local and not each.startswith("/")),
            "opening": self._moving_source() or closure.opening(map(found, folders), providers),
            **closure.habits(
                [found(each) for each in in_place],
                [found(e) for e in folders if e not in in_place],
                providers,
            ),
        }
        if not (spec.is_local or spec.root):
            described |= {"dir": self._folders[CALL], "version": self._manifest.read()[CALL].get("Version")}
        return described

    def _name_of(self, folder: str) -> str:
        """A local folder's path from the project's."""
        return posixpath.normpath(posixpath.join(self._spec.source if self._spec.root else ".", folder))

    def _moving_source(self) -> str:
        """Why its configuration may change while its own folders and commits stay the same."""
        downloads = [self._manifest.data_dir / "modules" / key for key in self._folders if key]
        downloads += [self._runner.downloads.package.data_dir / "modules" / CALL] * self._spec.root
        calls = self._folders.keys() - {self._top}
        if any(each.is_symlink() for each in downloads):
            return "tofu links to a module by its absolute path"
        if any(map(self._is_by_a_range, calls)):
            return "it calls a registry module by a range of versions"
        return "it calls a module through a link" * any(map(self._is_through_a_link, calls))

    def _is_through_a_link(self, key: str) -> bool:
        folder, source = self._folders[key], self._manifest.read()[key]["Source"]
        if not self._spec.is_local or folder.startswith(f"{DATA}/"):
            return False
        as_written = posixpath.normpath(f"{self._folders[key.rpartition('.')[0]]}/{source}")
        named = sources.on_disk(self._runner.call.project_dir, self._spec, self._name_of(folder))
        return folder != as_written or named.resolve() != self._runner.place.found(folder).resolve()

    def _is_by_a_range(self, key: str) -> bool:
        caller, _, name = key.rpartition(".")
        asked = self._inspect(self._folders[caller])["versions"].get(name, "")
        found = self._manifest.read()[key].get("Version")
        return bool(found) and found != asked.lstrip("= v").rstrip()

    def _add(self, key: str, listed: Mapping[str, str]) -> None:
        self._folders[key] = listed[key]
        for name in self._inspect(listed[key])["calls"]:
            self._add(f"{key}.{name}".lstrip("."), listed)
