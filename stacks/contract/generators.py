"""Fit an ApplicationSet's generators to a run with no cluster and no network, for one cluster's handoff."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gitops.render import generator as plugin
from gitops.render.argocd import SECRET_TYPE
from gitops.unknown import is_unknown
from stacks.contract.engines import SELECTOR, Engines
from stacks.contract.view import ConsumerView
from stacks.manifests.errors import Unavailable
from stacks.manifests.objects import dig, maps

Generator = Mapping[str, Any]
_NESTING = ("matrix", "merge")
_URL = "gitopsBridgeRepoUrl"


def within(generators: Any) -> Iterator[Generator]:
    for each in maps(generators):
        yield each
        for kind in _NESTING:
            yield from within(dig(each, kind, "generators"))


def is_our_plugin(generator: Generator, view: ConsumerView) -> bool:
    return bool(dig(generator, "plugin", "configMapRef", "name") == plugin.name_of(view.handoff))


def selector_labels(generators: Any) -> Iterator[str]:
    """The labels that a cluster must keep in order to stay selected."""
    for generator in (each for each in within(generators) if "clusters" in each):
        selector = dig(generator, "clusters", "selector")
        rules = maps(dig(selector, "matchExpressions"))
        yield from (SECRET_TYPE, *(dig(selector, "matchLabels") or ()))
        yield from (str(each.get("key")) for each in rules if each.get("operator") in ("In", "Exists"))


@dataclass
class Fitting:
    engines: Engines
    view: ConsumerView
    spec: Mapping[str, Any]
    twin: bool = False
    blanks: list[str] = field(default_factory=list)
    """Why some generators give no parameters here."""

    def generators(self) -> list[Generator]:
        """Those that take the cluster's Secret or ConfigMap."""
        return [
            self._fitted(each, None)
            for each in maps(self.spec.get("generators"))
            if any("clusters" in one or is_our_plugin(one, self.view) for one in within([each]))
        ]

    def _fitted(self, generator: Generator, feeder: Generator | None) -> Generator:
        """`feeder` comes before it in a matrix, and so fills in its templates."""
        if kind := next((each for each in _NESTING if each in generator), None):
            children: list[Generator] = []
            for each in maps(dig(generator, kind, "generators")):
                children.append(self._fitted(each, children[0] if children and kind == "matrix" else feeder))
            return {**generator, kind: {**generator[kind], "generators": children}}
        if "clusters" in generator:
            return {**generator, "clusters": self._clusters(generator["clusters"] or {})}
        if "list" in generator:
            return generator
        if is_our_plugin(generator, self.view):
            data = (self.view.twin if self.twin else self.view).all("key")
            return _listing(generator, {**data, "values": generator["plugin"].get("values") or {}})
        try:
            if "git" not in generator:
                raise Unavailable(f"its {next(iter(generator), 'empty')} generator needs a live service.")
            return {**generator, "git": self._git(generator["git"] or {}, feeder)}
        except Unavailable as error:
            self.blanks.append(str(error))
            return _listing({}, {})

    def _clusters(self, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """A label that is not known yet may turn out to match."""
        unknown = {key for key, value in self.view.all("label").items() if is_unknown(value)}
        wanted = {
            k: v for k, v in (dig(settings, "selector", "matchLabels") or {}).items() if k not in unknown
        }
        rules = [
            e for e in maps(dig(settings, "selector", "matchExpressions")) if e.get("key") not in unknown
        ]
        wanted[SELECTOR] = self.engines.label_of(self.view, twin=self.twin)
        return {**settings, "selector": {"matchLabels": wanted, "matchExpressions": rules}}

    def _git(self, settings: Mapping[str, Any], feeder: Generator | None) -> Mapping[str, Any]:
        urls = {str(settings.get("repoURL"))}
        if feeder and "{{" in str(settings.get("repoURL")):
            urls = self._filled_in(str(settings["repoURL"]), feeder)
        repositories = self.engines.renderer(self.view).repositories
        if foreign := [each for each in urls if not repositories.is_ours(each)]:
            raise Unavailable(
                f"its Git generator reads {foreign[0]}, which is not this checkout's repository."
            )
        self.engines.argocd.serve_git()
        return {**settings, "repoURL": self.engines.copy.as_uri(), "revision": "HEAD"}

    def _filled_in(self, template: str, feeder: Generator) -> set[str]:
        printing = {
            "metadata": {"name": "url", "annotations": {_URL: template}},
            "spec": {"project": "default"},
        }
        spec = {"goTemplate": self.spec.get("goTemplate"), "generators": [feeder], "template": printing}
        return {each["metadata"]["annotations"][_URL] for each in self.engines.argocd.generate(spec)}


def _listing(generator: Generator, element: Mapping[str, Any]) -> Generator:
    return {"list": {"elements": [element]}, "selector": generator.get("selector")}
