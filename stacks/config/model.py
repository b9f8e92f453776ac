"""The keys of stacks.yaml."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from bridge.settings import ModuleControls, Settings, matching
from bridge.terraform.options import Executor, GitAccess, Hooks
from bridge.terraform.store import StateStore
from components.aws.settings import AwsSettings
from components.azure.settings import AzureSettings
from components.catalog.definition import AddonDefinition
from components.catalog.settings import AddonSettings
from components.fields import Labels, LabelValue
from components.gitops.settings import AppSettings, GitOpsSettings, SecretSettings
from components.kubernetes.settings import KubernetesSettings
from components.platform import Platform
from gitops import limits
from stacks.config.access import Access
from stacks.config.platforms import PLATFORM_SECTIONS, platform_of
from stacks.config.rollout import DriftPath, HealthCheck, Notification


def _readable(version: int) -> int:
    if version != 1:
        raise ValueError(f"this release reads version 1. For version {version}, upgrade pulumi-gitops-bridge")
    return version


FormatVersion = Annotated[int, AfterValidator(_readable)]
ProjectName = Annotated[
    str, matching(r"[A-Za-z0-9][\w.-]{0,99}", "a name of up to 100 ASCII letters, digits, ., - and _")
]
ClusterName = Annotated[
    str,
    matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "a name of up to 63 lower-case letters, digits and -"),
]
ModuleName = Annotated[
    str, matching(r"[A-Za-z0-9][\w-]{0,99}", "a name of up to 100 letters, digits, - and _")
]
ProviderKey = Annotated[str, matching(r"[\w-]+(\.[\w-]+)?", "a provider's local name, or name.alias")]
Providers = dict[ProviderKey, dict[str, Any]]
ApprovePlan = Annotated[str, matching(r"auto|disable|plan-[0-9a-f]{12}", "auto, disable or a plan id")]


class Toolchain(Settings):
    executor: Executor = "opentofu"
    executor_version: str | None = None
    """An exact version. Default: one on PATH that is recent enough, or else ours."""
    providers: str = "registry"
    """`registry`, `conda-forge` or a mirror folder. A sandbox uses conda-forge in place of the registry."""
    provider_pool: bool = True
    """Share running providers between modules. With false, tofu starts its own for every command."""

    def is_rehearsal(self, cluster: "ClusterConfig") -> bool:
        """A sandbox dials no registry. It ignores its pins too, since conda-forge may lack those versions."""
        return cluster.sandbox and self.providers == "registry"

    def providers_for(self, cluster: "ClusterConfig") -> str:
        return "conda-forge" if self.is_rehearsal(cluster) else self.providers


class SecretSource(Settings):
    """A place in which a team keeps secrets."""

    origins: ClassVar[tuple[str, ...]] = ("sops", "ssm", "secrets_manager")

    sops: str | None = Field(default=None, min_length=1)
    """A file that your own `sops` decrypts."""
    ssm: str | None = Field(default=None, min_length=1)
    """A parameter in AWS Systems Manager, or a path of parameters."""
    secrets_manager: str | None = Field(default=None, min_length=1)
    """The name or ARN of a secret in AWS Secrets Manager."""
    vars_keys: list[str] | None = None
    """Take only these keys. `key:name` renames one."""
    optional: bool = False
    """Go on if it, or one of `varsKeys`, is missing."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(getattr(self, each) is not None for each in self.origins) != 1:
            *others, last = map(to_camel, self.origins)
            raise ValueError(f"give one of {', '.join(others)} and {last}")
        return self

    @property
    def path(self) -> str | None:
        """If it is a file."""
        return self.sops


class VarsSource(SecretSource):
    """A file, an object in this cluster, or a place in which a team keeps secrets."""

    origins: ClassVar[tuple[str, ...]] = ("file", "config_map", "secret", *SecretSource.origins)

    file: str | None = None
    """A tfvars, JSON or YAML file."""
    config_map: str | None = None
    secret: str | None = None
    namespace: str = "default"
    sensitive: bool | None = None
    """Keep its values out of plans and logs, as a Secret's are. Default: true but for a file or ConfigMap."""

    @property
    def path(self) -> str | None:
        return self.sops or self.file

    @property
    def is_in_the_cluster(self) -> bool:
        return self.config_map is not None or self.secret is not None

    @property
    def is_sensitive(self) -> bool:
        by_default = self.file is None and self.config_map is None
        return self.secret is not None or (by_default if self.sensitive is None else self.sensitive)


class SecretConfig(SecretSettings):
    __doc__ = SecretSettings.__doc__

    data: dict[Annotated[str, AfterValidator(limits.data_key)], Any] = {}
    """Text is written as it is, and anything else as JSON."""
    data_from: list[SecretSource] = []
    """Later ones win, and `data` wins over all."""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not self.model_fields_set & {"data", "data_from"}:
            raise ValueError("give data or dataFrom")
        return self


