"""Check a team's own HelmReleases and Kustomizations that read the handoff ConfigMap, for `consumers`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gitops.flat import addon_prefix
from gitops.model import SECTIONS
from stacks.contract import scalars
from stacks.contract.documents import Located, dig, maps, read_text, shown, walk
from stacks.contract.findings import Fault, Read
from stacks.contract.helm import Installation, nested
from stacks.contract.view import ConsumerView

_VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(:?[-=][^}]*)?\}")
_ADVICE = "Flux retypes single values, even in quotes: take a whole values document instead."


@dataclass(frozen=True)
class _FluxObject:
    document: Located

    @property
    def file(self) -> str:
        return self.document.file

    @property
    def title(self) -> str:
        return self.document.title

    def _handoffs(self, view: ConsumerView, *keys: str) -> list[Mapping[str, Any]]:
        wanted = ("ConfigMap", view.handoff.config_map_name)
        listed = maps(dig(self.document.content, "spec", *keys))
        return [each for each in listed if (each.get("kind"), each.get("name")) == wanted]


class HelmRelease(_FluxObject):
    def reads(self, view: ConsumerView) -> Iterator[Read]:
        # `optional` forgives a missing ConfigMap, but not a missing key.
        return (self._read(each) for each in self._handoffs(view, "valuesFrom"))

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        spec, values = dig(self.document.content, "spec"), []
        for each in self._handoffs(view, "valuesFrom"):
            read = self._read(each)
            if "targetPath" not in each:
                continue
            if fault := scalars.retyped(view, read, _ADVICE):
                yield fault
            values.append(nested(str(each["targetPath"]), view.value("key", read.key)))
        if values:
            namespace = spec.get("targetNamespace") or dig(self.document.content, "metadata", "namespace")
            yield from Installation(None, self.title, namespace, [spec.get("values") or {}, *values]).faults(
                view
            )

    def _read(self, reference: Mapping[str, Any]) -> Read:
        key = str(reference.get("valuesKey", "values.yaml"))
        return Read("key", key, self.document.line_of(key))


class Kustomization(_FluxObject):
    def reads(self, view: ConsumerView) -> Iterator[Read]:
        return (read for read, _, has_default in self._variables(view) if not has_default)

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        for read, alone, _ in self._variables(view):
            if alone and (fault := scalars.retyped(view, read, _ADVICE)):
                yield fault

    def _variables(self, view: ConsumerView) -> Iterator[tuple[Read, bool, bool]]:
        """Each use of a handoff variable, whether it is a whole value, and whether it has a default."""
        spec = dig(self.document.content, "spec")
        folder = view.in_repo(str(dig(spec, "path") or "."))
        if not self._handoffs(view, "postBuild", "substituteFrom") or folder is None:
            return
        inline = dig(spec, "postBuild", "substitute") or {}
        handoff, sole_source = view.handoff, len(dig(spec, "postBuild", "substituteFrom")) == 1
        ours = (*SECTIONS, *(addon_prefix(each, handoff.addon_names) for each in handoff.document["addons"]))
        for path in (each for each in walk(folder) if each.is_file()):
            for number, line in enumerate(read_text(path).split("\n"), start=1):
                for found in () if line.lstrip().startswith("#") else _VARIABLE.finditer(line):
                    if found[1] not in inline and (sole_source or found[1].startswith(ours)):
                        alone = re.search(rf"(^\s*-|:)\s+([\"']?){re.escape(found[0])}\2\s*$", line)
                        read = Read("key", found[1], number, shown(path, view.project_dir))
                        yield read, bool(alone), bool(found[2])
