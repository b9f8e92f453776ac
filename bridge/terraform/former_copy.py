"""Format 1 ran tofu in a copy of a module's files. This keeps what that left in a checkout or in a state."""

import json
import os
import re
import shutil
from pathlib import Path

from bridge.terraform import lock_file
from bridge.terraform.manifest import DATA
from bridge.terraform.state import State

NAME = "copy"
_LISTING = "sources.json"


def dissolve(work_folder: Path, project_dir: Path, unsaved_file: Path) -> None:
    """What the module wrote in it moves to where it writes now, so that nothing has to be made again."""
    listing, copy = work_folder / _LISTING, work_folder / NAME
    if not listing.exists():
        return
    copied = {work_folder / each for each in (json.loads(listing.read_bytes()) or {}).get("files", ())}
    base = copy
    while (base / "_").is_dir():
        base /= "_"
    for file in sorted(copy.rglob("*")):
        if file.name == unsaved_file.name:
            file.replace(unsaved_file)
        elif (
            file.is_file()
            and file not in copied
            and not {DATA, lock_file.NAME} & set(file.relative_to(copy).parts)
        ):
            target = project_dir / os.path.relpath(file, base)
            if not target.exists() and not file.is_symlink():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target)
    shutil.rmtree(copy, ignore_errors=True)
    listing.unlink()


def named_in(state: State, work_folder: Path) -> Path | None:
    """What stood for the project's folder, if `abspath()` or `path.cwd` has left it in the state."""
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
    """What `put_up` made. A remote root is still downloaded to this place, and stays."""
    copy = work_folder / NAME
    if copy.is_symlink():
        copy.unlink()
    elif copy.exists() and ((copy / DATA).is_symlink() or not (copy / DATA).exists()):
        shutil.rmtree(copy)
