"""The `gitops`, `apps`, `secrets` and `handoff` blocks of stacks.yaml: their components, and their faults."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bridge.errors import Problem, did_you_mean
from components.azure.addon_scope import WORKLOAD_PROJECT, has_projects
from components.azure.settings import GITOPS_NAMESPACE
from components.gitops.settings import AppSettings, GitOpsSettings
from gitops import HandoffError, limits, path_problem
from stacks.config.graph import references_in

if TYPE_CHECKING:
    import pulumi

    from components.gitops import Handoff, Hub
    from components.gitops.handoff import Bootstrap
    from components.parts import Cloud
    from stacks.config.model import ClusterConfig
    from stacks.program.context import ProgramContext

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def publish(
    cluster: ClusterConfig, context: ProgramContext, cloud: Cloud, modules: Mapping[str, pulumi.Resource]
) -> Handoff:
    """Bootstrap the engine, publish the handoff, and export the stack's outputs."""
    # These import Pulumi, which `problems` does without.
    import pulumi

    from components.gitops import Handoff
    from stacks.contract.consumers import readers_of
    from stacks.program.vars_from import filled

    gitops, hub = _settings(cluster, context), _hub_of(cluster, context.clusters)
    needs = list(modules.values())
    bootstrap, link = None, None
    if hub is None:
        bootstrap = _bootstrap(cluster, context, cloud, gitops, needs)
    else:
        link = _link(cluster, hub, context, cloud, needs)
    handoff = Handoff(
        cluster.id,
        cluster=cloud.cluster,
        addons=cloud.addons,
        custom=cluster.handoff,
        gitops=gitops,
        apps={name: _app(app, cluster, context) for name, app in cluster.apps.items()},
        secrets={name: filled(name, each, cluster.aws, context) for name, each in cluster.secrets.items()},
        bootstrap=bootstrap,
        hub=link,
        cluster_name=cluster.name,
        environment=cluster.environment,
        readers=readers_of(context.project_dir, gitops.consumers),
        opts=pulumi.ResourceOptions(depends_on=needs),
    )
    pulumi.export("handoff", handoff.document)
    pulumi.export("values", handoff.values)
    pulumi.export("gitops", handoff.location)
    return handoff


def _bootstrap(
    cluster: ClusterConfig,
    context: ProgramContext,
    cloud: Cloud,
    gitops: GitOpsSettings,
    needs: list[pulumi.Resource],
) -> Bootstrap:
    if _has_operator(cluster):
        from components.azure import AroCluster, OpenShiftGitOps

        assert isinstance(cloud.cluster, AroCluster)
        written = gitops.model_copy(update={"bootstrap": cluster.gitops.bootstrap})
        return OpenShiftGitOps(cluster.id, cluster=cloud.cluster, gitops=written)
    from components.gitops import GitOpsBootstrap

    role_arn = _hub_role(cluster, context, cloud, needs)
    return GitOpsBootstrap(cluster.id, cluster=cloud.cluster, gitops=gitops, role_arn=role_arn)


def _has_operator(cluster: ClusterConfig) -> bool:
    """On OpenShift, Argo CD comes from an operator and not from its chart."""
    return bool(cluster.azure and cluster.azure.aro) and cluster.gitops.engine == "argocd"


def _engine_namespace(cluster: ClusterConfig) -> str:
    gitops = cluster.gitops
    return (gitops.namespace or GITOPS_NAMESPACE) if _has_operator(cluster) else gitops.engine_namespace


