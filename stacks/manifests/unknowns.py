"""Stand-ins for an Application's Helm values that are not known until apply."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from bridge.documents import GoLoader
from bridge.kube.api import Manifest
from bridge.values import dotted, leaves, transform
from gitops.text import to_yaml
from gitops.unknown import UNKNOWN, is_unknown
from stacks.manifests.objects import dig

_ANOTHER = "7919"
"""It is a number too, so that what a chart converts differs as well."""


def unknown_values(application: Manifest) -> list[str]:
    return [dotted(keys) for keys, leaf in leaves(_values(application)) if is_unknown(leaf)]


def with_unknown_lists(application: Manifest, chart: Path) -> Manifest:
    """Where the chart's own default is a list, an unknown becomes a list of one."""
    defaults = None
    with suppress(OSError, yaml.YAMLError):
        defaults = yaml.load((chart / "values.yaml").read_bytes(), GoLoader)
    return _edited(
        application,
        defaults,
        lambda value, default: [value] if value == UNKNOWN and isinstance(default, list) else value,
    )


def with_other_unknowns(application: Manifest, earlier: Manifest | None) -> Manifest:
    """With something else for each unknown, of the type that it had in the earlier Application."""

    def other(value: Any, was: Any) -> Any:
        if value == [UNKNOWN]:
            return [_ANOTHER, _ANOTHER * 2]
        if value == UNKNOWN and isinstance(was, bool | list | dict):
            return False if isinstance(was, bool) else was
        return transform(value, lambda leaf: leaf.replace(UNKNOWN, _ANOTHER) if is_unknown(leaf) else leaf)

    return _edited(application, _values(earlier) if earlier else None, other)


def _edited(application: Manifest, model: Any, edit: Callable[[Any, Any], Any]) -> Manifest:
    """`edit` takes each value with an unknown in it, and what the model has in its place."""

    def edited(value: Any, counterpart: Any) -> Any:
        if isinstance(value, dict):
            return {key: edited(each, dig(counterpart, key)) for key, each in value.items()}
        return edit(value, counterpart) if UNKNOWN in str(value) else value

    source = application["spec"]["source"]
    helm = {**source["helm"], "valuesObject": None, "values": to_yaml(edited(_values(application), model))}
    return {**application, "spec": {**application["spec"], "source": {**source, "helm": helm}}}


def _values(application: Manifest) -> Any:
    helm = dig(application, "spec", "source", "helm")
    with suppress(yaml.YAMLError):  # Helm will say what is wrong.
        return dig(helm, "valuesObject") or yaml.load(dig(helm, "values") or "", GoLoader)
