"""This machine's checksums of providers that were pinned on another platform, or by version alone.

A lock file has `zh:` hashes for every platform's archive, but before OpenTofu 1.12 an `h1:` hash only for
the platform that wrote it. Without its own, tofu installs the provider again at every init, over the copy
in the plugin cache that other modules are using.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from bridge.files import write_atomically
from bridge.terraform import lock_file
from bridge.terraform.spec import Pins
from bridge.toolchain import cache_dir


def added_to(pins: Pins) -> Pins | None:
    """The pins with this machine's hashes. None unless it has installed all of those providers before."""
    files = {address: _file(address, pin) for address, pin in pins.items()}
    if not (files and all(each.exists() for each in files.values())):
        return None
    return {
        address: {**pin, "hashes": json.loads(files[address].read_bytes())} for address, pin in pins.items()
    }


def remember(pins: Pins, root: Path) -> None:
    """After an init in `root`, which has checked what it installed against these pins."""
    for address, locked in lock_file.read(root / lock_file.NAME).items():
        if address in pins and pins[address]["version"] == locked.version:
            write_atomically(_file(address, pins[address]), json.dumps(locked.hashes).encode())


def _file(address: str, pin: dict[str, Any]) -> Path:
    """Named after the pinned hashes too: what matched one lock file vouches for no other."""
    key = json.dumps([address, pin["version"], sorted(pin.get("hashes", ()))])
    return cache_dir() / "provider-hashes" / f"{sha256(key.encode()).hexdigest()}.json"
