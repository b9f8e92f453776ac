"""`stacks sandbox up|down|env`."""

import json
import os
import shlex
from functools import partial
from pathlib import Path

import click

from bridge.settings import is_pending
from stacks.cli import options
from stacks.config import ClusterConfig, load
from stacks.config.load import find_file
from stacks.sandbox import Sandbox, environment, fleet

_say = partial(click.echo, err=True)


@click.group()
def command() -> None:
    """Start, stop or enter the local sandbox: an AWS emulator, Kubernetes, Argo CD, Git and Helm."""


@command.command()
@click.argument("names", nargs=-1, metavar="[CLUSTER]...", shell_complete=options.complete_cluster)
@click.option(
    "-l", "--label", "labels", multiple=True, metavar="KEY=VALUE", help="Only clusters with this label."
)
@options.file
@options.as_json
def up(names: tuple[str, ...], labels: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """Start what the sandbox clusters need, and deploy nothing."""
    config = load(file)
    sandbox = fleet.start(config.dir, config.select(names, labels), _say)
    addresses = {"aws": sandbox.aws_url, "git": sandbox.git_url, "helm": sandbox.chart_repo_url}
    if as_json:
        click.echo(json.dumps({"running": True, **addresses, "clusters": sandbox.clusters}, indent=2))
        return
    click.echo("The sandbox runs until `stacks sandbox down`.")
    for name, value in {**addresses, "clusters": ", ".join(sandbox.clusters) or "none"}.items():
        click.echo(f"  {name:<9} {value}")
    click.echo('To use kubectl, aws or pulumi on it: eval "$(stacks sandbox env)"')


@command.command()
@options.file
@options.as_json
def down(file: Path | None, as_json: bool) -> None:
    """Stop the sandbox, and forget the state of its clusters."""
    # Without reading the file: a mistake in it must not keep the sandbox running.
    path = (file or find_file(Path.cwd())).resolve(strict=True)
    sandbox = Sandbox(path if path.is_dir() else path.parent)
    was_running = sandbox.running
    sandbox.down()
    if as_json:
        click.echo(json.dumps({"running": False}))
    else:
        click.echo("Stopped the sandbox." if was_running else "The sandbox was not running.")


@command.command()
@click.argument("name", required=False, metavar="[CLUSTER]", shell_complete=options.complete_cluster)
@options.file
@options.as_json
def env(name: str | None, file: Path | None, as_json: bool) -> None:
    """Print the variables that point kubectl, aws, tofu and pulumi at the sandbox.

    Load them with: eval "$(stacks sandbox env)". The AWS account, the region and kubectl's context are
    those of CLUSTER, by default the first sandbox cluster's.
    """
    config = load(file)
    clusters = [cluster for cluster in config.select([name] if name else []) if cluster.sandbox]
    if name and not clusters:
        raise click.UsageError(f"{name} is not a sandbox cluster.")
    sandbox = Sandbox(config.dir)
    if sandbox.running:
        environment.install_clients(kubectl=bool(sandbox.clusters))
    server = _api_server(sandbox, clusters[0], file) if name and clusters[0].has_api else None
    variables = fleet.variables(sandbox, clusters, server)
    if server and server not in sandbox.clusters:
        _say(f"warning: {name} is not running, so kubectl has no cluster. Run `stacks sandbox up {name}`.")
    if as_json:
        click.echo(json.dumps(variables, indent=2))
        return
    for key in sorted(os.environ.keys() - variables.keys()):
        if environment.is_users_own(key) and key.isidentifier():
            click.echo(f"unset {key}")
    for key, value in variables.items():
        click.echo(f"export {key}={shlex.quote(value)}")


def _api_server(sandbox: Sandbox, cluster: ClusterConfig, file: Path | None) -> str:
    """Where a module names the cluster, only its handoff tells."""
    if is_pending(cluster.platform.name_in_cloud) and sandbox.running:
        from stacks.cli.running import session_for  # Slow to import.

        with session_for(options.Selection((cluster.name,), file=file)) as session:
            handoff = json.loads(session.stack(cluster).checkpoint().outputs.get("handoff") or "{}")
        section = handoff.get(cluster.platform.account.section, {})
        return str(section.get("clusterName", cluster.id))
    return fleet.api_server_name(cluster)
