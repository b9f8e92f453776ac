"""`HandoffSpec`: one cluster's facts, releases and GitOps settings, as plain values.

`components.gitops` builds it, and `gitops.render` turns it into manifests.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from gitops import limits
from gitops.flat import AddonNames, FlatKey, flatten
from gitops.model import APP_FACTS, SCHEMA_VERSION, Document, SourceType
from gitops.types import TypeName

Manifest = dict[str, Any]
Engine = Literal["argocd", "flux", "none"]
Owner = Literal["gitops", "terraform", "none"]

OWNER_LABEL = "gitops-bridge/cluster"
IN_CLUSTER = "https://kubernetes.default.svc"


@dataclass(frozen=True, kw_only=True)
class Release:
    """One chart from a Helm repository (`chart`), or one folder from Git (`path`)."""

    name: str
    renamed_to: str | None = None
    """An app's key in stacks.yaml, where that is no longer its release's name."""
    namespace: str
    owner: Owner
    wave: int = 0
    project: str | None = None
    repo: str | None = None
    chart: str | None = None
    path: str | None = None
    type: SourceType = "helm"
    version: str
    values: Mapping[str, Any] = field(default_factory=dict)
    kustomize: Mapping[str, Any] = field(default_factory=dict)
    account: Mapping[str, Any] | None = None
    """The `name` and `annotations` of a service account that we publish, where no chart takes them."""
    addon: str | None = None
    slice: Sequence[str] = ()
    """Handoff paths that it wants as a ConfigMap in its own namespace."""
    keep_data: bool = True
    ignore_differences: Sequence[Mapping[str, Any]] = ()
    """In Argo CD's form."""

    @property
    def key(self) -> str:
        return self.renamed_to or self.name


@dataclass(frozen=True, kw_only=True)
class Generator:
    """The plugin generator of the `configMap` route."""

    image: str
    script: str
    interval: int
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Spoke:
    """How a hub reaches the cluster. With no server, it gets a service account's token when published."""

    server: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Repository:
    """A private repository. Its credentials are never part of a `HandoffSpec`."""

    name: str
    url: str
    type: Literal["git", "helm"]


@dataclass(frozen=True, kw_only=True)
class HandoffSpec:
    id: str
    """Names the objects that own workloads, so that renaming the cluster touches none of them."""
    facts: Mapping[str, Any]
    """The document's sections."""
    releases: Sequence[Release] = ()
    addon_names: Mapping[str, AddonNames] = field(default_factory=dict)
    custom_types: Mapping[str, TypeName] = field(default_factory=dict)
    engine: Engine = "argocd"
    namespace: str = "argocd"
    project: str = "default"
    root_app: bool = True
    route: Literal["secret", "configMap", "git"] = "secret"
    repo: str | None = None
    revision: str = "main"
    path: str = "gitops"
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, Any] = field(default_factory=dict)
    repositories: Sequence[Repository] = ()
    generator: Generator | None = None
    spoke: Spoke | None = None
    joins: bool = False
    """Whether the engine is the team's own."""
    register_as: str | None = None
    adopted_secret: str | None = None
    """The team's own cluster Secret, which becomes ours."""

    @cached_property
    def document(self) -> Document:
        """The handoff. A null fact is left out; inside a custom value, null is a value."""
        sections = {"addons": {}, "custom": {}, **self.facts}
        sections["addons"] = {name: _present(facts) for name, facts in sections["addons"].items()}
        return {"schemaVersion": SCHEMA_VERSION, **{key: _present(each) for key, each in sections.items()}}

    @cached_property
    def values(self) -> Document:
        apps = {each.name: self._app(each) for each in self.delivered}
        delivery = {
            "clusterId": self.label,
            "namespace": self.namespace,
            "project": self.project,
            "destination": {"name": self.id} if self.spoke else {"server": IN_CLUSTER},
            "enabled": sorted(apps),
        }
        facts = {APP_FACTS if key == "apps" else key: each for key, each in self.document.items()}
        return {**facts, "gitops": delivery, "apps": apps}

    @property
    def nulls(self) -> list[str]:
        """The paths that are left out of the document."""
        addons = {f"addons.{name}": facts for name, facts in self.facts.get("addons", {}).items()}
        sections = {**self.facts, **addons}
        return sorted(f"{at}.{key}" for at, each in sections.items() for key in each if each[key] is None)

    @cached_property
    def flat(self) -> dict[str, FlatKey]:
        return flatten(self.document, self.addon_names)

    @property
    def delivered(self) -> list[Release]:
        """The releases that are left to GitOps."""
        return [each for each in self.releases if each.owner == "gitops"]

    @property
    def deploys(self) -> bool:
        """Whether we make the engine's objects for those releases, or leave that to the team."""
        return self.root_app and self.engine != "none"

    @property
    def name(self) -> str:
        return str(self.document["cluster"]["name"])

    @property
    def registered_name(self) -> str | None:
        """What Argo CD calls the cluster, or None where it keeps whatever name it has."""
        return self.id if self.spoke else self.register_as or (None if self.joins else self.id)

    @property
    def label(self) -> str:
        return limits.own_name(self.id)

    @property
    def secret_name(self) -> str:
        return self.adopted_secret or self.object_name("cluster")

    @property
    def config_map_name(self) -> str:
        return limits.own_name(self.name, "handoff")

    def object_name(self, suffix: str) -> str:
        return limits.own_name(self.id, suffix)

    def in_repo(self, *parts: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, *parts))

    def manifest(
        self, api_version: str, kind: str, name: str, metadata: Mapping[str, Any] | None = None, **body: Any
    ) -> Manifest:
        """An object that is marked as this cluster's. It is in the engine's namespace unless told."""
        given = _present({"namespace": self.namespace, **(metadata or {})})
        labels = {**given.get("labels", {}), OWNER_LABEL: self.label}
        return {
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {**given, "name": name, "labels": labels},
            **body,
        }

    def _app(self, release: Release) -> Document:
        return _present(
            {
                "name": release.renamed_to,
                "application": self.object_name(release.name),
                "namespace": release.namespace,
                "wave": release.wave,
                "project": release.project,
                "repo": release.repo,
                "chart": release.chart,
                "path": release.path,
                "type": None if release.type == "helm" else release.type,
                "kustomize": dict(release.kustomize) or None,
                "serviceAccount": release.account and release.account["name"],
                "version": release.version,
                "values": dict(release.values),
                "ignoreDifferences": list(release.ignore_differences) or None,
            }
        )


def _present(section: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if value is not None}
