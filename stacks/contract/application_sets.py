"""Check a team's ApplicationSet: have Argo CD generate its Applications for a cluster, and render those."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bridge.kube.api import Manifest
from bridge.values import transform
from gitops.keys import Source
from gitops.unknown import UNKNOWN
from stacks.contract import applications, go_templates
from stacks.contract.argocd import Refusal
from stacks.contract.engines import Engines
from stacks.contract.findings import Review
from stacks.contract.generators import Fitting, is_our_plugin, within
from stacks.contract.go_templates import ACTION, SOURCES, Miss
from stacks.manifests.objects import dig

_STRICT = "missingkey=error"
_PLAIN_READ = re.compile(r"(\.?)metadata\.(annotations|labels)\.(\S+)")
_GO_READ = re.compile(r"\.metadata\.(?:annotations|labels)(?:\.|\s+\")([\w./-]+)")
_TEMPLATE_IN_ERROR = re.compile(r"failed to (execute go|parse) template .*?: template: \w*:[\d:]+")
_NIL = re.compile("<no value>|<nil>")
_MOST_MISSES = 200

Spec = Mapping[str, Any]


def review(engines: Engines, found: Review, manifest: Manifest) -> None:
    written = _acceptable(manifest.get("spec") or {})
    if not (found.view.all("label") and isinstance(written.get("template"), dict)):
        found.is_consumer = False
        return
    fitting = Fitting(engines, found.view, written)
    try:
        spec = {**written, "generators": fitting.generators()}
        generated = _Generation(engines, found, fitting).applications(spec) if spec["generators"] else []
    except Refusal as error:
        _refused(found, fitting, _TEMPLATE_IN_ERROR.sub("its template fails", str(error)))
        return
    found.is_consumer = bool(generated or found.faults)
    found.gaps += fitting.blanks
    # With a key missing, whatever else fails is only a consequence.
    if generated and not (found.faults or found.gaps):
        twins = _twins(engines, found, written)
        for index, each in enumerate(generated):
            applications.review(engines, found, each, twins[index] if len(twins) == len(generated) else None)


def _acceptable(spec: Spec) -> Spec:
    """Argo CD's API takes no template for the project, and knows only ours. An annotation keeps its reads."""
    if not isinstance(template := spec.get("template"), dict):
        return spec
    annotations = {
        **(dig(template, "metadata", "annotations") or {}),
        "project": str(dig(template, "spec", "project")),
    }
    metadata = {**(template.get("metadata") or {}), "annotations": annotations}
    template = {"metadata": metadata, "spec": {**(template.get("spec") or {}), "project": "default"}}
    kept = ("goTemplate", "goTemplateOptions", "generators", "templatePatch")
    return {**{key: spec[key] for key in kept if key in spec}, "template": template}


def _refused(found: Review, fitting: Fitting, reason: str) -> None:
    if fitting.blanks:
        found.gaps += fitting.blanks
    elif applications.may_be_from_an_unknown(reason, found.view.handoff.document):
        found.gaps.append(f"with a value that is not known until apply, {reason}")
    elif not found.faults:
        found.fault("render", f"Argo CD generates nothing from it: {reason}")


def _twins(engines: Engines, found: Review, written: Spec) -> list[Manifest]:
    with suppress(Refusal):
        if found.view.fragile:
            generators = Fitting(engines, found.view, written, twin=True).generators()
            return engines.argocd.generate({**written, "generators": generators, "goTemplateOptions": []})
    return []


@dataclass
class _Generation:
    engines: Engines
    found: Review
    fitting: Fitting

    def applications(self, spec: Spec) -> list[Manifest]:
        """Each key that the set cannot do without is noted on the way."""
        if not spec.get("goTemplate"):
            return [transform(each, self._leftover) for each in self.engines.argocd.generate(spec)]
        spec, unexplained = self._trace(spec)
        generated = self.engines.argocd.generate(spec)
        for miss in unexplained if "<no value>" in json.dumps(generated) and not self.fitting.blanks else ():
            self.found.fault("missing-key", f"reads {miss.expression}, which prints <no value>.", miss.key)
        return generated

    def _trace(self, spec: Spec) -> tuple[Spec, list[Miss]]:
        """Argo CD stops at the first missing key, so it is asked again without that read, and so on.

        Returns the spec with a mark for what is not known yet, and the misses outside the handoff.
        """
        is_strict, unexplained = _STRICT in (spec.get("goTemplateOptions") or ()), []
        traced = {**go_templates.with_telling_index(spec), "goTemplateOptions": [_STRICT]}
        for _ in range(_MOST_MISSES):
            try:
                said = json.dumps(self.engines.argocd.generate(traced))
                break
            except Refusal as error:
                said = str(error).rpartition("template: ")[2]
            if (miss := Miss.told_by(said, traced)) is None:
                break
            read = miss.read(spec, of_config_map=self._takes_config_map)
            stand_in = go_templates.NOTHING
            if read and self.found.view.has(*read):
                stand_in = json.dumps(UNKNOWN)
                spec = miss.replaced(spec, stand_in)
            elif is_strict or not go_templates.has_fallback(spec, miss.key) or self._prints_nil(spec, miss):
                if read:
                    self.found.missing(*read, self.found.line_of(miss.key))
                else:
                    unexplained.append(miss)
            if traced == (traced := miss.replaced(traced, stand_in)):
                break
        for source, key in dict.fromkeys(go_templates.missed_in(said)):
            if not (self.found.view.has(source, key) or go_templates.has_fallback(spec, key)):
                self.found.missing(source, key)
        return spec, unexplained

    def _prints_nil(self, spec: Spec, miss: Miss) -> bool:
        """A `default` in the same action may be another value's, or missing itself."""
        with suppress(Refusal):
            if count := len(_NIL.findall(json.dumps(self.engines.argocd.generate(spec)))):
                return (
                    len(_NIL.findall(json.dumps(self.engines.argocd.generate(miss.replaced(spec, '"x"')))))
                    < count
                )
        return False

    def _leftover(self, leaf: Any) -> Any:
        """Without Go templates, Argo CD leaves what it has no parameter for as it is written."""

        def resolved(action: re.Match[str]) -> str:
            read: tuple[Source, str] | None = None
            if (plain := _PLAIN_READ.fullmatch(action[1])) and not plain[1]:
                read = SOURCES[plain[2]], plain[3]
            elif go := _GO_READ.search(action[1]):
                message = f"{action[0]} is a Go template, and is passed on as text. Set goTemplate: true."
                self.found.fault("render", message, go[1])
            elif self._takes_config_map and re.fullmatch(r"[a-z]\w*_\w+", action[1]):
                read = "key", action[1]
            if read and not self.found.view.has(*read):
                self.found.missing(*read)
            return UNKNOWN if read else action[0]

        return ACTION.sub(resolved, leaf) if isinstance(leaf, str) else leaf

    @property
    def _takes_config_map(self) -> bool:
        return any(
            is_our_plugin(each, self.found.view) for each in within(self.fitting.spec.get("generators"))
        )
