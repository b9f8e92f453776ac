"""The `gitops`, `apps` and `secrets` sections of stacks.yaml, which are also the components' arguments."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from bridge.settings import Later, ModuleControls, Settings, is_pending
from components.catalog.app_needs import AppAccount, AppAws, AppAzure, NameOrAccount, or_switch
from components.catalog.selection import name_in_values
from components.differences import IgnoredDifference
from components.fields import Key, Labels, Name
from components.gitops.kustomize import KustomizeSettings
from gitops import limits
from gitops.model import SourceType
from gitops.types import TypeName


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    if parts.password or (parts.username and parts.scheme in ("http", "https")):
        raise ValueError("this URL is published, so it may hold no credentials: use gitops.repositories")
    return url


Url = Annotated[str, Field(min_length=1), AfterValidator(_without_credentials)]


class BootstrapSettings(ModuleControls):
    """The engine's own Helm release."""

    repo: Url | None = None
    """A mirror of the engine's chart repository."""

    version: str | None = None
    """The chart's version."""

    values: dict[str, Any] = Field(default={})
    """The chart's values, which beat ours."""


class RepositorySettings(Settings):
    """Credentials for a private Git or Helm repository."""

    url: Url
    type: Literal["git", "helm"] = "git"
    username: Later[str] | None = None

    password: Later[str] | None = None
    """A password or token, as `${{ secretEnv.NAME }}`."""

    ssh_private_key: Later[str] | None = None
    """As `${{ secretEnv.NAME }}`."""

    known_hosts: Later[str] | None = None
    """The server's SSH host keys, for Flux. Argo CD keeps its own list."""

    @field_validator("password", "ssh_private_key")
    @classmethod
    def _never_in_the_file(cls, value: object) -> object:
        if value is not None and not is_pending(value):
            raise ValueError("do not write a credential here: use ${{ secretEnv.NAME }}")
        return value


class GeneratorSettings(Settings):
    """The plugin generator that serves the ConfigMap on the `configMap` route."""

    image: str = "docker.io/library/python:3.13-alpine"
    """Any image with Python 3.11 or later."""

    url: Url | None = None
    """Where Argo CD reaches it, if not at its Service."""

    interval: int = Field(default=30, ge=1)
    """Seconds between two reads of the ConfigMap."""


class GitOpsSettings(Settings):
    """Which engine takes over after Terraform, and how the handoff reaches it."""

    engine: Literal["argocd", "flux", "none"] = "argocd"
    """`none` publishes the ConfigMap and the values file only."""

    install: bool = True
    """Install the engine. With false, use the one that is there."""

    bootstrap: BootstrapSettings = Field(default_factory=BootstrapSettings)

    namespace: Name | None = None
    """The engine's namespace: by default `argocd`, `flux-system`, or `gitops` with no engine."""

    repo: Url | None = None
    """The Git repository that holds the chart-of-charts."""

    revision: str = "main"

    path: str = "gitops"
    """The folder of that repository with `chart-of-charts/`, `charts/` and `values/`."""

    route: Literal["secret", "configMap", "git"] = "secret"
    """Where Argo CD's root application gets its values."""

    generator: GeneratorSettings = Field(default_factory=GeneratorSettings)

    root_app: bool = True
    """With false there is no Application of ours, and running workloads are left alone."""

    keep_data: bool = True
    """Volume claims, namespaces and CRDs outlive their app, and an edit to its chart. With Argo CD only."""

    project: str = "default"
    """The Argo CD project of our Applications."""

    hub: str | None = None
    """The cluster whose Argo CD manages this one."""

    register_as: Name | None = None
    """The name in the cluster Secret, whatever Argo CD calls its own cluster now. Not for spokes."""

    secret_name: Name | None = None
    """A cluster Secret of yours, which becomes ours in place and is never deleted. Needs `registerAs`."""

    labels: Labels = Field(default={})
    """More labels for the cluster Secret."""

    annotations: dict[Key, Later[str]] = Field(default={})
    """More annotations for the cluster Secret."""

    repositories: dict[Name, RepositorySettings] = Field(default={})

    custom_types: dict[str, TypeName] = Field(default={})
    """The type that each named value of `handoff` must have."""

    consumers: list[str] = Field(default=[])
    """Files and folders of the project that read the handoff. `check` reads them, and `up` guards them."""

    @model_validator(mode="after")
    def _argo_features_need_argo(self) -> Self:
        if self.engine != "argocd" and self.hub:
            raise ValueError(f"hub needs engine: argocd, not {self.engine}")
        if self.engine != "argocd" and self.route != "secret":
            raise ValueError(f"route needs engine: argocd, not {self.engine}")
        if self.secret_name and (self.hub or not self.register_as):
            raise ValueError("secretName needs registerAs, the cluster's name in that Secret, and no hub")
        return self

    @property
    def engine_namespace(self) -> str:
        return self.namespace or {"argocd": "argocd", "flux": "flux-system", "none": "gitops"}[self.engine]


