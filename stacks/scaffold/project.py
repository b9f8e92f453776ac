"""The files of a new project."""

import json
import re
import unicodedata
from pathlib import Path
from string import Template
from typing import Any

from stacks.config.editing import as_yaml
from stacks.config.schema import stacks_schema
from stacks.scaffold import charts

TEMPLATES = Path(__file__).parent / "templates"
SCHEMA_FILE = "stacks.schema.json"


def create(folder: Path, *, cloud: str, engine: str, clusters: dict[str, Any] | None) -> dict[str, bool]:
    """By name, whether each file was written: one that exists is kept. `clusters` replace the sandbox's."""
    ascii_name = unicodedata.normalize("NFKD", folder.name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower()).strip("-")[:60] or "platform"
    fields = {"project": json.dumps(name), "engine": engine, "clusters": as_yaml({"clusters": clusters})}
    templates = {
        "stacks.yaml": "converted.yaml" if clusters else f"{cloud}.yaml",
        "Pulumi.yaml": "Pulumi.yaml",
        "__main__.py": "main.py.txt",
        ".gitignore": "gitignore",
    }
    folder.mkdir(parents=True, exist_ok=True)
    made = {
        each: not (folder / each).exists() for each in (*templates, SCHEMA_FILE, "gitops/chart-of-charts")
    }
    for target, source in templates.items():
        if made[target]:
            text = Template((TEMPLATES / source).read_text(encoding="utf-8")).safe_substitute(fields)
            (folder / target).write_text(text, encoding="utf-8")
    if made[SCHEMA_FILE]:
        write_schema(folder)
    if made["gitops/chart-of-charts"]:
        charts.update(folder / "gitops")
    return made


def write_schema(folder: Path) -> None:
    (folder / SCHEMA_FILE).write_text(f"{json.dumps(stacks_schema(), indent=1)}\n", encoding="utf-8")
