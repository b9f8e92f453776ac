"""Read a team's YAML files with their line numbers, so that `stacks check` can point at a line."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bridge.documents import GoLoader
from stacks.manifests.objects import dig

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Located:
    """One document of a file."""

    path: Path
    file: str
    """The path as it is shown."""
    content: Mapping[str, Any]
    lines: Mapping[int, str]

    @property
    def title(self) -> str:
        return f"{self.content.get('kind')} {dig(self.content, 'metadata', 'name')}"

    def line_of(self, text: str) -> int | None:
        live = ((number, line) for number, line in self.lines.items() if not line.lstrip().startswith("#"))
        return next((number for number, line in live if text in line), None)


def read_documents(path: Path, project_dir: Path) -> Iterator[Located]:
    """Raises yaml.YAMLError."""
    text = read_text(path)
    lines = text.split("\n")
    for node in yaml.compose_all(text, GoLoader):
        if isinstance(content := GoLoader("").construct_document(node), dict):
            span = range(node.start_mark.line, min(node.end_mark.line + 1, len(lines)))
            yield Located(path, shown(path, project_dir), content, {at + 1: lines[at] for at in span})


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def walk(path: Path) -> Iterator[Path]:
    """The YAML files and the charts' folders at or under a path. Hidden folders are left out."""
    if path.name == "Chart.yaml":
        yield path.parent
    elif path.is_file() or (path / "Chart.yaml").is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            is_folder = child.is_dir() and not child.is_symlink()
            if not child.name.startswith(".") and (
                is_folder or child.suffix in _SUFFIXES or child.name == "Kustomization"
            ):
                yield from walk(child)


def shown(path: Path, project_dir: Path) -> str:
    return os.path.relpath(path, project_dir) if path.is_relative_to(project_dir) else str(path)
