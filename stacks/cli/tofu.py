import json
from pathlib import Path
from typing import Any

import click

from bridge.errors import BridgeError
from bridge.gate.by_hand import Command
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.fleet.by_hand import run_tofu
from stacks.report.progress import Progress


@click.command("tofu")
@click.argument("cluster", shell_complete=options.complete_cluster)
@click.argument("module")
@click.argument("words", nargs=-1, metavar="-- ARGS...")
@options.file
@options.as_json
@options.overrides_but("--forget-shared")
def command(
    cluster: str, module: str, words: tuple[str, ...], file: Path | None, as_json: bool, **run: Any
) -> int:
    """Run plain tofu with a module's state, credentials and variables, under the cluster's lock.

    Addresses start with `module.this.`, except in a root. The exit status is tofu's.
    """
    chosen = options.Selection((cluster,), file=file)
    (settings,), asked = chosen.clusters, Command.of(words)
    with session_for(chosen, **run) as session:
        assert isinstance(session.reporter, Progress)
        with session.reporter.paused():
            try:
                finished, changes = run_tofu(session, settings, module, asked, capture=as_json)
            except BridgeError as error:
                raise BridgeError(f"{cluster}/{module}: {error}") from error
    status = finished.status if finished.status >= 0 else 128 - finished.status
    if as_json:
        changed = [each.model_dump(include={"module", "address", "action"}) for each in changes]
        result = {"exitStatus": status, "stdout": finished.stdout, "stderr": finished.stderr}
        click.echo(json.dumps({**result, "changes": changed}, indent=2))
    return status
