"""Check a team's own ApplicationSet for `consumers`: the handoff keys that it reads, and what it renders."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from bridge.values import leaves, transform
from gitops.unknown import UNKNOWN, is_unknown
from stacks.contract import scalars, templates
from stacks.contract.documents import Located, dig, maps, read_text
from stacks.contract.findings import Fault, Read
from stacks.contract.generators import Parameters, parameter_sets, selector_labels
from stacks.contract.helm import Installation, RemoteChart, nested
from stacks.contract.view import ConsumerView

_BARE_SCALAR = re.compile(r"(?:^\s*-|:)\s+(\{\{[^{}]*\}\})\s*(?:#.*)?$", re.MULTILINE)
_SET_RETYPES = re.compile(r"0|-?[1-9]\d*|true|false|null")
_CONVERTS = re.compile(r"\b(s?quote|toJson|int|int64|atoi|float64)\b")


@dataclass(frozen=True)
class ApplicationSet:
    document: Located

    @property
    def file(self) -> str:
        return self.document.file

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def _spec(self) -> Mapping[str, Any]:
        return dig(self.document.content, "spec") or {}

    def reads(self, view: ConsumerView) -> Iterator[Read]:
        texts = [leaf for _, leaf in leaves(self._spec) if isinstance(leaf, str)]
        for parameters in parameter_sets(self._spec, view):
            for text in texts:
                for read in self._reads_in(text, parameters):
                    # Another generator of a matrix may supply a parameter that looks like a flat key.
                    if read.source != "key" or view.has("key", read.key) or read.key not in parameters:
                        yield read

    def selectors(self) -> Iterator[Read]:
        """The labels that it selects the cluster by, whose loss would delete its apps.

        `enable_` labels are left out: dropping one is how an addon is switched off.
        """
        labels = selector_labels(self._spec.get("generators"))
        return (Read("label", each) for each in labels if not each.startswith("enable_"))

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        template = dig(self._spec, "template", "spec")
        for parameters in parameter_sets(self._spec, view):
            for source in maps([dig(template, "source")]) + maps(dig(template, "sources")):
                yield from self._retyped(source, parameters, view)
                if "chart" in source or "path" in source:
                    yield from self._install(source, dig(template, "destination"), parameters, view)

    def _reads_in(self, text: str, parameters: Parameters) -> Iterator[Read]:
        strict = "missingkey=error" in (self._spec.get("goTemplateOptions") or ())
        for read in templates.reads_in(text, bool(self._spec.get("goTemplate")), strict, parameters):
            yield replace(read, line=self.document.line_of(read.key))

    def _retyped(
        self, source: Mapping[str, Any], parameters: Parameters, view: ConsumerView
    ) -> Iterator[Fault]:
        pasted = [
            (each, "Put it in quotes.") for each in _BARE_SCALAR.findall(str(dig(source, "helm", "values")))
        ]
        for each in maps(dig(source, "helm", "parameters")):
            value = str(each.get("value"))
            printed = templates.expand(value, parameters, view)
            if not each.get("forceString") and _SET_RETYPES.fullmatch(printed):
                pasted += [(value, "Set forceString: true.")] if templates.ACTION.fullmatch(value) else []
        for action, advice in pasted:
            for read in () if _CONVERTS.search(action) else self._reads_in(action, parameters):
                if fault := scalars.retyped(view, replace(read, line=self.document.line_of(action)), advice):
                    yield fault

    def _install(
        self, raw: Any, destination: Any, parameters: Parameters, view: ConsumerView
    ) -> Iterator[Fault]:
        def expanded(leaf: Any) -> Any:
            # Twice, because a generator's `values` are templates too.
            once = templates.expand(leaf, parameters, view) if isinstance(leaf, str) else leaf
            again = isinstance(leaf, str) and "values." in leaf
            return templates.expand(once, parameters, view) if again else once

        source, namespace = transform(raw, expanded), expanded(dig(destination, "namespace"))
        chart = _chart(source, view)
        try:
            values = list(_values(dig(source, "helm") or {}, chart, view))
        except yaml.YAMLError as error:
            # Text with conditions and loops in it is only YAML once Argo CD has run them.
            if not is_unknown(dig(source, "helm", "values")):
                yield Fault("render", f"its Helm values are not YAML: {' '.join(str(error).split())}")
            return
        release = dig(source, "helm", "releaseName") or expanded(
            dig(self._spec, "template", "metadata", "name")
        )
        name = "release" if is_unknown(release) or not release else str(release)[:53]
        yield from Installation(chart, name, None if is_unknown(namespace) else namespace, values).faults(
            view
        )


def _chart(source: Mapping[str, Any], view: ConsumerView) -> Path | RemoteChart | None:
    if "chart" in source:
        remote = [str(source.get(key, UNKNOWN)) for key in ("repoURL", "chart", "targetRevision")]
        return None if any(map(is_unknown, remote)) else RemoteChart(*remote)
    folder = view.in_repo(f"{source['path']}/Chart.yaml")
    return folder and folder.parent


def _values(helm: Mapping[str, Any], chart: Path | RemoteChart | None, view: ConsumerView) -> Iterator[Any]:
    """In Argo CD's order of precedence."""
    for name in map(str, helm.get("valueFiles") or ()):
        beside = chart / name if isinstance(chart, Path) else None
        file = view.in_repo(name.partition("/")[2]) if name.startswith("$") else beside
        if file and file.is_file():
            yield yaml.safe_load(read_text(file)) or {}
    yield helm.get("valuesObject") or yaml.safe_load(str(helm.get("values") or "")) or {}
    for each in maps(helm.get("parameters")):
        value = str(each.get("value", ""))
        typed = not each.get("forceString") and _SET_RETYPES.fullmatch(value)
        yield nested(str(each.get("name")), yaml.safe_load(value) if typed else value)
