"""`modules.json`, in which tofu lists the modules that it has found or downloaded."""

import json
import os
import posixpath
from pathlib import Path

from bridge.files import write_atomically

DATA = ".terraform"


class Manifest:
    """Its paths are kept as plain tofu writes them, from the root, since they become `path.module`."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._file = data_dir / "modules" / "modules.json"

    def read(self) -> dict[str, dict[str, str]]:
        """By the path of its calls, such as `this.network`. Calls that are gone may still be listed."""
        listed = json.loads(self._file.read_bytes())["Modules"] if self._file.exists() else []
        return {each["Key"]: each for each in listed if each["Key"]}

    def folders(self) -> dict[str, str]:
        return {"": ".", **{key: self._relative(each["Dir"]) for key, each in self.read().items()}}

    def spell(self, *, absolute: bool) -> None:
        """Rewrite the downloads' paths as absolute or relative. Without `.terraform`, tofu needs absolute."""
        folders = self.folders()
        self._write({key: self.downloaded(each) if absolute else each for key, each in folders.items()})

    def downloaded(self, folder: str) -> str:
        """Where a listed folder is, if it is among the downloads."""
        first, _, rest = folder.partition("/")
        return str(self.data_dir / rest) if first == DATA else folder

    def undo_the_views_links(self, cwd: Path, true_root: Path | None) -> None:
        """Restore the paths of local modules, which tofu resolved through the view's symlinks.

        In a root, the user's own symlinks stay resolved, as under plain tofu.
        """
        folders = self.folders()
        for key, each in sorted(self.read().items()):
            if each["Source"].startswith(("./", "../")):
                caller = folders.get(key.rpartition(".")[0], ".")
                written, found = (
                    posixpath.normpath(f"{caller}/{each['Source']}"),
                    (cwd / each["Dir"]).resolve(),
                )
                if true_root and not written.startswith(f"{DATA}/"):
                    direct = Path(os.path.normpath(true_root / written))
                    is_linked = direct.resolve() != direct
                    folders[key] = os.path.relpath(direct.resolve(), true_root) if is_linked else written
                elif (cwd / written).resolve() == found:
                    folders[key] = written
        self._write(folders)

    def _relative(self, folder: str) -> str:
        for data_dir in (self.data_dir, self.data_dir.resolve()):
            if Path(folder).is_relative_to(data_dir):
                return f"{DATA}/{Path(folder).relative_to(data_dir)}"
        return folder

    def _write(self, folders: dict[str, str]) -> None:
        if listed := self.read():
            modules = [{**each, "Dir": folders[key]} for key, each in listed.items()]
            root = {"Key": "", "Source": "", "Dir": "."}
            write_atomically(self._file, json.dumps({"Modules": [root, *modules]}).encode())
