"""Atomic writes and private folders: a crash leaves a file's old or new content, never a part."""

import os
import tempfile
from pathlib import Path

_LONGEST_TEMP_DIR = 50
"""A socket's whole path has room for about 100 bytes."""


def private_dir(path: Path) -> Path:
    """The folder, made for this user alone along with any missing parent."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def socket_dir(prefix: str) -> Path:
    """A new temporary folder for this user alone."""
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_DIR else "/tmp"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=parent))


def write_atomically(path: Path, content: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """A `durable` file outlasts a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            draft.write(content)
            if durable:
                draft.flush()
                os.fsync(descriptor)
        Path(name).chmod(mode)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
