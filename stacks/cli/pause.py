import json
from collections.abc import Callable

import click

from stacks.cli import options
from stacks.cli.running import session_for
from stacks.fleet import pausing
from stacks.fleet.results import FleetResult


def app_and_clusters(command: Callable[..., int]) -> options.Command:
    return click.argument("app")(options.selection(command))


@click.command("pause")
@app_and_clusters
@click.option("--reason", metavar="TEXT", help="Shown by `status`, for whoever finds it paused.")
def command(chosen: options.Selection, app: str, reason: str | None) -> int:
    """Stop Argo CD from syncing and healing one app or addon, so that a fix by hand stays."""
    return switch(chosen, app, paused=True, reason=reason)


def switch(chosen: options.Selection, app: str, *, paused: bool, reason: str | None = None) -> int:
    if not (chosen.names or chosen.labels) and len(chosen.clusters) > 1:
        raise click.UsageError("Name the clusters after the app, or select them with -l.")
    with session_for(chosen) as session:
        outcomes = session.each(
            {each.name: set() for each in chosen.clusters},
            lambda cluster, _: pausing.switch(session, cluster, app, paused=paused, reason=reason),
        )
        result = FleetResult(outcomes, session.stopping)
    if chosen.as_json:
        clusters = {name: each.as_json() for name, each in result.clusters.items()}
        click.echo(json.dumps({"clusters": clusters}, indent=2))
    for name, outcome in result.clusters.items():
        if outcome.status == "failed":
            click.echo(f"error: {name}: {outcome.message}", err=True)
        elif not chosen.as_json:
            click.echo(f"{name}: {outcome.message}")
    return result.exit_status
