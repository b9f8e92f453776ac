"""Run `tofu get` to download a module's sources, and hold those from Git at their recorded commits."""

import json
import re
import shutil
from collections.abc import Callable, Mapping
from typing import Any

from bridge.files import private_dir
from bridge.terraform.commits import Clones, Commit
from bridge.terraform.configuration import CALL, fetching_root
from bridge.terraform.environment import executor_is
from bridge.terraform.manifest import DATA, Manifest
from bridge.terraform.process import Finished
from bridge.terraform.tofu import Tofu, failure
from bridge.terraform.workplace import Seat

PACKAGE = ""
"""Among a remote root's commits, the key of its own."""


class Downloads:
    def __init__(self, tofu: Tofu) -> None:
        self._tofu, self._folder, self._spec = tofu, tofu.folder, tofu.folder.spec
        self.package = Manifest(self._folder.download_dir / DATA)
        """Lists a remote root itself."""

    def clones(self, manifest: Manifest) -> Clones:
        return Clones(manifest, self._tofu.environ)

    def forget(self) -> None:
        """Delete all downloads, so that a range of versions is resolved anew."""
        for manifest in (self.package, self._folder.manifest):
            shutil.rmtree(manifest.data_dir / "modules", ignore_errors=True)
        self._folder.remember("init", None)

    def forget_branches(self, manifest: Manifest) -> None:
        """Delete the clones that follow a branch, so that they are downloaded again at its newest commit."""
        for folder in self.clones(manifest).on_a_branch():
            self._folder.remember("init", None)
            shutil.rmtree(folder)

    def get_the_root(self, commits: Mapping[str, Commit]) -> None:
        """Download a root whose source is remote."""
        where = private_dir(self._folder.download_dir)
        (where / "main.tf.json").write_text(json.dumps(fetching_root(self._spec, {})), encoding="utf-8")

        def get() -> None:
            finished = self._tofu.run("get", "-no-color", seat=Seat(where, where, {"PWD": str(where)}))
            # It is called as a module here, which it was not written for.
            if finished.status and not (
                CALL in self.package.read() and (where / self.package.folders()[CALL]).exists()
            ):
                raise failure(finished)

        self._until_settled(get, self.package, {CALL: commits[PACKAGE]} if PACKAGE in commits else {})

    def get_the_calls(self, commits: Mapping[str, Commit], values: Mapping[str, Any] | None = None) -> None:
        """Download the modules that it calls. Without `values`, use the generated files that are in place."""
        place = self._tofu.place
        if values is not None:
            self._folder.variables_file.write_text(json.dumps(values), encoding="utf-8")
            root = {} if self._spec.root else {"main.tf.json": fetching_root(self._spec, values)}
            place.files = self._folder.generate(root)
        flags = [f"-var-file={self._folder.variables_file}"] * executor_is(self._spec, "opentofu", (1, 8))
        self._until_settled(
            lambda: _require(self._tofu.run("get", "-no-color", *flags)), self._folder.manifest, commits
        )

    def _until_settled(
        self, get: Callable[[], None], manifest: Manifest, commits: Mapping[str, Commit]
    ) -> None:
        get()
        while commits and self.clones(manifest).move_to(commits):
            get()


def _require(finished: Finished) -> None:
    # A root for fetching passes no provider, which tofu points out once all is downloaded.
    causes = re.findall(r"Error: (.*)", finished.stderr)
    if finished.status and (not causes or any("provider" not in each.lower() for each in causes)):
        raise failure(finished)
