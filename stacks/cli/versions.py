import json

import click

from stacks.cli import options
from stacks.cli.running import exit_status_of, session_for
from stacks.fleet.versions.overview import Overview
from stacks.report.versions import version_lines


@click.command("versions")
@options.selection
@click.option("--outdated", is_flag=True, help="Only what has a newer version, available or pinned.")
@click.option("--offline", is_flag=True, help="Read only the state: live is then what was last applied.")
def command(chosen: options.Selection, outdated: bool, offline: bool) -> int:
    """Show the pinned, live and available version of Kubernetes, each addon and each provider."""
    with session_for(chosen) as session:
        overview = Overview(session, offline=offline)
        outcomes = overview.gather(chosen.clusters)
    shown = {
        name: {component: row for component, row in rows.items() if row.is_outdated or not outdated}
        for name, rows in overview.rows.items()
    }
    if chosen.as_json:
        clusters = {name: {key: row._asdict() for key, row in rows.items()} for name, rows in shown.items()}
        click.echo(json.dumps({"clusters": clusters}, indent=2))
    else:
        empty = "nothing is known to be outdated" if outdated else "nothing has a version"
        click.echo("\n".join(version_lines(shown, if_empty=empty)))
    return exit_status_of(outcomes)
