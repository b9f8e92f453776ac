import click

from stacks.cli import options
from stacks.cli.running import finish, session_for, with_removed
from stacks.fleet.drift import drift


@click.command("drift")
@options.selection
@options.cloud_only
@options.overrides
def command(chosen: options.Selection, **run: bool) -> int:
    """Compare the live cloud and the published handoff with what was applied. Changes nothing."""
    with session_for(chosen, **run) as session:
        result = with_removed(chosen, session, drift(session, chosen.clusters, chosen.names))
    return finish(chosen, session, result)
