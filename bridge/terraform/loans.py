"""Temporary entries that `workplace` puts in a user's folder while tofu runs there, and removes afterwards.

They are symlinks to modules, and a folder named `errored.tfstate`. Several runs may use one folder at once.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bridge.errors import Refused
from bridge.files import private_dir
from bridge.plugin.call import STOPPED, Call
from bridge.toolchain import cache_dir

UNSAVED = "errored.tfstate"
_ASIDE = ".yours"


def bar_the_unsaved_file(folder: Path, borrower: str) -> None:
    """Put a folder at `errored.tfstate`, so that concurrent runs cannot overwrite each other's.

    Tofu then prints a state that it cannot save, and we keep that in the module's work folder.
    """
    if (folder / UNSAVED).is_file():
        raise Refused(
            f"plain tofu could not save a state, and left it in {folder / UNSAVED}. Push or move it."
        )
    while os.access(folder, os.W_OK) and not (folder / UNSAVED / borrower).is_dir():
        with suppress(FileNotFoundError):  # Another run has just taken the folder back.
            (folder / UNSAVED / borrower).mkdir(parents=True, exist_ok=True)


def unbar(folder: Path, borrower: str) -> None:
    with suppress(OSError):
        (folder / UNSAVED / borrower).rmdir()
        (folder / UNSAVED).rmdir()


@contextmanager
def linked(call: Call, folder: Path, links: Mapping[str, str]) -> Iterator[None]:
    """Make these symlinks in the folder during the block. Runs that need the same path take turns."""
    with ExitStack() as stack:
        for name in sorted(links):
            turn = sha256(bytes(folder / name)).hexdigest()[:16]
            stack.enter_context(_taken(call, FileLock(private_dir(cache_dir() / "loans") / turn), name))
        stack.callback(unlink, folder, links)
        for name, target in links.items():
            _link(folder / name, target)
        yield


def unlink(folder: Path, links: Mapping[str, str]) -> None:
    for name, target in links.items():
        if (link := folder / name).is_symlink() and str(link.readlink()) == target:
            link.unlink()
            with suppress(FileNotFoundError):
                Path(f"{link}{_ASIDE}").rename(link)
            with suppress(OSError):
                for parent in link.parents[: name.count("/")]:
                    parent.rmdir()


@contextmanager
def _taken(call: Call, turn: FileLock, name: str) -> Iterator[None]:
    for attempt in count():
        with suppress(Timeout):
            turn.acquire(timeout=1)
            break
        if call.stopping:
            raise Refused(STOPPED)
        if not attempt:
            call.progress(f"waiting for another module that needs {name}")
    try:
        yield
    finally:
        turn.release()


def _link(link: Path, target: str) -> None:
    if link.is_symlink():
        link.unlink()
    elif link.exists():  # Plain tofu's own download.
        link.rename(f"{link}{_ASIDE}")
    while not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # Another run has just taken the parent back.
            link.symlink_to(target)