def _hub_of(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> ClusterConfig | None:
    """A hub may name itself, so that `hub` can sit in `defaults`."""
    return None if cluster.gitops.hub in (None, cluster.name) else clusters.get(str(cluster.gitops.hub))


def _is_eks(cluster: ClusterConfig) -> bool:
    return cluster.aws is not None and cluster.aws.eks is not None


def _hub_role(
    cluster: ClusterConfig, context: ProgramContext, cloud: Cloud, needs: list[pulumi.Resource]
) -> Any:
    """The IAM role of a hub's Argo CD, if it has spokes that IAM can let it into."""
    spokes = [each for each in context.clusters.values() if each.gitops.hub == cluster.name != each.name]
    if not _is_eks(cluster) or not any(map(_is_eks, spokes)):
        return None
    import pulumi

    from components.aws import EksCluster, HubIdentity
    from components.gitops.engines import ARGO_SERVICE_ACCOUNTS

    assert isinstance(cloud.cluster, EksCluster)
    identity = HubIdentity(
        cluster.id,
        cluster=cloud.cluster,
        namespace=cluster.gitops.engine_namespace,
        service_accounts=list(ARGO_SERVICE_ACCOUNTS.values()),
    )
    needs += identity.resources
    pulumi.export("hubRoleArn", identity.role_arn)
    return identity.role_arn


def _link(
    cluster: ClusterConfig,
    hub: ClusterConfig,
    context: ProgramContext,
    cloud: Cloud,
    needs: list[pulumi.Resource],
) -> Hub:
    from bridge.kube.target import Target
    from components.gitops import Hub

    connection = context.stack_output(hub.name, "gitops").apply(lambda text: Target.parse(text).connection)
    if not (_is_eks(cluster) and _is_eks(hub)):
        return Hub(name=hub.id, connection=connection)
    from components.aws import EksCluster, SpokeAccess

    eks = cloud.cluster
    assert isinstance(eks, EksCluster)
    access = SpokeAccess(cluster.id, cluster=eks, hub_role_arn=context.stack_output(hub.name, "hubRoleArn"))
    needs += access.resources
    config = {
        "awsAuthConfig": {"clusterName": eks.facts["aws"]["clusterName"], "roleARN": access.role_arn},
        "tlsClientConfig": {"caData": eks.connection.ca_data},
    }
    return Hub(name=hub.id, connection=connection, server=eks.connection.endpoint, config=config)


def _settings(cluster: ClusterConfig, context: ProgramContext) -> GitOpsSettings:
    """The cluster's own, with what its labels, its hub, the lock file and the sandbox add."""
    gitops = cluster.gitops
    changes: dict[str, Any] = {"labels": {**cluster.labels, **gitops.labels}}
    bootstrap = {"version": gitops.bootstrap.version or context.chart_versions.get(f"gitops.{gitops.engine}")}
    hub = _hub_of(cluster, context.clusters)
    if hub or _has_operator(cluster):
        changes["namespace"] = _engine_namespace(hub or cluster)
    if context.sandbox and not _is_local(gitops.repo):
        changes |= {"repo": context.sandbox.git_url, "revision": "main", "path": "gitops"}
    if context.sandbox and not _is_local(gitops.bootstrap.repo):
        bootstrap["repo"] = context.sandbox.chart_repo_url
    return gitops.model_copy(update={**changes, "bootstrap": gitops.bootstrap.model_copy(update=bootstrap)})


def _app(app: AppSettings, cluster: ClusterConfig, context: ProgramContext) -> AppSettings:
    if app.project is None and has_projects(cluster.addons):
        app = app.model_copy(update={"project": WORKLOAD_PROJECT})
    if context.sandbox is None or _is_local(app.repo):
        return app
    served = {"repo": context.sandbox.chart_repo_url} if app.chart else {"repo": None, "version": None}
    return app.model_copy(update=served)


def _is_local(url: str | None) -> bool:
    """A sandbox dials no real host, but may use a server of the user's on this machine."""
    return url is not None and urlsplit(url).hostname in _LOOPBACK


def problems(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> list[Problem]:
    """What would fail only once the cluster exists. Paths start inside the cluster's entry."""
    return [
        *_engine_problems(cluster),
        *_hub_problems(cluster, clusters),
        *_name_problems(cluster),
        *_secret_problems(cluster),
    ]


def _engine_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    gitops = cluster.gitops
    if not cluster.has_api:
        for name in cluster.secrets:
            yield Problem(("secrets", name), "a Secret needs a Kubernetes API, and this cluster has none.")
        return
    if gitops.engine == "argocd" and gitops.root_app and not gitops.repo and not cluster.sandbox:
        yield Problem(
            ("gitops",),
            "set repo, the Git repository that holds the chart-of-charts, or else rootApp: false.",
        )
    self_managed = (addon := cluster.addons.get("argocd")) is not None and addon.enabled
    if self_managed and gitops.engine == "argocd" and gitops.install and gitops.hub in (None, cluster.name):
        yield Problem(
            ("addons", "argocd"),
            "the bootstrap owns Argo CD's release. Once it has run, hand it over with gitops.install: false.",
        )


def _hub_problems(cluster: ClusterConfig, clusters: Mapping[str, ClusterConfig]) -> Iterator[Problem]:
    name, at = cluster.gitops.hub, ("gitops", "hub")
    if name is None or name == cluster.name or not cluster.has_api:
        return
    if (hub := clusters.get(name)) is None:
        yield Problem(at, f'no cluster named "{name}".{did_you_mean(name, clusters)}')
    elif not hub.has_api or hub.gitops.engine != "argocd" or _hub_of(hub, clusters):
        yield Problem(at, f"{name} cannot be a hub: it runs no Argo CD of its own.")
    elif hub.sandbox != cluster.sandbox:
        yield Problem(at, "a hub and its spokes are either all in the sandbox or all real.")


def _secret_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    for keys, reference in references_in(cluster):
        addon = cluster.addons[str(keys[1])] if keys[0] == "addons" and "values" in keys[2:3] else None
        published = (
            keys[0] == "apps" or keys[:2] == ("gitops", "annotations") or (addon and not addon.create_release)
        )
        if published and reference.keys[0] == "secretEnv":
            yield Problem(
                keys, f"{reference}: this is published. Write the value to a Secret with `secrets`."
            )


def _name_problems(cluster: ClusterConfig) -> Iterator[Problem]:
    rules: list[tuple[tuple[str, str], Callable[[str], str], str]] = [
        *((("apps", name), limits.release_name, name) for name, app in cluster.apps.items() if app.enabled),
        *((("secrets", name), limits.object_name, name) for name in cluster.secrets),
    ]
    for path, rule, text in rules:
        try:
            rule(text)
        except HandoffError as error:
            yield Problem(path, f"{error}.")
    addons = dict.fromkeys(name for name, addon in cluster.addons.items() if addon.enabled)
    for name, app in cluster.apps.items():
        for index, wanted in enumerate(app.handoff if app.enabled else ()):
            # Deeper keys may be a catalog entry's or an output's own, and are checked when they are read.
            if problem := path_problem(
                ".".join(wanted.split(".")[:2]), addons=addons, custom=cluster.handoff
            ):
                yield Problem(("apps", name, "handoff", index), problem)
    for key in cluster.gitops.custom_types.keys() - cluster.handoff.keys():
        message = f'handoff has no key "{key}".{did_you_mean(key, cluster.handoff)}'
        yield Problem(("gitops", "customTypes", key), message)
