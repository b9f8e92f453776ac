"""Check one cluster's handoff against all that reads it, and all that those render in turn.

`stacks check` calls this, and so does `up`, to refuse dropping a key that is still read.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.kube.api import Manifest
from gitops.keys import key_name, readable
from gitops.spec import HandoffSpec
from gitops.text import to_yaml
from stacks.contract import application_sets, applications, discovery, flux, own_apps, trust
from stacks.contract.charts import Chart
from stacks.contract.discovery import KINDS, Found
from stacks.contract.documents import Located, shown
from stacks.contract.engines import Engines
from stacks.contract.findings import Kind, Review
from stacks.contract.generators import selector_labels
from stacks.contract.view import ConsumerView
from stacks.manifests.application import sources_of
from stacks.manifests.apps import ROOT, Apps
from stacks.manifests.errors import Broken, NotRendered
from stacks.manifests.files import with_local_dependencies
from stacks.manifests.objects import dig
from stacks.manifests.plan import RENDERERS

_DEEPEST = 6
"""Of consumers that render consumers. A chart could do that without end."""


@dataclass(frozen=True)
class Finding:
    cluster: str
    file: str
    line: int | None
    consumer: str
    kind: Kind
    key: str | None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.consumer}, for cluster {self.cluster}: {self.message}"


def findings_of(reviews: Sequence[Review]) -> list[Finding]:
    found = (
        Finding(
            each.view.handoff.name,
            one.file or each.file,
            one.line,
            each.title,
            one.kind,
            one.key,
            one.message,
        )
        for each in reviews
        for one in each.faults
    )
    return list(dict.fromkeys(found))


def check(engines: Engines, view: ConsumerView, found: Found, ask: trust.Ask = lambda _: ()) -> list[Review]:
    """The first is of the chart-of-charts, which is always among the consumers."""
    root, *own = _our_own(engines, view)
    reviews = [root, *own, *_theirs(engines, view, found, own)]
    trust.review(reviews, root, ask)
    return reviews


def _our_own(engines: Engines, view: ConsumerView) -> list[Review]:
    handoff, renderer = view.handoff, engines.renderer(view)

    def file_of(path: str | None) -> str:
        folder = path and engines.checkout.locate(path)
        return shown(folder, engines.project_dir) if folder else "stacks.yaml"

    root = Review(view, file_of(renderer.repositories.own.chart_of_charts), ROOT)
    apps = Apps(handoff.values, renderer, by_flux=handoff.engine == "flux")
    try:
        apps.root.documents()
        by_name = apps.by_name
    except NotRendered as error:
        root.fault("render", f"root fails to render: {error}") if isinstance(
            error, Broken
        ) else root.gaps.append(str(error))
        return [root]

    def review(name: str) -> Review:
        release = next((each for each in handoff.delivered if each.name == name), None)
        found = Review(view, file_of(release.path if release else None), ROOT, app=name)
        # Our packaged charts configure an addon, and have none of its service accounts.
        applications.review(
            engines,
            found,
            by_name[name].application,
            addon=release.addon if release and not release.path else None,
        )
        if release:
            own_apps.review(found, release)
        return found

    return [root, *RENDERERS.map(review, by_name)]


def _theirs(engines: Engines, view: ConsumerView, found: Found, own: Sequence[Review]) -> list[Review]:
    seen: dict[str, Review] = {}

    def review(document: Located) -> Review:
        return _review(engines, Review(view, document.file, document.title, document), found)

    def follow(documents: list[Located]) -> None:
        for _ in range(_DEEPEST):
            new = {key: each for each in documents if (key := _key(each)) not in seen}
            seen.update(zip(new, RENDERERS.map(review, new.values()), strict=True))
            documents = _produced([seen[key] for key in new], found)
        for each in documents:
            seen.setdefault(
                _key(each), Review(view, each.file, each.title, gaps=["it is nested too deeply."])
            )

    follow([*found.documents, *_produced(own, found)])
    installed = {folder for each in (*own, *seen.values()) for folder in each.folders}
    loose = [
        one for each in found.charts if each not in installed and (one := _chart(engines, view, each, found))
    ]
    follow(_produced(loose, found))
    unbuilt = [Review(view, file, "overlay", gaps=[reason]) for file, reason in found.unbuilt.items()]
    return [*_as_applied(seen), *loose, *unbuilt]


def _key(document: Located) -> str:
    return json.dumps([document.title, document.content.get("spec")], sort_keys=True, default=str)


def _produced(reviews: Sequence[Review], found: Found) -> list[Located]:
    return [
        replace(discovery.origin_of(one, found.documents) or Located(Path(), each.file, {}, {}), content=one)
        for each in reviews
        for one in each.produced
    ]


def _as_applied(seen: dict[str, Review]) -> Iterator[Review]:
    """Without an object as its file has it, if another patches it on the way and the result was checked."""
    made = {_key(Located(Path(), "", one, {})) for each in seen.values() for one in each.produced}
    patched = {(seen[key].file, seen[key].title) for key in made & seen.keys() if seen[key].is_consumer}
    return (each for key, each in seen.items() if key in made or (each.file, each.title) not in patched)


def _review(engines: Engines, review: Review, found: Found) -> Review:
    assert review.document
    manifest = dict(review.document.content)
    try:
        if manifest["kind"] == "ApplicationSet":
            application_sets.review(engines, review, manifest)
        elif manifest["kind"] == "Kustomization":
            flux.review_kustomization(engines, review, manifest, found.context)
        elif manifest["kind"] == "HelmRelease":
            flux.review_release(engines, review, manifest, found.context)
        else:
            _application(engines, review, manifest)
    except (AttributeError, KeyError, TypeError, ValueError):
        review.gaps.append(f"it does not have the shape of a {manifest['kind']}.")
    return review


def _application(engines: Engines, review: Review, manifest: Manifest) -> None:
    """A consumer if it takes the values file. Otherwise only what it renders may be one."""
    handoff = review.view.handoff
    files = [str(one) for each in sources_of(manifest) for one in dig(each, "helm", "valueFiles") or ()]
    review.is_consumer = any(each.endswith(f"values/{handoff.name}.yaml") for each in files)
    if review.is_consumer or any(each.get("path") for each in sources_of(manifest)):
        applications.review(engines, review, manifest)
    if not review.is_consumer:
        review.gaps += [each.message for each in review.faults]
        review.faults, review.accounts = [], []


def _chart(engines: Engines, view: ConsumerView, chart: Path, found: Found) -> Review | None:
    """One that nothing installs on this cluster. None if it has nothing to do with the handoff."""
    review = Review(view, shown(chart, engines.project_dir), f"chart {chart.name}")
    root = next(
        (each for each in (engines.project_dir, engines.checkout.top) if chart.is_relative_to(each)),
        chart.parent,
    )
    path = os.path.relpath(chart, root)
    named = {str(one.get("path")).strip("./") for each in found.documents for one in _sources(each)}
    named |= {
        one
        for each in found.charts
        if each.is_relative_to(root)
        for one in with_local_dependencies(root, os.path.relpath(each, root))[1:]
    }
    if path in named or path == view.handoff.in_repo("chart-of-charts"):
        return None
    read = Chart(root, chart)
    takes_values = read.seems_to_take_the_values_file(view)
    makes_consumers = any(group in text for text in read.texts.values() for group in KINDS)
    if takes_values or makes_consumers:
        helm = {"releaseName": "release", "values": to_yaml(view.handoff.values if takes_values else {})}
        applications.review(engines, review, {"spec": {"source": {"path": path, "helm": helm}}}, root=root)
    if takes_values or not (makes_consumers or read.paths_named):
        return review if takes_values else None
    review.faults, review.gaps = (
        [],
        ["nothing here installs it on this cluster, so its values are not known."],
    )
    return review


def _sources(document: Located) -> list[Manifest]:
    return [
        dict(each) for each in sources_of(dig(document.content, "spec", "template") or dict(document.content))
    ]


def readers_of(
    project_dir: Path, paths: Sequence[str], published: Collection[str] | None = None
) -> Callable[[HandoffSpec], dict[str, str]]:
    """For `Handoff`: a function from a `HandoffSpec` to the keys that it lacks, each with who reads it.

    If the keys that are `published` now are given, no engine runs unless one of them would go.
    """
    places = [project_dir / each for each in paths]
    discovery.require(places, project_dir)

    def readers(handoff: HandoffSpec) -> dict[str, str]:
        if not places or (published is not None and readable(handoff).keys() >= set(published)):
            return {}
        view = ConsumerView(handoff)
        with Engines(project_dir, [view]) as engines:
            reviews = _theirs(engines, view, discovery.find(places, project_dir, engines.downloads), ())
        return {key: f"{each.title} in {file}" for each in reviews for key, file in _needs(each)}

    return readers


def _needs(review: Review) -> Iterator[tuple[str, str]]:
    for each in review.faults:
        if each.source and each.key:
            yield key_name(each.source, each.key), each.file or review.file
    # Without a label that it is selected by, the cluster's apps go. Dropping `enable_` is meant to do that.
    generators = dig(review.document.content, "spec", "generators") if review.document else None
    for label in selector_labels(generators):
        if not label.startswith("enable_") and not review.view.has("label", label):
            yield key_name("label", label), review.file
