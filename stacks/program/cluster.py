"""Declare a cluster's resources: its cloud, its modules, and the handoff that waits for them all."""

from typing import Any

import pulumi

import bridge
from bridge import Connection, TerraformModule
from components.gitops import Handoff
from components.platform import BuildContext, DeclaredCluster
from stacks.config import ClusterConfig, Config, graph
from stacks.config.lockfile import LockFile
from stacks.config.model import VarsSource
from stacks.config.references import templates_in
from stacks.program import gitops
from stacks.program.context import ProgramContext
from stacks.program.providers import provider_settings
from stacks.program.resolver import Resolver
from stacks.program.vars_from import layer
from stacks.sandbox import Sandbox

SANDBOX_KUBECONFIG = ".stacks/sandbox/kubeconfig"


def configure(config: Config, cluster: ClusterConfig, lock: LockFile) -> None:
    toolchain = config.toolchain
    bridge.configure(
        state=None if cluster.sandbox else config.state_of(cluster),
        executor=toolchain.executor,
        executor_version=toolchain.executor_version,
        providers=toolchain.providers_for(cluster),
        pins={} if toolchain.is_rehearsal(cluster) else lock.pins(cluster.id),
    )


def declare(written: ClusterConfig, context: ProgramContext) -> Handoff:
    with Resolver(written, context) as resolver:
        return _declare(written, context, resolver)


def _declare(written: ClusterConfig, context: ProgramContext, resolver: Resolver) -> Handoff:
    parts = graph.parts_of(written)
    cluster = resolver.resolved()
    before_cloud = graph.ancestors(parts, graph.CLOUD)
    names = [part.removeprefix("modules.") for part in graph.in_order(parts) if part.startswith("modules.")]
    modules: dict[str, TerraformModule] = {}

    def add_module(name: str, declared: DeclaredCluster | None) -> None:
        providers = {key: cluster.providers[key] for key in graph.providers_for(name, written, parts)}
        needs = _needs(name, cluster, declared, modules)
        modules[name] = _module(name, cluster, context, declared, providers, needs)

    for name in names:
        if f"modules.{name}" in before_cloud:
            add_module(name, None)
    building = _build_context(cluster, context, dict(modules))
    declared = cluster.platform.build(building)
    for name in names:
        if name not in modules:
            add_module(name, declared)
    cluster.platform.review_modules(modules, context.warn)
    resolver.answer(declared, modules, cluster.handoff)
    if cluster.health_checks:
        targets = {name: check.http or check.tcp for name, check in cluster.health_checks.items()}
        pulumi.export("healthChecks", targets)
    return gitops.publish(cluster, declared, list(modules.values()), context, building)


def _build_context(
    cluster: ClusterConfig, context: ProgramContext, earlier: dict[str, TerraformModule]
) -> BuildContext:
    sandbox = Connection(kubeconfig=SANDBOX_KUBECONFIG, context=cluster.id)
    return BuildContext(
        project_dir=context.project_dir,
        as_written=context.clusters[cluster.name].platform,
        earlier_modules=earlier,
        stack_output=context.stack_output,
        chart_repo=context.sandbox.chart_repo_url if context.sandbox else None,
        chart_versions=context.chart_versions,
        sandbox_connection=sandbox if cluster.sandbox else None,
        sandbox_ca_data=Sandbox(context.project_dir).ca_data if cluster.sandbox else None,
        warn=context.warn,
    )


def _needs(
    name: str, cluster: ClusterConfig, declared: DeclaredCluster | None, modules: dict[str, TerraformModule]
) -> list[pulumi.Resource]:
    named = {each.removeprefix("modules.") for each in cluster.modules[name].depends_on}
    needs: list[pulumi.Resource] = [module for other, module in modules.items() if other in named]
    if declared:
        needs += declared.cluster.resources
        parts = {f"addons.{each.name}": each.resources for each in declared.addons}
        parts |= {f"apps.{each.name}": each.resources for each in declared.identities}
        needs += [each for part, resources in parts.items() if part in named for each in resources]
    return needs


def _module(
    name: str,
    cluster: ClusterConfig,
    context: ProgramContext,
    declared: DeclaredCluster | None,
    inherited: dict[str, Any],
    needs: list[pulumi.Resource],
) -> TerraformModule:
    module = cluster.modules[name]
    connection = declared.cluster.connection if declared else None
    reading = (declared and declared.program_connection) or connection
    return TerraformModule(
        name,
        source=module.source,
        version=module.version,
        vars=module.vars,
        vars_from=[layer(name, source, reading, cluster, context, needs) for source in module.vars_from],
        providers=provider_settings(module, cluster, connection, inherited),
        imports=module.imports,
        hooks=module.hooks,
        git=module.git,
        backend=module.backend,
        backend_config=module.backend_config,
        root=module.root,
        workspace=module.workspace,
        allow_empty_state=module.allow_empty_state,
        executor=module.executor,
        executor_version=module.executor_version,
        command=module.command,
        parallelism=module.parallelism,
        protect=module.protect,
        on_delete=module.on_delete,
        allow_kubernetes=module.allow_kubernetes,
        _spec=_notes_for_the_plugin(name, context.clusters[cluster.name]),
        opts=pulumi.ResourceOptions(
            depends_on=needs, aliases=[pulumi.Alias(name=module.moved_from)] if module.moved_from else []
        ),
    )


def _notes_for_the_plugin(name: str, written: ClusterConfig) -> dict[str, Any]:
    references = [list(keys) for keys, _ in templates_in(written.modules[name].vars)]
    credentials = sorted(set(written.platform.credential_outputs.get(name, ())))
    notes: dict[str, Any] = {"written": {"references": references}, "credential_outputs": credentials}
    if credentials and any(isinstance(e, VarsSource) and e.is_in_the_cluster for e in written.value_sources):
        # The program reads those objects itself, and has only the outputs that Pulumi gives it.
        notes["always_planned"] = "`varsFrom` needs fresh credentials from it"
    return notes
