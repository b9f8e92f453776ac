"""Check a team's Kustomizations and HelmReleases that read the handoff ConfigMap, by asking the Flux CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bridge.documents import GoLoader
from bridge.kube.api import Manifest
from bridge.toolchain import FLUX, require
from gitops.flat import addon_prefix
from gitops.model import SECTIONS
from gitops.paths import suggestion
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

_VARIABLE = re.compile(r"(?<!\$)(?:\$\$)*\$\{#?([A-Za-z_]\w*)(:?[-=+]|\})?")
_MISSED = re.compile(r"missed-(\w+)-end", re.IGNORECASE)
_ADVICE = "Flux retypes single values, even in quotes: take a whole values document instead."


def review_kustomization(
    engines: Engines, found: Review, manifest: Manifest, context: Sequence[Manifest]
) -> None:
    """One that does not read the handoff is built too, as what it makes may."""
    spec = manifest.get("spec") or {}
    found.is_consumer = bool(
        _handoff_references(found, manifest, dig(spec, "postBuild", "substituteFrom"), context)
    )
    try:
        if not found.faults:
            _Kustomization(
                engines, found, manifest, _folder(engines, found.view, spec, context), context
            ).review()
    except NotRendered as error:
        if isinstance(error, Broken) and found.is_consumer and not is_unknown(str(error)):
            found.fault("render", f"Flux fails to build it: {error}")
        else:
            found.gaps.append(str(error))
    found.is_consumer |= bool(found.faults)


@dataclass
class _Kustomization:
    engines: Engines
    found: Review
    manifest: Manifest
    folder: Path
    context: Sequence[Manifest]

    def review(self) -> None:
        view, spec = self.found.view, self.manifest["spec"]
        given, unseen = _variables(view, spec, self.context)
        uses = _VARIABLE.findall(self._built(None)) if "postBuild" in spec else []
        absent = {name for name, end in uses if name not in given and end in ("}", "")}
        marks = {name: UNKNOWN if view.has("key", name) else f"missed-{name}-end" for name in absent}
        variables = {name: given[name] for name, _ in uses if name in given} | marks
        built = self._built(variables)
        self.found.produced += discovery.among(objects.documents_in(built))
        if not self.found.is_consumer:
            return
        # An operator, as in `${name:0:3}`, garbles the mark. Then it is read if the build changes without it.
        garbled = {name for name, end in uses if name in absent and not end and marks[name] != UNKNOWN}
        missed = {e for e in garbled if self._built(variables | {e: ""}) != built}
        self._note_missing(missed | absent.intersection(_MISSED.findall(built)), unseen)
        twins = _variables(view.twin, spec, self.context)[0]
        if (twin := self._built({name: twins.get(name, each) for name, each in variables.items()})) != built:
            for key, text in view.retyped(_parsed(built), _parsed(twin)):
                self.found.faults.append(Fault("wrong-type", f"{text} {_ADVICE}", key, *self._place(key)))
        self.found.accounts += [
            (e, None) for e in applications.rendered_accounts(objects.documents_in(built), "")
        ]

    def _note_missing(self, names: set[str], unseen: Sequence[str]) -> None:
        handoff = self.found.view.handoff
        ours = (*SECTIONS, *(addon_prefix(each, handoff.addon_names) for each in handoff.document["addons"]))
        doubtful = sorted(each for each in names if unseen and not each.startswith(ours))
        for name in sorted(names.difference(doubtful)):
            self.found.missing("key", name, *self._place(name))
        if doubtful:
            self.found.gaps.append(
                f"{', '.join(doubtful)} may come from {unseen[0]}, which is not among the files."
            )

    def _built(self, variables: Mapping[str, str] | None) -> str:
        return _build(self.engines, self.manifest, self.folder, variables)

    def _place(self, variable: str) -> tuple[int | None, str | None]:
        return _place(self.engines, self.folder, variable, self._built(None))


def _handoff_references(
    found: Review, manifest: Manifest, references: Any, context: Sequence[Manifest]
) -> list[Mapping[str, Any]]:
    """One that is meant for the handoff and cannot reach it is a fault."""
    view, namespace = found.view, dig(manifest, "metadata", "namespace")
    name, home = view.handoff.config_map_name, view.handoff.namespace
    for each in maps(references):
        given = str(each.get("name"))
        if each.get("optional") or each.get("kind") != "ConfigMap" or _named(each, context):
            continue
        if _is_handoff(each, view) and namespace not in (None, home):
            found.fault("missing-key", f"Flux looks for {name} in {namespace}, and it is in {home}.", name)
        elif not given.endswith("-handoff") and (hint := suggestion(given, [name], cutoff=0.9)):
            found.fault("missing-key", f"reads the ConfigMap {given}, which nothing writes.{hint}", given)
    return [each for each in maps(references) if _is_handoff(each, view)]


def review_release(engines: Engines, found: Review, manifest: Manifest, context: Sequence[Manifest]) -> None:
    view, spec = found.view, manifest.get("spec") or {}
    references = _handoff_references(found, manifest, spec.get("valuesFrom"), context)
    found.is_consumer = bool(references or found.faults)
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
