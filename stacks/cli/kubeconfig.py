import json
from pathlib import Path

import click
import yaml

from bridge.errors import BridgeError
from bridge.kube.kubeconfig import kubeconfig_for
from bridge.kube.target import Target
from stacks.cli import options
from stacks.cli.running import session_for


@click.command("kubeconfig")
@click.argument("cluster", shell_complete=options.complete_cluster)
@options.file
@options.as_json
def command(cluster: str, file: Path | None, as_json: bool) -> None:
    """Print a kubeconfig. It holds a credential only if the cluster has no command that gets one."""
    chosen = options.Selection((cluster,), file=file)
    with session_for(chosen) as session:
        connection = Target.parse(session.outputs(chosen.clusters[0])["gitops"]).cluster
    if connection is None:
        raise BridgeError(f"{cluster} has no Kubernetes API.")
    document = kubeconfig_for(connection, cluster, chosen.config.dir)
    click.echo(
        json.dumps(document, indent=2) if as_json else yaml.safe_dump(document, sort_keys=False).rstrip()
    )
