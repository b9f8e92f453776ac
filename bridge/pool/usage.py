"""What an initialised configuration asks of its providers, judged from its text.

Every doubt errs on the safe side: one more type in the schema, or the stock path.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bridge.terraform.sources import configuration_in

_WORD = re.compile(r"\b[a-z0-9]+_\w+", re.ASCII)
_PROVIDER_BLOCK = re.compile(r'^[ \t]*provider[ \t]+"?([\w-]+)"?[ \t]*\{', re.MULTILINE)
_ALIAS = re.compile(r"\balias\s*=")


@dataclass
class Usage:
    words: set[str] = field(default_factory=set)
    """Everything that looks like the name of a type or a setting."""
    configured_again: set[str] = field(default_factory=set)
    """The local names of providers that have an alias, or a block in a called module."""

    @classmethod
    def of(cls, root: Path, called: Iterable[str], added: Mapping[str, Path]) -> Self:
        """`added` are files by their path from the root, which a saved plan has and the folder may not."""
        usage = cls()
        folders = {root, *(root / each for each in called)}
        files = {file: file for folder in folders for file in configuration_in(folder)}
        for path, file in (files | {root / name: each for name, each in added.items()}).items():
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            usage.words.update(_WORD.findall(text))
            blocks = _json_blocks(text) if path.suffix == ".json" else _hcl_blocks(text)
            usage.configured_again |= {name for name, aliased in blocks if aliased or path.parent != root}
        return usage


def _hcl_blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Each provider block's name, and whether there is an alias before the next such block."""
    parts = _PROVIDER_BLOCK.split(text)
    for name, following in zip(parts[1::2], parts[2::2], strict=True):
        yield name, bool(_ALIAS.search(following))


def _json_blocks(text: str) -> Iterator[tuple[str, bool]]:
    try:
        document = json.loads(text)
    except ValueError:
        return  # Tofu will say what is wrong with it.
    for body in _objects(document):
        for by_name in _objects(body.get("provider")):
            for name, blocks in by_name.items():
                yield from ((name, "alias" in block) for block in _objects(blocks))


def _objects(value: Any) -> list[dict[str, Any]]:
    """Terraform's JSON takes a list of objects wherever it takes an object."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
