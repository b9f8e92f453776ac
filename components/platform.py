"""The seam between `stacks` and the clouds: all that a cloud account and a kind of cluster provide.

`stacks` never asks which cloud a cluster is on. It asks the cluster's `Platform`, and that platform's
`CloudAccount`. The base classes stand for no cloud and no cluster, so a subclass overrides only what it has.

Reading stacks.yaml uses these classes too, and must stay quick: they import Pulumi only in the methods that
declare resources.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bridge.errors import Problem
from bridge.values import Keys
from components.catalog.checks import addon_problems, cloudless_problems
from components.versions import ClusterVersions
from gitops.model import IDENTITY_ANNOTATIONS, workloads
from gitops.unknown import is_unknown

if TYPE_CHECKING:
    import pulumi

    from bridge import Connection, TerraformModule
    from bridge.changes import Change
    from components.catalog.definition import AddonDefinition, CloudName
    from components.catalog.settings import AddonSettings
    from components.gitops import Hub
    from components.gitops.handoff import Bootstrap
    from components.gitops.settings import AppSettings, GitOpsSettings
    from components.parts import Addon, AppIdentity, Cluster


class ClusterEntry(Protocol):
    """What a platform may read of its cluster's entry in stacks.yaml, besides its own section."""

    @property
    def name(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def sandbox(self) -> bool: ...
    @property
    def addons(self) -> Mapping[str, AddonSettings]: ...
    @property
    def catalog(self) -> Mapping[str, AddonDefinition]: ...
    @property
    def gitops(self) -> GitOpsSettings: ...
    @property
    def apps(self) -> Mapping[str, AppSettings]: ...
    @property
    def enabled_modules(self) -> Collection[str]: ...
    @property
    def proxy_url(self) -> str | None: ...
    @property
    def has_proxy(self) -> bool: ...
    def ca_data(self, project_dir: Path) -> str | None: ...


@dataclass(frozen=True)
class SandboxNeeds:
    """What the sandbox must have for an account's clusters."""

    providers: tuple[str, ...] = ()
    """Terraform providers, which are fetched before the first run."""
    services: tuple[str, ...] = ()
    """Stand-ins that do not always run."""
    account_id: str | None = None
    region: str | None = None
    profile: str | None = None


class CloudAccount:
    """An AWS account or an Azure subscription, and the way to sign in to it."""

    section: str | None = None
    """Its key in stacks.yaml, and in the handoff."""
    login_advice = ""
    """What to do when `caller` fails."""

    @property
    def sandbox(self) -> SandboxNeeds:
        return SandboxNeeds()

    def caller(self, environ: Mapping[str, str]) -> str:
        """Whose credentials these are. Raises if they are refused, or belong to another account."""
        return "nobody"

    def signed_in(self, environ: Mapping[str, str]) -> str | None:
        """Who runs the command: the caller, before any role that everybody assumes for the cluster."""
        return self.caller(environ) if self.section else None

    def providers(self) -> dict[str, dict[str, Any]]:
        """By Terraform provider, the settings that every module of the cluster gets."""
        return {}

    def root_providers(self) -> dict[str, dict[str, Any]]:
        """Those for a root, which configures its own: another region or role would make it all look gone."""
        return {}

    def for_alias(self, implied: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """What is kept of a provider's settings for an alias that has the `given` ones."""
        return dict(implied)

    def store_variables(self, store_url: str, environ: Mapping[str, str]) -> dict[str, str]:
        """Environment variables with which a state store in this cloud is reached as the cluster is."""
        return {}


@dataclass(frozen=True)
class UniqueName:
    """Something in a cloud that two clusters cannot both have."""

    path: Keys
    """The setting that leads to it."""
    what: str
    """Such as `the role name "x"`. It is compared without regard to case."""
    scope: object
    """Equal for two names that would meet, as in one account and region."""
    advice: str = ""


@dataclass(frozen=True)
class ServiceAccount:
    namespace: str | None
    name: str | None
    """None where a chart that cannot be rendered chooses it."""
    annotations: Mapping[str, Any]


@dataclass(frozen=True)
class Trust:
    """What the cloud says of a role, and of a service account that carries it."""

    role: str
    account: ServiceAccount
    problem: str | None = None
    is_certain: bool = True
    """If not, `problem` is why it could not be told."""


@dataclass(frozen=True, kw_only=True)
class BuildContext:
    """What the program gives a platform, to declare resources with."""

    project_dir: Path
    as_written: Platform
    """The same platform, with its references as they are in stacks.yaml."""
    earlier_modules: Mapping[str, TerraformModule]
    """The user's modules that the platform's settings refer to, and those that these need."""
    stack_output: Callable[[str, str], Any]
    """Given an upstream cluster's name and one of its stack outputs: an Output of that value."""
    chart_repo: str | None
    """In the sandbox, the repository that stands in for every chart's own."""
    chart_versions: Mapping[str, str]
    sandbox_connection: Connection | None
    """In the sandbox, the way to the API server that has the cluster's id."""
    sandbox_ca_data: str | None
    warn: Callable[[str], None]


@dataclass(frozen=True)
class DeclaredCluster:
    cluster: Cluster
    addons: Sequence[Addon] = ()
    program_connection: Connection | None = None
    """The cluster's connection with its credentials as Outputs, if it has any that are read late."""
    identities: Sequence[AppIdentity] = ()


class Platform:
    """A kind of cluster, for one entry of stacks.yaml. This base is an entry with modules alone.

    While the file is checked, the entry's references are `Deferred`. In the methods that declare
    resources they are Outputs.
    """

    account = CloudAccount()
    has_api = False
    """Whether there is a Kubernetes cluster, and not just a network or modules."""
    cloud: CloudName | None = None
    """Which section of an addon's definition applies."""

    def __init__(self, entry: ClusterEntry) -> None:
        self.entry = entry

    # What can be told from the settings alone.

    @property
    def modules(self) -> list[str]:
        """The built-in modules that give the handoff its facts, each before the one that needs it."""
        return []

    @property
    def reserved_names(self) -> set[str]:
        """Those that no module of the user's may have."""
        return set(self.modules)

    @property
    def upstream(self) -> set[str]:
        """The clusters that must be deployed first, besides those that the entry refers to."""
        return set()

    @property
    def name_in_cloud(self) -> Any:
        """What the cloud calls the cluster. It is pending where a module decides."""
        return self.entry.id

    @property
    def credential_outputs(self) -> dict[str, list[str]]:
        """By module of the user's, the outputs with which we sign in to the cluster."""
        return {}

    @property
    def engine_namespace(self) -> str | None:
        """Where the GitOps engine runs, if the platform decides that."""
        return None

    @property
    def versions(self) -> ClusterVersions:
        return ClusterVersions()

    def default_project(self) -> str | None:
        """The Argo CD project of an app that names none, if the platform decides that."""
        return None

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        """What would fail halfway through a run. Paths start inside the entry."""
        problems, sound = self.sorted_addons
        return [*problems, *cloudless_problems(sound, self.entry.catalog)]

    @cached_property
    def sorted_addons(self) -> tuple[list[Problem], dict[str, AddonSettings]]:
        """The addons' problems that show on any cloud, and the addons that have none."""
        problems = list(addon_problems(self.entry.addons, self.entry.catalog, self.cloud))
        at_fault = {problem.path[1] for problem in problems}
        return problems, {name: each for name, each in self.entry.addons.items() if name not in at_fault}

    def unique_names(self) -> Iterable[UniqueName]:
        return ()

    @property
    def apps_in_cloud(self) -> dict[str, AppSettings]:
        """The enabled apps that ask this platform's cloud for an identity."""
        section = self.account.section if self.has_api else None
        apps = self.entry.apps.items()
        return {name: app for name, app in apps if section and app.enabled and getattr(app, section)}

    def handoff_keys(self) -> Mapping[Keys, Collection[str]]:
        """By section of the handoff, such as `("addons", "karpenter")`, all its keys, where that is known."""
        return {}

    def configured_connection(self, project_dir: Path) -> Connection | None:
        """The way to the cluster, if the settings tell it before anything is deployed."""
        return None

    # Declaring resources.

    def build(self, context: BuildContext) -> DeclaredCluster:
        """The network, the cluster and its addons' cloud resources."""
        from components.gitops import PlainCluster

        return self.with_chart_addons(PlainCluster(self.entry.id), context)

    def with_chart_addons(self, cluster: Cluster, context: BuildContext) -> DeclaredCluster:
        from components.catalog import chart_addons

        return DeclaredCluster(
            cluster, chart_addons(cluster_facts=cluster.facts, **self.addon_arguments(context))
        )

    def addon_arguments(self, context: BuildContext) -> dict[str, Any]:
        """Those that every component for addons takes."""
        return {
            "addons": self.entry.addons,
            "catalog": self.entry.catalog,
            "chart_repo": context.chart_repo,
            "chart_versions": context.chart_versions,
        }

    def review_modules(self, modules: Mapping[str, TerraformModule], warn: Callable[[str], None]) -> None:
        """A chance to warn about the user's modules, once all are declared."""

    def bootstrap(
        self, cluster: Cluster, gitops: GitOpsSettings, spokes: Sequence[Platform]
    ) -> tuple[Bootstrap, Sequence[pulumi.Resource]]:
        """Install the GitOps engine. Also returns any resources that let it into its spokes."""
        from components.gitops import GitOpsBootstrap

        return GitOpsBootstrap(self.entry.id, cluster=cluster, gitops=gitops), ()

    def join(
        self, cluster: Cluster, hub: Hub, hubs_platform: Platform, context: BuildContext
    ) -> tuple[Hub, Sequence[pulumi.Resource]]:
        """How a hub's Argo CD signs in to this spoke, and the resources for that. Default: a token."""
        return hub, ()

    # Explaining a run.

    def plan_warnings(self, changes: Sequence[Change]) -> Iterable[str]:
        """What a module's plan does not say for itself."""
        return ()

    def quota_warnings(
        self, changes: Iterable[Change], fleet: Iterable[Platform], environ: Mapping[str, str]
    ) -> Iterable[str]:
        """What the cloud says would run out, if a module's plan and the rest of the fleet were applied."""
        return ()

    def teardown_hazard(self, changes: Sequence[Change]) -> str | None:
        """Why this plan for a teardown would leave a cluster running, if it would."""
        return None

    def left_behind(self, handoff: Mapping[str, Any], environ: Mapping[str, str]) -> Iterable[str]:
        """After a teardown: what the cluster made that is still billed. The handoff may be empty."""
        return ()

    def trust(
        self, handoff: Mapping[str, Any], accounts: Sequence[ServiceAccount], environ: Mapping[str, str]
    ) -> Iterable[Trust]:
        """Whether each account that carries an identity in the cloud can assume it."""
        return [
            Trust(
                str(role),
                each,
                f"the trust of {role} was not compared: only that of an EKS cluster's roles is.",
                is_certain=False,
            )
            for each in accounts
            for role in map(each.annotations.get, IDENTITY_ANNOTATIONS.values())
            if role
            and not is_unknown(role)
            and role not in (facts.get("clientId") for _, facts in workloads(handoff))
        ]

    def explain(self, module: str, error: str) -> str:
        """A module's error, with any advice that the platform has."""
        return error


def keys_in(path: Keys, facts: Mapping[str, Any]) -> dict[Keys, Collection[str]]:
    """For `handoff_keys`: those of a section, and of each map inside it."""
    found: dict[Keys, Collection[str]] = {path: set(facts)}
    for key, each in facts.items():
        found |= keys_in((*path, key), each) if isinstance(each, dict) else {}
    return found
