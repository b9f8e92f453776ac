"""This machine's checksums of providers that were pinned on another platform.

A lock file has `zh:` hashes for every platform's archive, but before OpenTofu 1.12 an `h1:` hash only for
the platform that wrote it. Without its own, tofu downloads the provider at every init, and unpacks it over
the copy in the plugin cache that other modules are running.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from bridge.files import write_atomically
from bridge.terraform.spec import Pins
from bridge.toolchain import cache_dir


def are_known(pins: Pins) -> bool:
    return all(_file(address, pin).exists() for address, pin in pins.items() if pin.get("hashes"))


def added_to(pins: Pins) -> Pins:
    def hashes(address: str, pin: dict[str, Any]) -> list[str]:
        file = _file(address, pin)
        return sorted({*pin.get("hashes", ()), *(json.loads(file.read_bytes()) if file.exists() else ())})

    return {address: {**pin, "hashes": hashes(address, pin)} for address, pin in pins.items()}


def remember(pinned: Pins, verified: Pins) -> None:
    """`verified` is what tofu has locked, once it had checked its downloads against `pinned`."""
    for address, pin in pinned.items():
        if pin.get("hashes") and verified.get(address, {}).get("version") == pin["version"]:
            learnt = [each for each in verified[address]["hashes"] if each not in pin["hashes"]]
            write_atomically(_file(address, pin), json.dumps(learnt).encode())


def _file(address: str, pin: dict[str, Any]) -> Path:
    """Named after the pinned hashes too: what matched one lock file vouches for no other."""
    key = json.dumps([address, pin["version"], sorted(pin.get("hashes", ()))])
    return cache_dir() / "provider-hashes" / f"{sha256(key.encode()).hexdigest()}.json"
