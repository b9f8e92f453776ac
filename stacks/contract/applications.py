"""Render one Application for `stacks check`, and note its faults, its service accounts and what it makes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.kube.api import Manifest
from components.platform import ServiceAccount
from gitops.model import IDENTITY_ANNOTATIONS
from gitops.unknown import UNKNOWN
from stacks.contract import charts, discovery
from stacks.contract.engines import Engines
from stacks.contract.findings import Review
from stacks.manifests import objects
from stacks.manifests.application import Renderer, namespace_of, sources_of
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.objects import dig

_WRONG_SHAPE = re.compile(
    r"range can't iterate|wrong type for value|can't evaluate field|on type string|nil pointer"
)
_MISTYPED = re.compile(r"schema.*(want|Invalid type|pattern)")


def review(
    engines: Engines,
    found: Review,
    application: Manifest,
    twin: Manifest | None = None,
    addon: str | None = None,
    root: Path | None = None,
) -> None:
    """`twin` is the same, made from the view's twin. Paths start at `root`, or else in the checkout."""
    renderer = engines.renderer(found.view, root)
    name = dig(sources_of(application)[0] if sources_of(application) else None, "helm", "releaseName")
    name = name or dig(application, "metadata", "name")
    with suppress(NotRendered):  # The render itself says what is wrong.
        if twin and sources_of(twin) != sources_of(application):
            for key, text in found.view.retyped(_values(renderer, application), _values(renderer, twin)):
                found.fault("wrong-type", f"{text} Put it in quotes, or set forceString: true.", key)
    known = len(found.faults)
    try:
        found.folders |= {
            renderer.locate(each)[1].resolve() for each in sources_of(application) if each.get("path")
        }
        charts.note_missing_values(engines, found, renderer, application)
        documents = renderer.render(application)
        found.produced += discovery.among(documents)
        accounts = list(rendered_accounts(documents, namespace_of(application)))
    except Broken as error:
        if may_be_from_an_unknown(str(error), sources_of(application)):
            found.gaps.append(f"with a value that is not known until apply, {name} fails to render: {error}")
        elif len(found.faults) == known:
            found.fault(
                "wrong-type" if _MISTYPED.search(str(error)) else "render", f"{name} fails to render: {error}"
            )
        return
    except Unavailable as error:
        found.gaps.append(str(error))
        accounts = []
        with suppress(NotRendered):
            accounts = list(configured_accounts(_values(renderer, application), namespace_of(application)))
    found.accounts += [(each, addon) for each in accounts]


def may_be_from_an_unknown(error: str, given: object) -> bool:
    """An engine took an unknown for a list or a map, which it may well turn out to be."""
    return UNKNOWN in str(given) and (UNKNOWN in error or bool(_WRONG_SHAPE.search(error)))


def _values(renderer: Renderer, application: Manifest) -> list[Any]:
    return [renderer.helm(application, each).values() for each in sources_of(application) if each.get("helm")]


def rendered_accounts(documents: list[str], namespace: str) -> Iterator[ServiceAccount]:
    """Not those of hooks, to which some charts copy the annotations for no use."""
    for each in objects.parse(text for text in documents if "ServiceAccount" in text):
        if each["kind"] == "ServiceAccount" and not objects.hooks_of(each):
            own = dig(each, "metadata", "namespace") or namespace or None
            yield ServiceAccount(own, dig(each, "metadata", "name"), objects.annotations_of(each))


def configured_accounts(values: Any, namespace: str | None, key: str = "") -> Iterator[ServiceAccount]:
    """For a chart that cannot be had. Nearly every chart has an account's `name` beside its `annotations`."""
    if isinstance(values, Mapping):
        annotations = values.get("annotations")
        annotations = annotations if isinstance(annotations, Mapping) else {}
        if key == "serviceAccount" or annotations.keys() & IDENTITY_ANNOTATIONS.values():
            yield ServiceAccount(namespace or None, values.get("name") or None, annotations)
    children = (
        values.items()
        if isinstance(values, Mapping)
        else enumerate(values)
        if isinstance(values, list)
        else ()
    )
    for inner, child in children:
        yield from configured_accounts(child, namespace, str(inner))
