"""What the sandbox clusters of a stacks.yaml need from the sandbox."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import gitops
from bridge.providers import provider_package
from bridge.settings import is_pending
from bridge.toolchain import Package
from components.catalog.selection import EnabledAddon, enabled_addons
from components.gitops.engines import ARGO_SERVICE_ACCOUNTS, ENGINES
from stacks.config import ClusterConfig
from stacks.config.lockfile import LockFile
from stacks.manifests.files import Checkout, with_local_dependencies
from stacks.manifests.project import SERVED_PATH
from stacks.sandbox.lifecycle import Progress, Sandbox
from stacks.sandbox.services import CLUSTER_PACKAGES
from stacks.sandbox.stand_ins import ServiceAccount, StandIn

CRDS = {
    "karpenter": (
        "ec2nodeclasses.karpenter.k8s.aws/v1/EC2NodeClass/Cluster",
        "nodepools.karpenter.sh/v1/NodePool/Cluster",
    ),
    "cert-manager": ("clusterissuers.cert-manager.io/v1/ClusterIssuer/Cluster",),
    "external-secrets": (
        "clustersecretstores.external-secrets.io/v1/ClusterSecretStore/Cluster",
        "externalsecrets.external-secrets.io/v1/ExternalSecret/Namespaced",
        "secretstores.external-secrets.io/v1/SecretStore/Namespaced",
    ),
    "flux2": (
        "helmreleases.helm.toolkit.fluxcd.io/v2/HelmRelease/Namespaced",
        "kustomizations.kustomize.toolkit.fluxcd.io/v1/Kustomization/Namespaced",
        "gitrepositories.source.toolkit.fluxcd.io/v1/GitRepository/Namespaced",
        "helmrepositories.source.toolkit.fluxcd.io/v1/HelmRepository/Namespaced",
        "ocirepositories.source.toolkit.fluxcd.io/v1/OCIRepository/Namespaced",
    ),
}
"""By chart: the kinds that the real one brings, and that other charts or the handoff write."""


def start(
    project_dir: Path,
    clusters: Iterable[ClusterConfig],
    progress: Progress = lambda _: None,
    *,
    edits: bool = True,
) -> Sandbox:
    """Bring the sandbox up for those of the clusters that use it."""
    sandboxed = [cluster for cluster in clusters if cluster.sandbox]
    with_api = [cluster for cluster in sandboxed if cluster.has_api]
    lock = LockFile.read(project_dir)
    sandbox = Sandbox(project_dir)
    fresh = sandbox.up(
        kubernetes=map(api_server_name, with_api),
        charts=dict(pair for cluster in with_api for pair in folders(project_dir, cluster)),
        stand_ins=dict.fromkeys(chart for it in with_api for chart in stand_ins(it, lock.charts_of(it.id))),
        profiles=_profiles(sandboxed),
        azure=any("azure" in each.platform.account.sandbox.services for each in sandboxed),
        # Only the module knows what it will call its cluster.
        any_cluster=any(is_pending(each.platform.name_in_cloud) for each in with_api),
        edits=edits,
        progress=progress,
    )
    if fresh and with_api:
        progress("Public Helm charts are replaced by stand-ins that read the same values, and no pod runs")
    return sandbox


def variables(sandbox: Sandbox, clusters: Iterable[ClusterConfig], api_server: str | None) -> dict[str, str]:
    """For a user's shell, with the account and the region of the first cluster on AWS."""
    aws = next((each.aws for each in clusters if each.aws), None)
    region = dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), aws.region) if aws and aws.region else {}
    return sandbox.shell_variables(aws.account_id if aws else None, api_server) | region


def packages(clusters: Iterable[ClusterConfig]) -> Iterator[Package]:
    """What the sandbox clusters among these are sure to need."""
    providers: set[str] = set()
    for cluster in (each for each in clusters if each.sandbox):
        providers |= set(cluster.platform.account.sandbox.providers)
        providers |= {"helm"} if cluster.has_api else set()
    if "helm" in providers:
        yield from CLUSTER_PACKAGES
    yield from map(provider_package, sorted(providers))


