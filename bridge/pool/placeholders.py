"""Speed up `tofu init`, which hashes each provider several times. `terraform.init` calls this.

`init` finds a tiny placeholder installed and locked, and still checks that version against every
constraint. Afterwards the real package and its checksum take the placeholder's place.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.pool.packages import Package, checksum_of
from bridge.terraform import lock_file
from bridge.terraform.lock_file import Entry

INSTALLED = "data/providers"


def available(work_folder: Path, addresses: Iterable[str], source: Path, *, is_mirror: bool) -> list[Package]:
    """The packages in a mirror or a plugin cache that `init` would pick, and that the lock file accepts."""
    locked = lock_file.read(work_folder / lock_file.NAME)
    packages = []
    for address in {*addresses, *locked}:
        entry = locked.get(address) or Entry(_newest(source / address) if is_mirror else "", [])
        package = Package(source, address, entry.version)
        if not entry.version or not package.program:
            continue
        # Tofu trusts a plugin cache only as far as a checksum vouches for it.
        if package.checksum() in entry.hashes or (is_mirror and not entry.hashes):
            packages.append(package)
    return packages


@contextmanager
def standing_in(work_folder: Path, packages: Iterable[Package]) -> Iterator[None]:
    """Install an empty placeholder for each package during the block, and the real package after it."""
    lock, before = work_folder / lock_file.NAME, lock_file.read(work_folder / lock_file.NAME)
    places = {each: Package(work_folder / INSTALLED, each.address, each.version).folder for each in packages}
    for package, place in places.items():
        _remove(place)
        place.mkdir(parents=True)
        (place / f"terraform-provider-{package.address.rpartition('/')[2]}").touch(mode=0o700)
        lock_file.put(lock, package.address, Entry(package.version, [checksum_of(place)]))
    try:
        yield
    finally:
        needed = lock_file.read(lock)
        for package, place in places.items():
            _remove(place)
            if package.address in needed:
                place.symlink_to(package.folder.absolute())
                hashes = before.get(package.address, Entry("", [])).hashes or [package.checksum()]
                lock_file.put(lock, package.address, Entry(package.version, hashes))


def _newest(folder: Path) -> str:
    """Nothing if the mirror has archives, prereleases or the like: choosing among those is tofu's job."""
    names = [each.name for each in folder.glob("*")]
    return max(names, key=_numbers, default="") if all(map(_numbers, names)) else ""


def _numbers(version: str) -> tuple[int, ...]:
    """Empty for anything but a plain release."""
    return tuple(map(int, version.split("."))) if re.fullmatch(r"\d+\.\d+\.\d+", version) else ()


def _remove(place: Path) -> None:
    if place.is_symlink():
        place.unlink()
    elif place.exists():
        shutil.rmtree(place)
