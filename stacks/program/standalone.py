"""The same program, started by plain `pulumi` in place of `stacks`."""

import os
from functools import cache
from pathlib import Path

import pulumi

from bridge.errors import BridgeError, did_you_mean
from bridge.run import run_options
from bridge.terraform.blobs import Blobs
from bridge.terraform.store import STATE_DIR_VARIABLE
from bridge.toolchain import with_scripts_on_path
from stacks.config import ClusterConfig, Config, load
from stacks.config.lockfile import LockFile
from stacks.program.cluster import configure, declare
from stacks.program.context import ProgramContext, SandboxRepositories
from stacks.sandbox import Sandbox


def declare_selected() -> None:
    try:
        _declare(load())
    except BridgeError as error:
        raise pulumi.RunError(str(error)) from None


def _declare(config: Config) -> None:
    by_id = {cluster.id: cluster for cluster in config.clusters.values()}
    stack = pulumi.get_stack()
    if pulumi.get_project() != config.project:
        raise BridgeError(
            f'Pulumi.yaml must have the name of the project in stacks.yaml, "{config.project}".'
        )
    if stack not in by_id:
        raise BridgeError(f'No cluster has the id "{stack}".{did_you_mean(stack, by_id)}')
    cluster, lock = by_id[stack], LockFile.read(config.dir)
    _check_environment(config, cluster)
    _refuse_lost_states(config, cluster, lock)

    @cache
    def upstream(name: str) -> pulumi.StackReference:
        return pulumi.StackReference(
            f"{pulumi.get_organization()}/{config.project}/{config.clusters[name].id}"
        )

    sandbox = Sandbox(config.dir)
    context = ProgramContext(
        project=config.project,
        project_dir=config.dir,
        clusters=config.clusters,
        stack_output=lambda name, key: upstream(name).require_output(key),
        options=run_options(os.environ),
        environ=with_scripts_on_path(os.environ),
        sandbox=SandboxRepositories(sandbox.git_url, sandbox.chart_repo_url) if cluster.sandbox else None,
        chart_versions=lock.charts_of(cluster.id),
    )
    configure(config, cluster, lock)
    declare(cluster, context)


def _check_environment(config: Config, cluster: ClusterConfig) -> None:
    """Plain `pulumi` runs with the shell's credentials and backend, which must be the cluster's."""
    in_sandbox = Sandbox(config.dir).is_entered(os.environ)
    if cluster.sandbox and not in_sandbox:
        raise BridgeError(f'{cluster.name} is a sandbox cluster. First run: eval "$(stacks sandbox env)"')
    if in_sandbox and not cluster.sandbox:
        raise BridgeError(f"{cluster.name} is a real cluster, and this shell points at the sandbox.")
    store = config.state_of(cluster)
    if store.is_local and not cluster.sandbox:
        folder = store.folder(config.dir)
        named = os.environ.get(STATE_DIR_VARIABLE) or os.environ.get("PULUMI_BACKEND_URL", "")
        if Path(named.removeprefix("file://")).resolve() != folder:
            raise BridgeError(
                f"The state of {cluster.name} is in {folder}. Set PULUMI_BACKEND_URL=file://{folder}"
            )


def _refuse_lost_states(config: Config, cluster: ClusterConfig, lock: LockFile) -> None:
    """`pulumi stack init` on an empty store would have everything made a second time."""
    in_store = any(not (each.root or each.backend) for each in cluster.enabled_modules.values())
    if cluster.sandbox or cluster.id not in lock.clusters or run_options(os.environ).accept_lost_state:
        return
    store = Blobs(config.state_of(cluster), config.dir, os.environ)
    if (in_store or "cluster" in cluster.platform.modules) and not store.keys(
        f"terraform/{config.project}/{cluster.id}"
    ):
        raise BridgeError(
            f"stacks.lock says that {cluster.name} is deployed, but {store.url} has no state for it. "
            "Restore that state. To make everything anew, set STACKS_ACCEPT_LOST_STATE=true."
        )
