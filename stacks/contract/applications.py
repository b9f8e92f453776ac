"""Render one Application for `stacks check`, and note its faults, its service accounts and what it makes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.kube.api import Manifest
from bridge.values import leaves, transform
from components.platform import ServiceAccount
from gitops.model import IDENTITY_ANNOTATIONS
from gitops.unknown import UNKNOWN
from stacks.contract import discovery
from stacks.contract.charts import Chart
from stacks.contract.engines import Engines
from stacks.contract.findings import Review
from stacks.manifests import objects
from stacks.manifests.application import Renderer, namespace_of, sources_of
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.helm import HelmSource
from stacks.manifests.objects import dig

_WRONG_SHAPE = re.compile(
    r"range can't iterate|wrong type for value|can't evaluate field|on type string|nil pointer"
)
_ONLY_TEXT = {"data", "stringData", "labels", "annotations", "env"}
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
        local = {Chart(*renderer.locate(each)): each for each in sources_of(application) if each.get("path")}
        found.folders |= {each.folder.resolve() for each in local}
        charts = {
            chart: renderer.helm(application, each) for chart, each in local.items() if each.get("helm")
        }
        for chart, helm in charts.items():
            chart.note_missing_values(found, helm, engines.project_dir)
        documents = found.documents = renderer.render(application)
        for chart, helm in charts.items():
            _note_unquoted_texts(found, chart, helm)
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


def _note_unquoted_texts(found: Review, chart: Chart, helm: HelmSource) -> None:
    """Where Kubernetes takes only text, as in a label or a variable, and the chart prints it bare."""
    view, values = found.view, helm.values()
    words = {view.handoff.flat[key].text: word for word, key in view.fragile.items()}
    reworded = transform(values, lambda leaf: words.get(leaf, leaf) if isinstance(leaf, str) else leaf)
    with suppress(NotRendered):  # The chart may compute with it.
        renders = (helm.with_values(each).template(chart.root, chart.folder) for each in (values, reworded))
        for key, text in view.retyped(*map(_texts_in, renders)) if reworded != values else ():
            found.fault("wrong-type", f"{text} The chart {chart.folder.name} must quote it.", key)


def _texts_in(rendered: str) -> dict[object, Any]:
    found = leaves(list(objects.parse(objects.documents_in(rendered))))
    return {keys: leaf for keys, leaf in found if _ONLY_TEXT.intersection(keys[-3:-1])}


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