def folders(project_dir: Path, cluster: ClusterConfig) -> Iterator[tuple[str, Path]]:
    """Paths in the Git repository and their folders. The project's come later, and so beat the packaged."""
    own = project_dir / cluster.gitops.path
    candidates = [
        *(
            (f"{SERVED_PATH}/chart-of-charts", each)
            for each in (gitops.CHART_OF_CHARTS, own / "chart-of-charts")
        ),
        *(
            (f"{SERVED_PATH}/charts/{each.name}", each)
            for each in [*gitops.CHARTS.glob("*"), *own.glob("charts/*")]
        ),
    ]
    for path in (app.path for app in cluster.apps.values() if app.enabled and app.path):
        root = Checkout(project_dir).root_with(path) or project_dir
        candidates += [(each, root / each) for each in with_local_dependencies(root, path)]
    if cluster.gitops.route == "git":
        candidates.append((f"{SERVED_PATH}/values", own / "values"))
    return ((path, folder) for path, folder in candidates if folder.is_dir())


def stand_ins(cluster: ClusterConfig, locked: Mapping[str, str]) -> Iterator[StandIn]:
    """One for each public chart that the cluster installs, at each version that it may ask for."""
    if engine := ENGINES.get(cluster.gitops.engine):
        versions = (
            engine.version,
            cluster.gitops.bootstrap.version,
            locked.get(f"gitops.{cluster.gitops.engine}"),
        )
        accounts = ARGO_SERVICE_ACCOUNTS if cluster.gitops.engine == "argocd" else {}
        yield from _each_version(
            engine.chart,
            versions,
            [_account(f"{part}.serviceAccount", name) for part, name in accounts.items()],
        )
    for addon in enabled_addons(cluster.addons, cluster.catalog, None):
        yield from _of_addon(addon, locked)
    for app in cluster.apps.values():
        if app.enabled and app.chart:
            yield from _each_version(app.chart, [app.version], [ServiceAccount()])


def _of_addon(addon: EnabledAddon, locked: Mapping[str, str]) -> Iterator[StandIn]:
    definition = addon.definition
    versions = (definition.version, addon.settings.version, locked.get(addon.name))
    yield from _each_version(
        definition.chart, versions, [_account(each.path) for each in definition.service_accounts]
    )
    for companion in definition.companions:
        pinned = locked.get(f"{addon.name}.{companion.chart}")
        yield from _each_version(companion.chart, [companion.version, pinned], [])


def _each_version(
    chart: str, versions: Iterable[str | None], accounts: list[ServiceAccount]
) -> list[StandIn]:
    ready = chart != ENGINES["flux"].chart  # A HelmRelease that is Ready would claim an install.
    return [StandIn(chart, each, tuple(accounts), CRDS.get(chart, ()), ready) for each in versions if each]


def _account(path: str, default_name: str = "") -> ServiceAccount:
    keys = path.split(".")
    return ServiceAccount((*keys, "name"), (*keys, "annotations"), default_name)


def _profiles(clusters: list[ClusterConfig]) -> dict[str, str | None]:
    """The AWS profiles that the clusters name, with their accounts where they tell."""
    of_providers = [
        settings["profile"]
        for cluster in clusters
        for providers in (cluster.providers, *(module.providers for module in cluster.modules.values()))
        for key, settings in providers.items()
        if key.partition(".")[0] == "aws" and isinstance(settings.get("profile"), str)
    ]
    accounts = (cluster.platform.account.sandbox for cluster in clusters)
    own = {each.profile: each.account_id for each in accounts if each.profile}
    return dict.fromkeys(of_providers) | own


def api_server_name(cluster: ClusterConfig) -> str:
    """A cloud's stand-in finds the API server by the cluster's name in that cloud."""
    name = cluster.platform.name_in_cloud
    return name if isinstance(name, str) else cluster.id
