"""Collect the resource types that a configuration may use, so that the pool can trim a schema to them.

`terraform.tofu` calls this. It is a plain word search: a false match only keeps one more type in the schema.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from bridge.terraform.sources import configuration_in

_WORD = re.compile(r"\b[a-z0-9]+_\w+", re.ASCII)


def words_in(root: Path, called: Iterable[str], added: Iterable[Path]) -> set[str]:
    """Every word that looks like a type or a setting, in `root` and in the `called` modules' folders.

    `added` are our generated files, which a saved plan has although the folder may not.
    """
    folders = {root, *(root / each for each in called)}
    files = [*added, *(file for folder in folders for file in configuration_in(folder))]
    return {word for file in files for word in _WORD.findall(file.read_text("utf-8", errors="replace"))}
