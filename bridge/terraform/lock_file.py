"""Read and write the entries of a `.terraform.lock.hcl`, and lend one to a root that has none."""

import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bridge.files import write_atomically

NAME = ".terraform.lock.hcl"
_LENT = "# Here only while stacks runs.\n"
_ENTRY = re.compile(r'^provider "([^"]+)" \{\s+version\s+= "([^"]+)"(.*?)^\}\n?', re.MULTILINE | re.DOTALL)


class Entry(NamedTuple):
    version: str
    hashes: list[str]

    def render(self, address: str) -> str:
        hashes = f"  hashes = {json.dumps(self.hashes)}\n" if self.hashes else ""
        return f"provider {json.dumps(address)} {{\n  version = {json.dumps(self.version)}\n{hashes}}}\n"


def read(file: Path) -> dict[str, Entry]:
    return _parse(_text(file))


def put(file: Path, address: str, entry: Entry) -> None:
    others = _ENTRY.sub(lambda found: "" if found[1] == address else found[0], _text(file))
    file.write_text(f"{others}\n{entry.render(address)}", encoding="utf-8")


def own_in(root: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        content = (root / NAME).read_bytes()
        return None if content.startswith(_LENT.encode()) else content
    return None


def is_lent(file: Path) -> bool:
    return file.name == NAME and own_in(file.parent) is None


def prefer(own: bytes, file: Path) -> None:
    """After an init: if that has added nothing to the root's own lock file, use it to the letter."""
    theirs, ours = _parse(own.decode("utf-8-sig")), read(file)
    if ours.keys() == theirs.keys() and all(
        each.version == theirs[address].version and set(each.hashes) <= set(theirs[address].hashes)
        for address, each in ours.items()
    ):
        file.write_bytes(own)


@contextmanager
def lent(file: Path, root: Path) -> Iterator[bool]:
    """Whether the root's folder has this lock file. One that has none gets it, until `take_back`."""
    own = own_in(root)
    if own is not None or not read(file):
        yield own == file.read_bytes() if own is not None else not (root / NAME).exists()
        return
    if not os.access(root, os.W_OK):
        yield False
        return
    wanted = _LENT + _text(file)
    with _descriptor(root) as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        while _text(root / NAME) != wanted:
            fcntl.flock(users, fcntl.LOCK_UN)
            # Whoever uses the folder now may be about to lend it the same file.
            with suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                write_atomically(root / NAME, wanted.encode(), mode=0o644)
            time.sleep(0.01)
            fcntl.flock(users, fcntl.LOCK_SH)
        yield True


def take_back(root: Path) -> None:
    """Unless another cluster's run is still using it."""
    with suppress(BlockingIOError, FileNotFoundError), _descriptor(root) as users:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (root / NAME).exists() and own_in(root) is None:
            (root / NAME).unlink()


@contextmanager
def _descriptor(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _parse(text: str) -> dict[str, Entry]:
    return {
        address: Entry(version, re.findall(r'"((?:h1|zh):[^"]+)"', rest))
        for address, version, rest in _ENTRY.findall(text)
    }


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""
