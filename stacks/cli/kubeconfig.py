import json
import time
from pathlib import Path

import click
import yaml

from bridge.errors import BridgeError
from bridge.kube import late_credentials
from bridge.kube.kubeconfig import kubeconfig_for
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.fleet import apps


@click.command("kubeconfig")
@click.argument("cluster", shell_complete=options.complete_cluster)
@options.file
@options.as_json
def command(cluster: str, file: Path | None, as_json: bool) -> None:
    """Print a kubeconfig. It holds a credential only if the cluster has no command that gets one."""
    chosen = options.Selection((cluster,), file=file)
    with session_for(chosen) as session:
        session.outputs(entry := chosen.clusters[0])  # Says why, if it is not deployed.
        published = apps.published(session, entry, session.stack(entry).checkpoint())
        if published.where.cluster is None:
            raise BridgeError(f"{cluster} has no Kubernetes API.")
        connection = late_credentials.filled(published.gate.call, published.where.cluster, time.monotonic())
    document = kubeconfig_for(connection, cluster, chosen.config.dir)
    click.echo(
        json.dumps(document, indent=2) if as_json else yaml.safe_dump(document, sort_keys=False).rstrip()
    )
