"""What an ApplicationSet's generators give for one cluster."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from bridge.kube import selectors
from gitops.paths import leaves
from gitops.plan import IN_CLUSTER
from gitops.render import generator as plugin
from gitops.render.argocd import SECRET_TYPE
from gitops.render.config_maps import VALUES_KEY
from gitops.text import as_text
from gitops.unknown import UNKNOWN, is_unknown
from stacks.contract.documents import dig, maps
from stacks.contract.offer import Offer

Parameters = dict[str, str]
"""By dotted name, as an ApplicationSet without Go templates sees them."""

FROM_SECRET = f"metadata.labels.{SECRET_TYPE}"
FROM_CONFIG_MAP = VALUES_KEY


def parameter_sets(spec: Mapping[str, Any], offer: Offer) -> list[Parameters]:
    """One for each Application that is made from this cluster's handoff."""
    sets = (each for generator in maps(spec.get("generators")) for each in _generate(generator, offer))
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


def _generate(generator: Mapping[str, Any], offer: Offer) -> list[Parameters]:
    return [each for each in _unfiltered(generator, offer) if _selects(generator.get("selector"), each)]


def _unfiltered(generator: Mapping[str, Any], offer: Offer) -> list[Parameters]:
    if "clusters" in generator:
        return _clusters(generator["clusters"], offer)
    if dig(generator, "plugin", "configMapRef", "name") == plugin.name_of(offer.plan):
        return [{**offer.all("key"), **_flat({"values": dig(generator, "plugin", "values")})}]
    if elements := maps(dig(generator, "list", "elements")):
        return [_flat(each) for each in elements]
    if children := maps(dig(generator, "matrix", "generators")):
        combinations = product(*(_generate(each, offer) for each in children))
        return [{key: value for part in parts for key, value in part.items()} for parts in combinations]
    if children := maps(dig(generator, "merge", "generators")):
        keys = dig(generator, "merge", "mergeKeys") or ()
        bases, *later = (_generate(each, offer) for each in children)
        for base, override in product(bases, (each for sets in later for each in sets)):
            if all(base.get(key) == override.get(key) for key in keys):
                base |= override
        return bases
    # Git, pull requests and the like: something, whose parameters we cannot know.
    return [{}]


def _clusters(settings: Any, offer: Offer) -> list[Parameters]:
    labels, plan = offer.all("label"), offer.plan
    if not labels or not _selects(dig(settings, "selector"), labels):
        return []
    return [
        {
            "name": plan.registered_name or UNKNOWN,
            "nameNormalized": plan.label
            if plan.registered_name == plan.id
            else plan.registered_name or UNKNOWN,
            "server": (plan.spoke.server or UNKNOWN) if plan.spoke else IN_CLUSTER,
            **_flat({"metadata": {"labels": labels, "annotations": offer.all("annotation")}}),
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
