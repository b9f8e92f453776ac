"""Find the handoff's values that a team's chart prints, and that nothing writes. To Helm they are empty."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from bridge.kube.api import Manifest
from gitops.model import SECTIONS
from gitops.paths import suggestion
from stacks.contract.documents import read_text, shown
from stacks.contract.engines import Engines
from stacks.contract.findings import Review
from stacks.contract.go_templates import ACTION
from stacks.contract.view import ConsumerView
from stacks.manifests.application import Renderer, sources_of
from stacks.manifests.errors import NotRendered
from stacks.manifests.objects import dig

_VALUE = re.compile(rf"\.Values\.((?:{'|'.join(SECTIONS)})(?:\.\w+)*)\b")
_CONDITION = re.compile(r"(else\s+)?(if|with|range)\b")
_FALLBACK = re.compile(r"\b(default|coalesce|dig|hasKey)\b")


class Mention(NamedTuple):
    path: str
    file: Path
    line: int


def mentions(chart: Path) -> list[Mention]:
    """Where its templates name a section of the handoff, with no fallback and no condition that tests it."""
    found = []
    for file in sorted(each for each in (chart / "templates").rglob("*") if each.is_file()):
        text = read_text(file)
        actions = [each for each in ACTION.finditer(text) if not each[1].startswith("/*")]
        tested = tuple(f"{key}." for e in actions if _CONDITION.match(e[1]) for key in _VALUE.findall(e[1]))
        found += [
            Mention(path, file, text.count("\n", 0, action.start()) + 1)
            for action in actions
            for path in _VALUE.findall(action[1])
            if not (_FALLBACK.search(action[1]) or f"{path}.".startswith(tested))
        ]
    return found


def seems_to_take_the_values_file(chart: Path, view: ConsumerView) -> bool:
    """For a chart that nothing here installs. Many have values of their own under `aws` or `cluster`."""
    return any(
        each.path.startswith(("custom.", "addons."))
        or view.has("path", each.path)
        or suggestion(each.path, view.all("path"), cutoff=0.85)
        for each in mentions(chart)
    )


def note_missing_values(engines: Engines, found: Review, renderer: Renderer, application: Manifest) -> None:
    """For a chart that is given the values file. A value is read if Helm prints what stands in for it."""
    for source in (each for each in sources_of(application) if each.get("path") and each.get("helm")):
        root, chart = renderer.locate(source)
        if not (named := mentions(chart)):
            continue
        values = renderer.helm(application, source).values()
        if "schemaVersion" not in values:
            continue
        absent = [
            each for each in _without_values(named, chart, values) if not found.view.has("path", each.path)
        ]
        marks = [{"name": each.path, "value": f"missed-{at}-end"} for at, each in enumerate(absent)]
        helm = {**source["helm"], "parameters": [*(source["helm"].get("parameters") or ()), *marks]}
        marking = renderer.helm(application, {**source, "helm": helm}, may_be_mistyped=True)
        with suppress(NotRendered):
            printed = marking.template(root, chart) if absent else ""
            read = {each.path for each, mark in zip(absent, marks, strict=True) if mark["value"] in printed}
            for each in (each for each in absent if each.path in read):
                found.missing("path", each.path, each.line, shown(each.file, engines.project_dir))


def _without_values(named: list[Mention], chart: Path, values: object) -> Iterator[Mention]:
    defaults = None
    with suppress(OSError, yaml.YAMLError):  # The file is optional, and Helm will say if it is broken.
        defaults = yaml.safe_load(read_text(chart / "values.yaml"))
    for each in named:
        if all(dig(given, *each.path.split(".")) in (None, "", {}) for given in (values, defaults)):
            yield each
