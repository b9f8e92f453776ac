"""Check a team's Kustomizations and HelmReleases that read the handoff ConfigMap, by asking the Flux CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from bridge.documents import GoLoader
from bridge.kube.api import Manifest
from bridge.toolchain import FLUX, require
from gitops.flat import addon_prefix
from gitops.model import SECTIONS
from gitops.text import to_yaml
from gitops.unknown import UNKNOWN, is_unknown
from stacks.contract import applications, discovery
from stacks.contract.documents import read_text, shown, walk
from stacks.contract.engines import Engines
from stacks.contract.findings import Fault, Review
from stacks.contract.object_server import serving
from stacks.contract.view import ConsumerView
from stacks.manifests import objects
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.kustomize import reason_for
from stacks.manifests.objects import dig, maps
from stacks.manifests.programs import output_of

_VARIABLE = re.compile(r"\$\{#?([A-Za-z_]\w*)(:?[-=+])?")
_MISSED = re.compile(r"missed-(\w+)-end", re.IGNORECASE)
_ADVICE = "Flux retypes single values, even in quotes: take a whole values document instead."


def review_kustomization(
    engines: Engines, found: Review, manifest: Manifest, context: Sequence[Manifest]
) -> None:
    """One that does not read the handoff is built too, as what it makes may."""
    view, spec = found.view, manifest.get("spec") or {}
    sources = maps(dig(spec, "postBuild", "substituteFrom"))
    found.is_consumer = any(_is_handoff(each, view) for each in sources)
    try:
        folder = _folder(engines, found.view, spec, context)
        plain = _build(engines, manifest, folder, None)
        given, unseen = _variables(view, spec, context)
        used = _VARIABLE.findall(plain)
        values = {name: given[name] for name, _ in used if name in given}
        absent = {name for name, fallback in used if name not in given and not fallback}
        marks = {name: UNKNOWN if view.has("key", name) else f"missed-{name}-end" for name in absent}
        built = _build(engines, manifest, folder, values | marks) if used and "postBuild" in spec else plain
        found.produced += discovery.among(objects.documents_in(built))
        if not found.is_consumer:
            return
        missed = absent.intersection(_MISSED.findall(built))
        ours = (
            *SECTIONS,
            *(addon_prefix(each, view.handoff.addon_names) for each in view.handoff.document["addons"]),
        )
        for name in sorted(missed):
            if not unseen or name.startswith(ours):
                found.missing("key", name, *_place(engines, folder, name, plain))
        if unseen and (others := sorted(each for each in missed if not each.startswith(ours))):
            found.gaps.append(f"{', '.join(others)} may come from {unseen[0]}, which is not among the files.")
        if (twins := _variables(view.twin, spec, context)[0]) != given and any(
            twins[e] != values[e] for e in values
        ):
            twin = _build(engines, manifest, folder, {name: twins[name] for name in values} | marks)
            for key, text in view.retyped(_parsed(built), _parsed(twin)):
                found.faults.append(
                    Fault("wrong-type", f"{text} {_ADVICE}", key, *_place(engines, folder, key, plain))
                )
        found.accounts += [(e, None) for e in applications.rendered_accounts(objects.documents_in(built), "")]
    except NotRendered as error:
        if isinstance(error, Broken) and found.is_consumer and not is_unknown(str(error)):
            found.fault("render", f"Flux fails to build it: {error}")
        else:
            found.gaps.append(str(error))


def review_release(engines: Engines, found: Review, manifest: Manifest, context: Sequence[Manifest]) -> None:
    view, spec = found.view, manifest.get("spec") or {}
    references = [each for each in maps(spec.get("valuesFrom")) if _is_handoff(each, view)]
    found.is_consumer = bool(references)
    usable = []
    for each in references:
        key = str(each.get("valuesKey", "values.yaml"))
        if not view.has("key", key):  # `optional` forgives a missing ConfigMap, but not a missing key.
            found.missing("key", key)
        elif key in view.all("key") and _is_taken(engines, found, each, key):
            usable.append(each)
    if found.faults or not references:
        return
    values = _values(engines, view, {"valuesFrom": usable, "values": spec.get("values") or {}})
    namespace = spec.get("targetNamespace") or dig(manifest, "metadata", "namespace")
    chart, reason = (
        dig(spec, "chart", "spec"),
        "its chart is not in this repository, so only its values were read.",
    )
    if len(references) < len(spec["valuesFrom"]):
        reason = "some of its values come from elsewhere, so its chart was not rendered."
    elif dig(chart, "sourceRef", "kind") == "GitRepository" and not _foreign(
        engines, view, chart["sourceRef"], context
    ):
        helm = {
            "releaseName": spec.get("releaseName"),
            "values": to_yaml(values),
            "valueFiles": [f"/{e}" for e in chart.get("valuesFiles") or ()],
        }
        source = {"path": chart.get("chart"), "helm": helm}
        application = {
            "metadata": manifest.get("metadata"),
            "spec": {"source": source, "destination": {"namespace": namespace}},
        }
        applications.review(engines, found, application)
        return
    found.gaps.append(reason)
    found.accounts += [(each, None) for each in applications.configured_accounts(values, namespace)]


def _is_taken(engines: Engines, found: Review, reference: Mapping[str, Any], key: str) -> bool:
    """Whether Flux takes this one reference as it is meant."""
    view, spec = found.view, {"valuesFrom": [reference]}
    try:
        values = _values(engines, view, spec)
    except Broken as error:
        if not is_unknown(view.all("key")[key]):
            reason = str(error).rpartition("': ")[2]
            advice = " It reads a `targetPath` as Helm's --set does." * ("targetPath" in reference)
            found.fault("render", f"Flux cannot take {key}: {reason}.{advice}", key)
        return False
    if key in view.fragile.values():
        for _, text in view.retyped(values, _values(engines, view.twin, spec)):
            found.fault("wrong-type", f"{text} {_ADVICE}", key)
    elif "targetPath" in reference and (flat := view.handoff.flat.get(key)) and flat.text.startswith("["):
        found.fault("wrong-type", f"{key} is a list, but arrives as text. {_ADVICE}", key)
    return True


def _values(engines: Engines, view: ConsumerView, spec: Mapping[str, Any]) -> Any:
    metadata, home = {"name": "it", "namespace": "it"}, engines.downloads.new_folder()
    release = {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": metadata,
        "spec": spec,
    }
    named = {**metadata, "name": view.handoff.config_map_name}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": named, "data": view.all("key")}
    with serving([release, config_map], home / "kubeconfig", "it"):
        flags = [
            "--show-values",
            "--namespace=it",
            f"--kubeconfig={home / 'kubeconfig'}",
            f"--cache-dir={home}",
        ]
        return yaml.load(_flux(["debug", "helmrelease", "it", *flags], {}), GoLoader)


def _build(engines: Engines, manifest: Manifest, folder: Path, variables: Mapping[str, str] | None) -> str:
    """With no `variables`, nothing is substituted."""
    spec = {key: each for key, each in manifest["spec"].items() if key not in ("postBuild", "decryption")}
    spec |= {"postBuild": {"substitute": variables}} if variables else {}
    metadata = {"name": "it", "namespace": "flux-system"}
    text = json.dumps(
        {
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": metadata,
            "spec": spec,
        }
    )

    def build() -> Path:
        (file := engines.downloads.new_folder() / "it.yaml").write_text(text, encoding="utf-8")
        with engines.flux_lock:
            arguments = [
                "build",
                "kustomization",
                "it",
                f"--path={folder}",
                f"--kustomization-file={file}",
                "--dry-run",
            ]
            try:
                file.write_text(_flux(arguments, engines.downloads.limits), encoding="utf-8")
            except Broken as error:
                raise reason_for(str(error).replace(f"{engines.copy}/", "")) from None
        return file

    return read_text(engines.downloads.once(text, build))


def _flux(arguments: Sequence[str], variables: Mapping[str, str]) -> str:
    try:
        return output_of([require(FLUX), *arguments], Broken, variables=variables)
    except Broken as error:
        raise Broken(str(error).removeprefix("✗ ")) from None


def _folder(
    engines: Engines, view: ConsumerView, spec: Mapping[str, Any], context: Sequence[Manifest]
) -> Path:
    path, source = str(spec.get("path") or "."), spec.get("sourceRef") or {"kind": "GitRepository"}
    root = engines.checkout.root_with(path)
    # Any checkout has a root folder, which says nothing about whose it is.
    is_elsewhere = source.get("kind") != "GitRepository" and (root is None or not path.strip("./"))
    if is_elsewhere or _foreign(engines, view, source, context):
        raise Unavailable(
            f"its source, the {source.get('kind')} {source.get('name')}, is not this repository."
        )
    if root is None:
        raise Unavailable(f"this checkout has no {path}.")
    return engines.copy / path.lstrip("/")


def _foreign(
    engines: Engines, view: ConsumerView, reference: Mapping[str, Any], context: Sequence[Manifest]
) -> bool:
    url = dig(_named(reference, context), "spec", "url")
    is_bootstrap = reference.get("name") == "flux-system"
    return bool(url) and not is_bootstrap and not engines.renderer(view).repositories.is_ours(url)


def _named(reference: Mapping[str, Any], context: Sequence[Manifest]) -> Manifest | None:
    wanted = reference.get("kind"), reference.get("name")
    return next((each for each in context if (each["kind"], dig(each, "metadata", "name")) == wanted), None)


def _variables(
    view: ConsumerView, spec: Mapping[str, Any], context: Sequence[Manifest]
) -> tuple[dict[str, str], list[str]]:
    """All that is substituted, later sources winning, and the sources that are not to be seen."""
    given: dict[str, Any] = {}
    unseen = []
    for each in maps(dig(spec, "postBuild", "substituteFrom")):
        if _is_handoff(each, view):
            given |= view.all("key")
        elif (other := _named(each, context)) is None:
            unseen.append(f"the {each.get('kind')} {each.get('name')}")
        else:
            data = {**(other.get("data") or {}), **(other.get("stringData") or {})}
            given |= dict.fromkeys(data, UNKNOWN) if other["kind"] == "Secret" else data
    given |= dig(spec, "postBuild", "substitute") or {}
    return {name: str(value) for name, value in given.items()}, unseen


def _is_handoff(reference: Mapping[str, Any], view: ConsumerView) -> bool:
    return view.published and (reference.get("kind"), reference.get("name")) == (
        "ConfigMap",
        view.handoff.config_map_name,
    )


def _parsed(built: str) -> list[Manifest]:
    return list(objects.parse(objects.documents_in(built)))


def _place(engines: Engines, folder: Path, variable: str, built: str) -> tuple[int | None, str | None]:
    """The line and the file of a variable: the nearest that has a line which the build has too."""
    start = engines.checkout.locate(folder.relative_to(engines.copy).as_posix()) or engines.project_dir
    use = re.compile(rf"^[^#\n]*?(\S*\$\{{{variable}\b\S*)", re.MULTILINE)
    for place in (each for each in (start, *start.parents) if each.is_relative_to(engines.checkout.top)):
        for file in filter(Path.is_file, walk(place)):
            if (found := use.search(text := read_text(file))) and found[1].strip("\"',") in built:
                return text.count("\n", 0, found.start(1)) + 1, shown(file, engines.project_dir)
    return None, None
