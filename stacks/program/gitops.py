"""Declare the end of a cluster's program: the GitOps engine or the link to a hub, and then the handoff."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pulumi

from bridge.kube.target import Target
from components.gitops import AppSettings, GitOpsSettings, Handoff, Hub
from components.platform import BuildContext, DeclaredCluster
from gitops.spec import HandoffSpec
from stacks.config import ClusterConfig
from stacks.program.context import ProgramContext
from stacks.program.vars_from import filled
from stacks.web import is_loopback


def publish(
    cluster: ClusterConfig,
    declared: DeclaredCluster,
    modules: Sequence[pulumi.Resource],
    context: ProgramContext,
    building: BuildContext,
) -> Handoff:
    """The handoff waits for all of `modules`. It is exported as the stack's outputs."""
    platform, gitops = cluster.platform, _settings(cluster, context)
    bootstrap, link = None, None
    if cluster.hub_name:
        hub = context.clusters[cluster.hub_name]
        connection = context.stack_output(hub.name, "gitops").apply(
            lambda text: Target.parse(text).connection
        )
        link, access = platform.join(
            declared.cluster, Hub(name=hub.id, connection=connection), hub.platform, building
        )
    else:
        spokes = [each.platform for each in context.clusters.values() if each.hub_name == cluster.name]
        bootstrap, access = platform.bootstrap(declared.cluster, gitops, spokes)
    handoff = Handoff(
        cluster.id,
        cluster=declared.cluster,
        addons=declared.addons,
        custom=cluster.handoff,
        gitops=gitops,
        apps={name: _app(app, cluster, context) for name, app in cluster.apps.items()},
        identities=declared.identities,
        secrets={name: filled(name, each, cluster, context) for name, each in cluster.secrets.items()},
        bootstrap=bootstrap,
        hub=link,
        cluster_name=cluster.name,
        environment=cluster.environment,
        readers=_readers(gitops.consumers, context),
        opts=pulumi.ResourceOptions(depends_on=[*modules, *access]),
    )
    pulumi.export("handoff", handoff.document)
    pulumi.export("values", handoff.values)
    pulumi.export("gitops", handoff.location)
    return handoff


def _readers(consumers: Sequence[str], context: ProgramContext) -> Callable[[HandoffSpec], Mapping[str, str]]:
    if not consumers:
        return lambda _: {}
    from stacks.contract.consumers import readers_of  # Slow to import.

    return readers_of(context.project_dir, consumers, context.published_keys())


def _settings(cluster: ClusterConfig, context: ProgramContext) -> GitOpsSettings:
    """The cluster's own, with what its labels, its hub, the lock file and the sandbox add."""
    gitops = cluster.gitops
    changes: dict[str, Any] = {"labels": {**cluster.labels, **gitops.labels}}
    bootstrap = {"version": gitops.bootstrap.version or context.chart_versions.get(f"gitops.{gitops.engine}")}
    runs_engine = context.clusters[cluster.hub_name] if cluster.hub_name else cluster
    changes["namespace"] = runs_engine.platform.engine_namespace or (
        runs_engine.gitops.engine_namespace if cluster.hub_name else gitops.namespace
    )
    # A sandbox dials no real host, but may use a server of the user's on this machine.
    if context.sandbox and not is_loopback(gitops.repo):
        changes |= {"repo": context.sandbox.git_url, "revision": "main", "path": "gitops"}
    if context.sandbox and not is_loopback(gitops.bootstrap.repo):
        bootstrap["repo"] = context.sandbox.chart_repo_url
    return gitops.model_copy(update={**changes, "bootstrap": gitops.bootstrap.model_copy(update=bootstrap)})


def _app(app: AppSettings, cluster: ClusterConfig, context: ProgramContext) -> AppSettings:
    if app.project is None and (project := cluster.platform.default_project()):
        app = app.model_copy(update={"project": project})
    if context.sandbox is None or is_loopback(app.repo):
        return app
    served = {"repo": context.sandbox.chart_repo_url} if app.chart else {"repo": None, "version": None}
    return app.model_copy(update=served)
