from typing import Any

import click

from stacks.cli import options
from stacks.cli.running import asker, finish, session_for
from stacks.fleet.approval import Consent
from stacks.fleet.destroy import destroy


@click.command("destroy")
@options.selection
@options.yes
@options.approve
@options.teardown
@options.overrides
def command(chosen: options.Selection, yes: bool, approve: tuple[str, ...], **run: Any) -> int:
    """Drain the apps, then remove the handoff, IAM, the cluster and its network."""
    with session_for(chosen, **run) as session:
        consent = Consent(yes, approve, asker(session, "Destroy all of this?"))
        result = destroy(session, chosen.names, chosen.labels, consent)
    return finish(chosen, session, result)
