"""Tell a chart, a Kustomization and plain manifests apart as Argo CD does, and read the plain ones."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from gitops.model import SourceType
from stacks.manifests.errors import Unavailable
from stacks.manifests.kustomize import is_kustomization

HOLDS = {"helm": "a chart", "kustomize": "a Kustomization", "directory": "plain manifests"}


def type_of(folder: Path) -> SourceType | None:
    """None for one that holds no manifests. It may only share its path with the repository's own."""
    if (folder / "Chart.yaml").is_file():
        return "helm"
    if is_kustomization(folder):
        return "kustomize"
    with suppress(Unavailable):  # Jsonnet, which Argo CD does render.
        if not (folder.is_dir() and any("apiVersion" in each for each in plain_manifests(folder, {}))):
            return None
    return "directory"


def plain_manifests(folder: Path, settings: Mapping[str, Any]) -> Iterator[str]:
    def among(name: str, patterns: str) -> bool:
        return any(fnmatch(name, each.strip()) for each in patterns.strip("{}").split(","))

    for file in sorted(folder.rglob("*") if settings.get("recurse") else folder.iterdir()):
        name = file.relative_to(folder).as_posix()
        if not among(name, settings.get("include") or "*") or among(name, settings.get("exclude") or ""):
            continue
        if file.suffix == ".jsonnet":
            raise Unavailable(f"{name} is Jsonnet.")
        if file.suffix in (".yaml", ".yml", ".json") and file.is_file():
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            if "+argocd:skip-file-rendering" not in text and re.search(r"\bkind\W?:", text):
                yield text
