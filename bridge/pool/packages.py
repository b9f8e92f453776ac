"""Find a provider's package on disk, and compute the `h1:` checksum that a lock file has for it."""

import base64
import hashlib
import json
import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bridge.files import private_dir, write_atomically
from bridge.toolchain import cache_dir

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
PLATFORM = f"{sys.platform}_{_ARCHITECTURES.get(platform.machine(), platform.machine())}"


@dataclass(frozen=True)
class Package:
    """One version of a provider, in a mirror, a plugin cache or `.terraform/providers` at `root`."""

    root: Path
    address: str
    version: str

    @property
    def folder(self) -> Path:
        return self.root / self.address / self.version / PLATFORM

    @property
    def program(self) -> Path | None:
        programs = self.folder.resolve().glob(f"terraform-provider-{self.address.rpartition('/')[2]}*")
        return min(programs, default=None)

    def checksum(self) -> str:
        """Hashed again whenever a file's ctime moves, which any write does and no user can set back."""
        folder = self.folder.resolve()
        stats = {file.name: file.stat() for file in _files(folder)}
        seen = [[name, it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns] for name, it in stats.items()]
        memo = private_dir(cache_dir() / "checksums") / hashlib.sha256(bytes(folder)).hexdigest()
        with FileLock(f"{memo}.lock", poll_interval=0.005):
            known = json.loads(memo.read_bytes() or "{}") if memo.exists() else {}
            if known.get("seen") != seen:
                known = {"seen": seen, "checksum": checksum_of(folder)}
                write_atomically(memo, json.dumps(known).encode())
        return str(known["checksum"])


def checksum_of(folder: Path) -> str:
    """The `h1:` scheme, which is Go's hash of a folder."""
    listing = hashlib.sha256()
    for file in _files(folder):
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        listing.update(f"{digest}  {file.relative_to(folder)}\n".encode())
    return f"h1:{base64.b64encode(listing.digest()).decode()}"


def _files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")), key=str)
