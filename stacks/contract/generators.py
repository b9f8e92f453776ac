"""Work out, without Argo CD, the parameters that an ApplicationSet's generators give for one cluster."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from bridge.kube import selectors
from gitops.paths import leaves
from gitops.render import generator as plugin
from gitops.render.argocd import SECRET_TYPE
from gitops.render.config_maps import VALUES_KEY
from gitops.spec import IN_CLUSTER
from gitops.text import as_text
from gitops.unknown import UNKNOWN, is_unknown
from stacks.contract.documents import dig, maps
from stacks.contract.view import ConsumerView

Parameters = dict[str, str]
"""By dotted name, as an ApplicationSet without Go templates sees them."""

FROM_SECRET = f"metadata.labels.{SECRET_TYPE}"
FROM_CONFIG_MAP = VALUES_KEY


def parameter_sets(spec: Mapping[str, Any], view: ConsumerView) -> list[Parameters]:
    """One for each Application that is made from this cluster's handoff."""
    sets = (each for generator in maps(spec.get("generators")) for each in _generate(generator, view))
    return [each for each in sets if FROM_SECRET in each or FROM_CONFIG_MAP in each]


def selector_labels(generators: Any) -> Iterator[str]:
    """The labels that a cluster must keep in order to stay selected."""
    for generator in maps(generators):
        if "clusters" in generator:
            selector = dig(generator, "clusters", "selector")
            rules = maps(dig(selector, "matchExpressions"))
            yield from (SECRET_TYPE, *(dig(selector, "matchLabels") or ()))
            yield from (str(each.get("key")) for each in rules if each.get("operator") in ("In", "Exists"))
        for kind in ("matrix", "merge"):
            yield from selector_labels(dig(generator, kind, "generators"))


def _generate(generator: Mapping[str, Any], view: ConsumerView) -> list[Parameters]:
    return [each for each in _unfiltered(generator, view) if _selects(generator.get("selector"), each)]


def _unfiltered(generator: Mapping[str, Any], view: ConsumerView) -> list[Parameters]:
    if "clusters" in generator:
        return _clusters(generator["clusters"], view)
    if dig(generator, "plugin", "configMapRef", "name") == plugin.name_of(view.handoff):
        return [{**view.all("key"), **_flat({"values": dig(generator, "plugin", "values")})}]
    if elements := maps(dig(generator, "list", "elements")):
        return [_flat(each) for each in elements]
    if children := maps(dig(generator, "matrix", "generators")):
        combinations = product(*(_generate(each, view) for each in children))
        return [{key: value for part in parts for key, value in part.items()} for parts in combinations]
    if children := maps(dig(generator, "merge", "generators")):
        keys = dig(generator, "merge", "mergeKeys") or ()
        bases, *later = (_generate(each, view) for each in children)
        for base, override in product(bases, (each for sets in later for each in sets)):
            if all(base.get(key) == override.get(key) for key in keys):
                base |= override
        return bases
    # Git, pull requests and the like: something, whose parameters we cannot know.
    return [{}]


def _clusters(settings: Any, view: ConsumerView) -> list[Parameters]:
    labels, handoff = view.all("label"), view.handoff
    if not labels or not _selects(dig(settings, "selector"), labels):
        return []
    return [
        {
            "name": handoff.registered_name or UNKNOWN,
            "nameNormalized": handoff.label
            if handoff.registered_name == handoff.id
            else handoff.registered_name or UNKNOWN,
            "server": (handoff.spoke.server or UNKNOWN) if handoff.spoke else IN_CLUSTER,
            **_flat({"metadata": {"labels": labels, "annotations": view.all("annotation")}}),
            **_flat({"values": dig(settings, "values")}),
        }
    ]


def _flat(value: Mapping[str, Any]) -> Parameters:
    scalars = (each for each in leaves(value) if isinstance(each[1], str | int | float))
    return {".".join(map(str, keys)): as_text(leaf) for keys, leaf in scalars}


def _selects(selector: Any, labels: Mapping[str, str]) -> bool:
    wanted, expressions = dict(dig(selector, "matchLabels") or {}), maps(dig(selector, "matchExpressions"))
    rules = selectors.requirements({"matchLabels": wanted, "matchExpressions": expressions})
    return all(_holds(each, labels.get(str(each.get("key")))) for each in rules)


def _holds(rule: Mapping[str, Any], value: str | None) -> bool:
    texts = [as_text(each) for each in rule.get("values") or ()]
    return is_unknown(value) or selectors.holds({**rule, "values": texts}, value)
