"""Write and read `gitops/values/<cluster>.yaml`.

Its header has a checksum, so that `stacks values --check` can detect an edit without any state.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from gitops.errors import HandoffError
from gitops.model import Document
from gitops.text import to_json, to_yaml


@dataclass(frozen=True)
class ValuesFile:
    values: Document
    nulls: frozenset[str]
    """Paths that are left out because their outputs were null."""
    edited: bool


def write(values: Document, nulls: Sequence[str] = ()) -> str:
    header = [
        "Written by `stacks up` and `stacks values`. To change it, change stacks.yaml.",
        f"checksum: {_checksum(values)}",
        *([f"null: {to_json(nulls)}"] if nulls else []),
    ]
    return "".join(f"# {line}\n" for line in header) + to_yaml(values)


def read(text: str) -> ValuesFile:
    """Its layout and line ends may have changed: only its content counts."""
    header = dict(re.findall(r"^# (checksum|null): (.*?)\s*$", text, re.MULTILINE))
    try:
        values = yaml.safe_load(text)
        if not isinstance(values, dict):
            raise ValueError("it holds no map")
        nulls = frozenset(json.loads(header.get("null", "[]")))
        return ValuesFile(values, nulls, edited=header.get("checksum") != _checksum(values))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise HandoffError(f"it is not a values file: {' '.join(str(error).split())}") from None


def _checksum(values: Document) -> str:
    return hashlib.sha256(to_json(values).encode()).hexdigest()[:16]
