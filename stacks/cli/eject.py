import json
import os
import shlex
from functools import partial
from pathlib import Path

import click

from bridge.errors import BridgeError, did_you_mean
from bridge.terraform.eject import eject
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.engine.checkpoint import Checkpoint


@click.command("eject")
@click.argument("cluster", shell_complete=options.complete_cluster)
@click.argument("module")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@options.file
@options.as_json
def command(cluster: str, module: str, folder: Path, file: Path | None, as_json: bool) -> None:
    """Write a module, as it was applied, as a plain root with its tfvars and backend."""
    chosen = options.Selection((cluster,), file=file)
    with session_for(chosen) as session:
        (settings,) = chosen.clusters
        stack = session.stack(settings)
        checkpoint = Checkpoint() if session.is_gone(settings) else stack.checkpoint(with_secrets=True)
        applied = checkpoint.modules
        if module not in applied:
            raise BridgeError(f'{cluster} has no applied module "{module}".{did_you_mean(module, applied)}')
        listen = partial(session.reporter.event, cluster)
        call = stack.call(checkpoint, applied[module].urn, listen, may_write=True)
        root, commands = eject(call, applied[module].stored(), folder.resolve())
    if as_json:
        click.echo(json.dumps({"root": str(root), "commands": commands}, indent=2))
        return
    click.echo("Wrote a root that shares the module's state. Its tfvars file holds secrets in clear.")
    click.echo("\n".join(f"  {line}" for line in (f"cd {shlex.quote(os.path.relpath(root))}", *commands)))
    if module in settings.modules:
        click.echo("To leave for good, set `onDelete: forget` on the module, run `up`, and then remove it.")
