import click

from stacks.cli import options
from stacks.cli.pause import app_and_clusters, switch


@click.command("resume")
@app_and_clusters
def command(chosen: options.Selection, app: str) -> int:
    """Let Argo CD sync a paused app again. That undoes any fix by hand that Git does not have."""
    return switch(chosen, app, paused=False)
