"""The names in an initialised configuration. One too many only keeps one more type in a trimmed schema."""

import re
from collections.abc import Iterable
from pathlib import Path

from bridge.terraform.sources import configuration_in

_WORD = re.compile(r"\b[a-z0-9]+_\w+", re.ASCII)


def words_in(root: Path, called: Iterable[str], added: Iterable[Path]) -> set[str]:
    """All that look like a type or a setting. A saved plan has the `added` files, and the folder may not."""
    folders = {root, *(root / each for each in called)}
    files = [*added, *(file for folder in folders for file in configuration_in(folder))]
    return {word for file in files for word in _WORD.findall(file.read_text("utf-8", errors="replace"))}
