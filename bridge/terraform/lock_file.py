"""Read and write the entries of a `.terraform.lock.hcl`."""

import json
import re
from pathlib import Path
from typing import NamedTuple

NAME = ".terraform.lock.hcl"
_ENTRY = re.compile(r'provider\s+"([^"]+)"\s*\{([^}]*)\}\s*')
_VERSION = re.compile(r'\bversion\s*=\s*"([^"]+)"')
_TEXT_OR_COMMENT = re.compile(r'("[^"\n]*")|(?:#|//)[^\n]*|/\*.*?\*/', re.DOTALL)


class Entry(NamedTuple):
    version: str
    hashes: list[str]

    def render(self, address: str) -> str:
        hashes = f"  hashes = {json.dumps(self.hashes)}\n" if self.hashes else ""
        return f"provider {json.dumps(address)} {{\n  version = {json.dumps(self.version)}\n{hashes}}}\n"


def read(file: Path) -> dict[str, Entry]:
    return _parse(_text(file))


def put(file: Path, address: str, entry: Entry) -> None:
    others = _ENTRY.sub(lambda found: "" if found[1] == address else found[0], _uncommented(_text(file)))
    file.write_text(f"{others}\n{entry.render(address)}", encoding="utf-8")


def own_in(root: Path) -> bytes | None:
    return (root / NAME).read_bytes() if (root / NAME).is_file() else None


def prefer(own: bytes, file: Path) -> None:
    """After an init: if that has added nothing to the root's own lock file, use it to the letter."""
    theirs, ours = _parse(own.decode("utf-8-sig")), read(file)
    if ours.keys() == theirs.keys() and all(
        each.version == theirs[address].version and set(each.hashes) <= set(theirs[address].hashes)
        for address, each in ours.items()
    ):
        file.write_bytes(own)


def _parse(text: str) -> dict[str, Entry]:
    return {
        address: Entry(version[1], re.findall(r'"((?:h1|zh):[^"]+)"', body))
        for address, body in _ENTRY.findall(_uncommented(text))
        if (version := _VERSION.search(body))
    }


def _uncommented(text: str) -> str:
    return _TEXT_OR_COMMENT.sub(lambda found: found[1] or "", text)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""
