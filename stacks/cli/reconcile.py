from typing import Any

import click

from stacks.cli import options
from stacks.cli.running import finish, session_for, with_removed
from stacks.fleet.approval import Consent
from stacks.fleet.gates import Gates
from stacks.fleet.up import reconcile


@click.command("reconcile")
@options.selection
@options.approve
@options.cloud_only
@options.waiting
@options.teardown
@options.overrides
def command(
    chosen: options.Selection,
    approve: tuple[str, ...],
    wait: bool,
    wait_healthy: bool,
    wait_timeout: float,
    **run: Any,
) -> int:
    """One unattended pass, which never asks.

    With `approvePlan: auto` it applies changes and repairs drift, and with `disable` it only looks for
    drift. Otherwise it applies an approved plan, or reports the plan and exits with 2.
    """
    with session_for(chosen, **run) as session:
        result = reconcile(
            session, chosen.clusters, Consent(plan_ids=approve), Gates(wait, wait_timeout, wait_healthy)
        )
        result = with_removed(chosen, session, result)
    return finish(chosen, session, result)
