"""Find the handoff's values that a team's chart prints, and that nothing writes. To Helm they are empty.

So the chart is rendered again, with a mark for each key that its text names and the handoff lacks. Where Helm
prints a mark in place of nothing, that key is read and has no fallback.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import yaml

from gitops.model import SECTIONS
from gitops.paths import suggestion
from stacks.contract.documents import read_text, shown
from stacks.contract.findings import Review
from stacks.contract.go_templates import ACTION
from stacks.contract.view import ConsumerView
from stacks.manifests.errors import Broken, NotRendered
from stacks.manifests.files import with_local_dependencies
from stacks.manifests.helm import HelmSource
from stacks.manifests.objects import dig

_VALUE = re.compile(rf"\.Values\.((?:{'|'.join(SECTIONS)})(?:\.\w+)*)\b")
_KEY = re.compile(r'[."]([A-Za-z]\w*)')
_TESTS = re.compile(r"^(else\s+)?(if|with|range)\b|\b(dig|hasKey)\b|\bdefault\s+\"\"")
_MARK = re.compile(r"missed-(\d+)-end")
_UNNAMED = "gitopsBridgeUnnamed"
"""A key that no chart names. Its mark shows where a whole map is printed."""


@dataclass(frozen=True)
class Chart:
    root: Path
    folder: Path

    @cached_property
    def texts(self) -> dict[Path, str]:
        """Its templates, those of its subcharts, and values that may be templates too."""
        paths = with_local_dependencies(self.root, self.folder.relative_to(self.root).as_posix())
        files = (file for each in paths for file in sorted((self.root / each).rglob("*")) if file.is_file())
        return {e: read_text(e) for e in files if "templates" in e.parts or e.name == "values.yaml"}

    @cached_property
    def paths_named(self) -> set[str]:
        """Those that its own text starts at a section of the handoff."""
        return {path for text in self.texts.values() for path in _VALUE.findall(text)}

    def seems_to_take_the_values_file(self, view: ConsumerView) -> bool:
        """For a chart that nothing here installs. Many have values of their own under such names."""
        return any(
            each.startswith(("custom", "addons."))
            or ("." in each and (view.has("path", each) or suggestion(each, view.all("path"), cutoff=0.85)))
            for each in self.paths_named
        )

    def note_missing_values(self, found: Review, helm: HelmSource, project_dir: Path) -> None:
        values = helm.values()
        if not (sections := list(_sections_in(values, found.view.handoff.document, ()))):
            return
        marked = deepcopy(values)
        paths: list[tuple[str, ...]] = []
        for start, path in self._candidates(values, sections):
            if not found.view.has("path", ".".join(path)) and self._default((*start, *path)) in (
                None,
                "",
                {},
            ):
                with suppress(AttributeError, TypeError):  # Something on the way is not a map.
                    parent = reduce(lambda at, key: at.setdefault(key, {}), (*start, *path[:-1]), marked)
                    parent.setdefault(path[-1], f"missed-{len(paths)}-end")
                    paths.append(path)
        with suppress(NotRendered):
            for path in self._printed(paths, helm.with_values(marked), helm):
                found.missing("path", ".".join(path), *self._place(path[-1], project_dir))

    def _candidates(
        self, values: Any, sections: list[tuple[str, ...]]
    ) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
        """Where in the values a handoff starts, and a path in it. Not a key that a condition tests."""
        actions = [e for text in (*self.texts.values(), str(values)) for e in ACTION.findall(text)]
        tested = {key for each in filter(_TESTS.search, actions) for key in _KEY.findall(each)}
        named = {key for each in actions if not each.startswith("/*") for key in _KEY.findall(each)} - tested
        for *start, section in sections:
            for inner in _maps_in(dig(values, *start, section), (section,)):
                yield from ((tuple(start), (*inner, key)) for key in sorted({*named, _UNNAMED}))
        for path in (
            tuple(each.split(".")) for each in sorted(self.paths_named) if "schemaVersion" in values
        ):
            if len(path) > 1 and tested.isdisjoint(
                e for at, e in enumerate(path) if dig(values, *path[: at + 1]) is None
            ):
                yield (), path

    def _printed(
        self, paths: list[tuple[str, ...]], marked: HelmSource, real: HelmSource
    ) -> list[tuple[str, ...]]:
        try:
            plain: set[str] | None = set(map(_bare, real.template(self.root, self.folder).split("\n")))
        except Broken:
            plain = None
        lines = marked.template(self.root, self.folder).split("\n")
        blank = (each for each in lines if plain is None or _bare(_MARK.sub("", each)) in plain)
        wholes = {
            paths[int(at)][:-1] for at in _MARK.findall("".join(lines)) if paths[int(at)][-1] == _UNNAMED
        }
        read = dict.fromkeys(paths[int(at)] for line in blank for at in _MARK.findall(line))
        return [
            each for each in read if each[-1] != _UNNAMED and (plain is not None or each[:-1] not in wholes)
        ]

    def _default(self, keys: tuple[str, ...]) -> Any:
        return dig(self._defaults, *keys)

    @cached_property
    def _defaults(self) -> Any:
        with suppress(yaml.YAMLError):  # Helm will say what is wrong.
            return yaml.safe_load(self.texts.get(self.folder / "values.yaml", ""))

    def _place(self, key: str, project_dir: Path) -> tuple[int | None, str | None]:
        for file, text in self.texts.items():
            if found := re.search(rf'\{{\{{[^}}]*[."]{re.escape(key)}\b', text):
                return text.count("\n", 0, found.end()) + 1, shown(file, project_dir)
        return None, None


def _sections_in(values: Any, handoff: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Where the values have a section of the handoff whole, at the top or under a key such as `global`."""
    for key, each in values.items() if isinstance(values, dict) else ():
        is_like = (
            key in SECTIONS and isinstance(each, dict) and each.keys() == handoff.get(key, {None: 0}).keys()
        )
        if is_like and (each or "schemaVersion" in values):
            yield (*keys, key)
        elif key != "apps":
            yield from _sections_in(each, handoff, (*keys, key))


def _maps_in(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        yield keys
        for key, each in value.items():
            yield from _maps_in(each, (*keys, key))


def _bare(line: str) -> str:
    """`quote` prints nothing for a missing value, and `toJson` prints null."""
    return re.sub(r"""["'\s]|null|<nil>""", "", line)
