"""Compatibility with format 1, which ran tofu in a copy of a module's files.

`folder` calls this to move what a module wrote in that copy into the project. `workplace` calls it to keep
the copy's path valid where a state still holds it.
"""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from bridge.files import private_dir
from bridge.terraform import lock_file
from bridge.terraform.loans import UNSAVED
from bridge.terraform.manifest import DATA
from bridge.terraform.sources import ELSEWHERE
from bridge.terraform.state import State

NAME = "copy"
_LISTING = "sources.json"


def dissolve(work_folder: Path, on_disk: Callable[[str], Path]) -> None:
    """Move what the module wrote in the copy to where it writes now, and delete the copy."""
    listing, copy = work_folder / _LISTING, work_folder / NAME
    if not listing.exists():
        return
    copied = {work_folder / each for each in (json.loads(listing.read_bytes()) or {}).get("files", ())}
    base = copy
    while (base / "_").is_dir():
        base /= "_"
    for file in sorted(copy.rglob("*")):
        if file.name == UNSAVED:
            file.replace(work_folder / UNSAVED)
        elif (
            file.is_file()
            and file not in copied
            and not {DATA, lock_file.NAME} & set(file.relative_to(copy).parts)
        ):
            target = on_disk(os.path.relpath(file, base))
            is_nowhere = ELSEWHERE in target.parts and not target.parent.exists()
            if not (target.exists() or file.is_symlink() or is_nowhere):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
    if (base / DATA / "modules").is_dir() and not (work_folder / "data").exists():
        (base / DATA / "modules").rename(private_dir(work_folder / "data") / "modules")
    shutil.rmtree(copy, ignore_errors=True)
    listing.unlink()


def named_in(state: State, work_folder: Path) -> Path | None:
    """The copy's path for the project's folder, if `abspath()` or `path.cwd` has left it in the state."""
    copy = work_folder.resolve() / NAME
    found = re.findall(
        rf'{re.escape(str(copy))}((?:/_(?=[/"]))*)', json.dumps(state.document, ensure_ascii=False)
    )
    return Path(f"{copy}{max(found)}") if found else None


def put_up(link: Path, folder: Path, work_folder: Path) -> None:
    """Make a path in the copy lead to the folder, and those above it to what is in its parents."""
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(folder)
    above = link.parents[: len(link.relative_to(work_folder / NAME).parts)]
    for stand_in, parent in zip(above, folder.parents, strict=False):
        for entry in parent.iterdir():
            if not os.path.lexists(stand_in / entry.name):
                (stand_in / entry.name).symlink_to(entry)


def take_down(work_folder: Path) -> None:
    """Remove the links that `put_up` made. A remote root is still downloaded to this place, and stays."""
    copy = work_folder / NAME
    if copy.is_symlink():
        copy.unlink()
    elif copy.exists() and ((copy / DATA).is_symlink() or not (copy / DATA).exists()):
        shutil.rmtree(copy)
