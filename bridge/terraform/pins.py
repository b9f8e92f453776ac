"""Convert between the provider versions stored with a module and its `.terraform.lock.hcl`."""

from pathlib import Path

from bridge.terraform import lock_file
from bridge.terraform.spec import Pins


def read(root: Path) -> Pins:
    return {
        address: {"version": entry.version, "hashes": _portable(entry.hashes)}
        for address, entry in lock_file.read(root / lock_file.NAME).items()
    }


def write(root: Path, pins: Pins, *, with_hashes: bool) -> None:
    entries = (
        lock_file.Entry(pin["version"], pin.get("hashes", []) if with_hashes else []).render(address)
        for address, pin in sorted(pins.items())
    )
    (root / lock_file.NAME).write_text("".join(entries), encoding="utf-8")


def provider_name(address: str) -> str:
    """`hashicorp/random`, from whichever registry."""
    return "/".join(address.split("/")[-2:])


def _portable(hashes: list[str]) -> list[str]:
    """A registry's `zh:` hashes cover every platform. A mirror's would fail on any but this one."""
    return hashes if any(each.startswith("zh:") for each in hashes) else []