class ModuleConfig(ModuleControls):
    enabled: bool = True
    source: str = ""
    """A path that starts with ./ or ../, a registry address, a git URL or an archive."""
    version: str | None = None
    """For a registry module."""
    vars: dict[str, Any] = {}
    vars_from: list[VarsSource] = []
    """Later ones win, and `vars` wins over all."""
    providers: Providers = {}
    """Laid over the cluster's."""
    depends_on: list[str] = []
    """Modules, `addons.NAME` or `apps.NAME`, besides those that it refers to."""
    hooks: Hooks | None = None
    git: GitAccess | None = None
    moved_from: ModuleName | None = None
    """Its former name."""
    on_delete: Literal["destroy", "forget"] = "destroy"
    """With `forget`, removing the module or destroying the cluster leaves its resources and its state."""
    allow_kubernetes: bool = False
    """Let it create Helm releases and Kubernetes objects, which GitOps otherwise owns."""

    backend: Annotated[dict[str, dict[str, Any]], Field(max_length=1)] = {}
    """A backend of its own, as `{TYPE: settings}`."""
    backend_config: dict[str, Any] = {}
    """Settings that complete the backend's, as with `-backend-config`."""
    root: bool = False
    """An existing root configuration, with its state where it is. It is never destroyed."""
    workspace: str | None = None
    """A root's workspace."""
    allow_empty_state: bool = False
    """Accept a root that has no state yet, or whose resources are all gone."""

    executor: Executor | None = None
    executor_version: str | None = None
    command: str | None = None
    """A wrapper that runs in the executor's place, and finds it in STACKS_EXECUTOR."""
    parallelism: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.enabled and not self.source:
            raise ValueError("source is required")
        if self.version and self.source.startswith((".", "/")):
            raise ValueError("version is for registry modules, and this source is a path")
        if self.workspace and not self.root:
            raise ValueError("workspace needs root: true")
        return self


class ClusterConfig(Settings):
    alternatives: ClassVar[tuple[frozenset[str], ...]] = tuple(
        frozenset({each}) for each in PLATFORM_SECTIONS
    )

    name: ClusterName = Field(default="", json_schema_extra={"readOnly": True})
    """Its key under `clusters`."""
    id: ClusterName = ""
    """Names its state and cloud resources, so that the key can be renamed. Default: the key."""
    extends: list[str] = []
    """Profiles to inherit from, in order."""
    environment: LabelValue | None = None
    """Such as `dev`. It is handed over, and `-l` selects by it."""
    labels: Labels = {}
    """For `-l`, and for Argo CD's cluster Secret."""
    sandbox: bool = False
    """A local cloud, Kubernetes and Argo CD in place of real ones."""
    state: StateStore | None = None
    """In place of the project's."""
    depends_on: list[str] = []
    """Clusters, besides those that it refers to."""

    approve_plan: ApprovePlan | None = None
    """`auto` applies, `disable` never does, and a plan id applies that plan. Default: ask."""
    suspend: bool = False
    """Leave it alone: `up` and `reconcile` skip it."""
    disable_drift_detection: bool = False
    """`reconcile` neither looks for drift nor repairs it."""
    ignore_drift: list[DriftPath] = []
    """MODULE.ADDRESS.ATTRIBUTE, or the start of one. `*` stands for any text."""
    wave: int = 0
    """It starts once the apps of every lower wave are synced and healthy."""
    health_checks: dict[ModuleName, HealthCheck] = {}
    """They run after an apply, and hold back the cluster's dependants until they pass."""
    policies: list[str] = []
    """Files and folders of Rego, which conftest runs over the plan and the handoff."""
    notifications: dict[ModuleName, Notification] = {}

    aws: AwsSettings | None = None
    azure: AzureSettings | None = None
    kubernetes: KubernetesSettings | None = None
    access: Access = Field(default_factory=Access)

    addons: dict[str, AddonSettings] = {}
    catalog: dict[str, AddonDefinition] = {}
    """Addons of your own."""
    providers: Providers = {}
    """Terraform provider settings for every module."""
    modules: dict[ModuleName, ModuleConfig] = {}

    gitops: GitOpsSettings = Field(default_factory=GitOpsSettings)
    apps: dict[str, AppSettings] = {}
    secrets: dict[str, SecretConfig] = {}
    handoff: dict[str, Any] = {}
    """More values to hand over, which appear under `custom`."""

    @property
    def value_sources(self) -> list[SecretSource]:
        """All under `varsFrom` and `dataFrom`."""
        of_modules = (each for module in self.enabled_modules.values() for each in module.vars_from)
        return [*of_modules, *(each for secret in self.secrets.values() for each in secret.data_from)]

    @property
    def enabled_modules(self) -> dict[str, ModuleConfig]:
        return {name: module for name, module in self.modules.items() if module.enabled}

    @property
    def apps_with_identity(self) -> list[str]:
        return [name for name, app in self.apps.items() if app.enabled and app.cloud]

    @property
    def platform(self) -> Platform:
        return platform_of(self)

    @property
    def has_api(self) -> bool:
        return self.platform.has_api

    @property
    def hub_name(self) -> str | None:
        """None for a hub, which may name itself so that `hub` can sit in `defaults`."""
        return None if self.gitops.hub == self.name else self.gitops.hub

    @property
    def proxy_url(self) -> str | None:
        """A rehearsal must not dial the real cluster's proxy. Even one on loopback is a tunnel to it."""
        return None if self.sandbox else self.access.proxy_url

    @property
    def has_proxy(self) -> bool:
        """In a rehearsal too, which warns of what the real run would meet."""
        return self.access.proxy_url is not None

    def ca_data(self, project_dir: Path) -> str | None:
        return None if self.sandbox else self.access.ca_data(project_dir)


class ProjectFile(Settings):
    version: FormatVersion = 1
    project: ProjectName
    """Names the state. It is also the name in Pulumi.yaml."""
    state: StateStore = Field(default_factory=StateStore)
    """Where Pulumi and OpenTofu keep state."""
    toolchain: Toolchain = Field(default_factory=Toolchain)
    include: list[str] = []
    """Files, or globs, with more `profiles` and `clusters`."""
    defaults: ClusterConfig | None = None
    """What every cluster inherits."""
    profiles: dict[str, ClusterConfig] = {}
    """Settings that clusters name under `extends`."""
    clusters: dict[ClusterName, ClusterConfig] = {}
