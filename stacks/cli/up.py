from typing import Any

import click

from stacks.cli import options
from stacks.cli.running import asker, finish, session_for, with_removed
from stacks.fleet.approval import Consent
from stacks.fleet.gates import Gates
from stacks.fleet.records import values_file
from stacks.fleet.up import up
from stacks.report.handoff import handed_over

SUMMARIES_SHOWN = 3


@click.command("up")
@options.selection
@options.changed_since
@options.target
@options.yes
@options.approve
@click.option("--refresh", is_flag=True, help="Also find and repair drift.")
@click.option("--drop-keys", is_flag=True, help="Publish although a consumer still reads a key that goes.")
@options.waiting
@options.teardown
@options.overrides
def command(
    chosen: options.Selection,
    targets: tuple[str, ...],
    yes: bool,
    approve: tuple[str, ...],
    refresh: bool,
    wait: bool,
    wait_healthy: bool,
    wait_timeout: float,
    **run: Any,
) -> int:
    """Plan, get approval, apply, and publish the handoff."""
    if targets and (wait or wait_healthy):
        raise click.UsageError("--target publishes nothing, so there are no apps to wait for.")
    with session_for(chosen, **run) as session:
        consent = Consent(yes, approve, asker(session, "Apply this?"))
        gates = Gates(wait, wait_timeout, wait_healthy)
        result = up(session, chosen.clusters, consent, gates, refresh=refresh, targets=targets)
        result = with_removed(chosen, session, result)
    status = finish(chosen, session, result, unseen=yes)
    changed = result.having("changed")
    if not (chosen.as_json or targets) and len(changed) <= SUMMARIES_SHOWN:
        for name, outcome in changed.items():
            cluster = chosen.config.clusters[name]
            click.echo("\n".join(handed_over(cluster, outcome.outputs, values_file(chosen.config, cluster))))
    return status
