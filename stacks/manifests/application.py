"""Render an Argo CD Application: each of its sources by Helm, by Kustomize, or as plain manifests."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bridge.documents import GoLoader
from bridge.kube.api import Manifest
from gitops.unknown import is_unknown
from stacks.manifests import kustomize
from stacks.manifests.capabilities import Capabilities
from stacks.manifests.errors import Broken, Unavailable
from stacks.manifests.files import with_local_dependencies
from stacks.manifests.folders import HOLDS, plain_manifests, type_of
from stacks.manifests.helm import HelmSource
from stacks.manifests.objects import dig, documents_in, maps
from stacks.manifests.repositories import Repositories
from stacks.manifests.unknowns import unknown_values, with_unknown_lists

Source = Mapping[str, Any]
_TYPES = ("helm", "kustomize", "directory")


def sources_of(application: Manifest) -> list[Source]:
    return maps(dig(application, "spec", "sources")) or maps([dig(application, "spec", "source")])


def namespace_of(application: Manifest) -> str:
    return str(dig(application, "spec", "destination", "namespace") or "")


@dataclass(frozen=True)
class Renderer:
    repositories: Repositories
    capabilities: Capabilities

    def render(self, application: Manifest, *, may_be_mistyped: bool = False) -> list[str]:
        """Its YAML documents. Raises NotRendered."""
        application = self.shaped(application)
        texts = (self._render(application, each, may_be_mistyped) for each in sources_of(application))
        return [document for text in texts for document in documents_in(text)]

    def shaped(self, application: Manifest) -> Manifest:
        """With its unknown values in the shape that its chart expects."""
        if not unknown_values(application):
            return application
        return with_unknown_lists(application, self.locate(application["spec"]["source"])[1])

    def locate(self, source: Source) -> tuple[Path, Path]:
        """The root of the source's repository, and its own folder."""
        url, revision = str(source.get("repoURL") or ""), str(source.get("targetRevision") or "HEAD")
        if source.get("chart"):
            chart = self.repositories.downloads.chart(url, str(source["chart"]), revision)
            return chart, chart
        if is_unknown(source.get("path")):
            raise Unavailable("its path is not known until apply.")
        return self.repositories.locate(url, revision, str(source.get("path") or "."))

    def helm(self, application: Manifest, source: Source, *, may_be_mistyped: bool = False) -> HelmSource:
        def file(name: str) -> Path | None:
            if "://" in name:
                raise Unavailable(f"its values file {name} is not in a repository.")
            if name.startswith("$"):
                other, path = _referred_to(application, name)
            elif source.get("chart"):
                return next(filter(Path.is_file, [self.locate(source)[1] / name.lstrip("/")]), None)
            else:
                other, path = source, posixpath.join(str(source.get("path") or "."), name)
            if is_unknown(name):
                raise Unavailable("the name of a values file is not known until apply.")
            try:
                return self.locate({**other, "chart": None, "path": path})[1]
            except Broken:
                return None

        name = str(dig(application, "metadata", "name") or "release")
        return HelmSource(
            name,
            namespace_of(application),
            source.get("helm") or {},
            file,
            self.repositories.downloads,
            self.capabilities,
            may_be_mistyped,
        )

    def paths_read(self, application: Manifest) -> Iterator[str]:
        """The files and folders of our own repository's followed branch that it is rendered from."""

        def is_ours(source: Source) -> bool:
            return self.repositories.is_followed(source.get("repoURL"), str(source.get("targetRevision")))

        for source in sources_of(application):
            path = None if source.get("chart") or not is_ours(source) else source.get("path")
            if path and (root := self.repositories.root_with(path)):
                yield from with_local_dependencies(root, path)
            for name in map(str, dig(source, "helm", "valueFiles") or ()):
                if name.startswith("$") and is_ours((found := _referred_to(application, name))[0]):
                    yield posixpath.normpath(found[1])
                elif path and not name.startswith("$"):
                    yield posixpath.normpath(posixpath.join(path, name)).lstrip("/")

    def _render(self, application: Manifest, source: Source, may_be_mistyped: bool) -> str:
        if "plugin" in source:
            raise Unavailable("a plugin of Argo CD's renders it.")
        if not (source.get("chart") or source.get("path")):
            return ""  # It is there for its `ref`.
        root, folder = self.locate(source)
        source = _overridden(source, folder, str(dig(application, "metadata", "name")))
        # In Argo CD's order: the source's own word, and then the folder's files.
        told = next((each for each in _TYPES if source.get(each) is not None), None) or type_of(folder)
        if told == "helm":
            if not (folder / "Chart.yaml").is_file():
                raise Broken(f"there is no chart at {source.get('path')}.{_instead_of_a_chart(folder)}")
            return self.helm(application, source, may_be_mistyped=may_be_mistyped).template(root, folder)
        if told == "kustomize":
            downloads = self.repositories.downloads
            return kustomize.build(
                folder, source.get("kustomize") or {}, downloads.new_folder(), downloads.limits
            )
        return "\n---\n".join(plain_manifests(folder, source.get("directory") or {}))


def _instead_of_a_chart(folder: Path) -> str:
    if (found := type_of(folder)) is None:
        return " Nor is there a Kustomization, or a manifest outside its subfolders."
    return (
        f" It holds {HOLDS[found]}. That needs today's chart-of-charts, from `stacks init --update-charts`, "
        f"and for a folder outside this checkout, `type: {found}`."
    )


def _referred_to(application: Manifest, name: str) -> tuple[Source, str]:
    """For `$values/path`: the source whose `ref` is `values`, and the path."""
    reference, _, path = name[1:].partition("/")
    for source in sources_of(application):
        if source.get("ref") == reference:
            return source, path
    raise Broken(f"no source has `ref: {reference}`, which {name} needs.")


def _overridden(source: Source, folder: Path, application: str) -> Source:
    """Argo CD lays these two files of the folder over the source, as merge patches."""

    def merged(base: Any, patch: Any) -> Any:
        if not isinstance(patch, dict):
            return patch
        return {
            **(base if isinstance(base, dict) else {}),
            **{key: merged(dig(base, key), each) for key, each in patch.items()},
        }

    for file in filter(
        Path.is_file, (folder / f".argocd-source{each}.yaml" for each in ("", f"-{application}"))
    ):
        try:
            patch = yaml.load(file.read_bytes(), GoLoader) or {}
            source = merged(dict(source), {key: patch[key] for key in _TYPES if key in patch})
        except (yaml.YAMLError, TypeError):
            raise Broken(f"{file.name} is not a map in YAML.") from None
    return source