class AppSettings(Settings):
    """One of the team's own apps, deployed by the chart-of-charts."""

    alternatives: ClassVar[tuple[frozenset[str], ...]] = (frozenset({"chart"}), frozenset({"path"}))

    enabled: bool = True

    repo: Url | None = None
    """A Helm repository for `chart`, or a Git repository for `path` (by default `gitops.repo`)."""

    chart: str | None = None

    path: str | None = None
    """A folder of the Git repository: a chart, a Kustomization or plain manifests."""

    type: SourceType | None = None
    """Which of those it is. By default the folder tells, or `helm` if the checkout lacks it."""

    moved_from: Name | None = None
    """Its first name, which its release, its objects and its cloud resources keep."""

    version: str | None = None
    """The chart's version, or the Git revision (by default `gitops.revision`)."""

    namespace: Name | None = None
    """By default the release's name."""

    wave: int = 10
    """Lower waves are synced first and drained last. Addons come before the default."""

    project: str | None = None
    """Its Argo CD project, if not the cluster's."""

    values: dict[str, Any] = Field(default={})
    """A chart's values. For any other app, more keys of the ConfigMap `<app>-handoff`."""

    kustomize: KustomizeSettings | None = None
    """What Argo CD lays over a Kustomization."""

    service_account: NameOrAccount = None
    """Its name, or a map. An app with `aws` or `azure` has one in any case."""

    aws: Annotated[AppAws | None, or_switch(AppAws)] = None
    azure: Annotated[AppAzure | None, or_switch(AppAzure)] = None

    ignore_differences: list[IgnoredDifference] = Field(default=[])
    """What its chart generates anew at each render, or a controller changes. With Argo CD only."""

    handoff: list[str] = Field(default=[])
    """Handoff paths (`aws.region`, `custom`) for a ConfigMap `<app>-handoff` in the app's namespace."""

    keep_data: bool | None = None
    """With false Argo CD may delete its volume claims and namespaces. By default `gitops.keepData`."""

    app: bool = True
    """With false its Application goes, and its running workloads are left alone."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if not self.enabled:
            return self
        if (self.chart is None) == (self.path is None):
            raise ValueError("give either chart (in a Helm repository) or path (in Git)")
        if self.chart and not (self.repo and self.version):
            raise ValueError("chart needs repo and version")
        if self.chart and self.type not in (None, "helm"):
            raise ValueError(f"type: {self.type} needs path, not chart")
        if self.kustomize and (self.chart or self.type not in (None, "kustomize")):
            raise ValueError("kustomize is for a path that holds a Kustomization")
        return self

    def release(self, name: str) -> str:
        """Given its key under `apps`."""
        return self.moved_from or name

    def namespace_of(self, name: str) -> str:
        return self.namespace or self.release(name)

    @property
    def source_type(self) -> SourceType:
        return self.type or ("kustomize" if self.kustomize else "helm")

    @property
    def cloud(self) -> AppAws | AppAzure | None:
        return self.aws or self.azure

    @property
    def account(self) -> AppAccount | None:
        return self.service_account or (AppAccount() if self.cloud else None)

    def account_name(self, name: str) -> Any:
        """The name that a chart will render, even if its values override ours. It may be pending."""
        account = self.account or AppAccount()
        given = account.name or self.release(name)
        return name_in_values(self.values, account.path, given) if self.source_type == "helm" else given


def enabled_apps(apps: Mapping[str, AppSettings | Mapping[str, Any]] | None) -> dict[str, AppSettings]:
    """From the looser forms that a program may pass."""
    parsed = {name: AppSettings.model_validate(each) for name, each in (apps or {}).items()}
    return {name: each for name, each in parsed.items() if each.enabled}


class SecretSettings(Settings):
    """A Kubernetes Secret: the only way for a sensitive value to reach the cluster."""

    namespace: Name

    data: dict[Annotated[str, AfterValidator(limits.data_key)], Any]
    """Text is written as it is, and anything else as JSON."""

    type: str = "Opaque"
    labels: Labels = Field(default={})
    annotations: dict[Key, str] = Field(default={})
