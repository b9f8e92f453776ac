import json
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stacks.cli import options
from stacks.config import ClusterConfig, Config


@click.command("adopt")
@click.argument("cluster", shell_complete=options.complete_cluster)
@click.argument("releases", nargs=-1, metavar="[RELEASE]...")
@click.option(
    "--state",
    "states",
    multiple=True,
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="Write the settings for a state, or the output of `tofu show -json`. - is standard input. Repeats.",
)
@click.option("--move", is_flag=True, help="Hand the named releases, or all, to Argo CD, one at a time.")
@click.option(
    "--undo", is_flag=True, help="Give the named releases back to Helm. With no name, give everything back."
)
@click.option(
    "--finish", is_flag=True, help="Drop the imports and Helm's records. There is no undo after it."
)
@click.option("--accept-changes", is_flag=True, help="Move a release although its objects would change.")
@options.file
@options.yes
@options.approve
@options.waiting
@options.verbose
@options.as_json
def command(
    cluster: str,
    releases: tuple[str, ...],
    states: tuple[str, ...],
    move: bool,
    undo: bool,
    finish: bool,
    file: Path | None,
    as_json: bool,
    verbose: bool,
    **run: Any,
) -> int:
    """Take over what an old Terraform state manages, and replace nothing.

    With no flag, show who owns each adopted release.
    """
    if sum(map(bool, (states, move, undo, finish))) > 1:
        raise click.UsageError("Give one of --state, --move, --undo and --finish.")
    if releases and not (move or undo):
        raise click.UsageError("Releases are named with --move or --undo. Each state needs its own --state.")
    chosen = options.Selection((cluster,), file=file, as_json=as_json, verbose=verbose)
    if states:
        _write(chosen, cluster, states)
        return 0
    step = "move" if move else "undo" if undo else "finish" if finish else None
    return _hand_over(chosen, cluster, step, releases, **run)


def _write(chosen: options.Selection, cluster: str, files: Sequence[str]) -> None:
    from stacks.adopt import report, states, writing

    given = (
        ("stdin", sys.stdin.buffer.read()) if each == "-" else (each, Path(each).read_bytes())
        for each in files
    )
    written = writing.adopt(chosen.config, cluster, states.read(given))
    names = [os.path.relpath(each) for each in written.files]
    if chosen.as_json:
        click.echo(json.dumps({"files": names, **report.as_json(written.survey, written.removals)}, indent=2))
    else:
        lines = report.as_text(cluster, written.survey, written.removals)
        click.echo("\n".join([*(f"wrote  {each}" for each in names), *lines]))


def _hand_over(
    chosen: options.Selection,
    cluster: str,
    step: str | None,
    releases: Sequence[str],
    *,
    accept_changes: bool,
    yes: bool,
    approve: tuple[str, ...],
    wait_healthy: bool,
    wait_timeout: float,
    **_: Any,
) -> int:
    from stacks.adopt.handover import Handover, Stopped
    from stacks.cli.running import asker, finish, session_for
    from stacks.fleet.approval import Consent
    from stacks.fleet.gates import Gates
    from stacks.fleet.results import Outcome
    from stacks.fleet.session import Session
    from stacks.fleet.up import up
    from stacks.report.progress import Progress

    def session(config: Config, **run: Any) -> AbstractContextManager[Session]:
        return session_for(replace(chosen, file=config.file), **run)

    def apply(running: Session, entry: ClusterConfig) -> Outcome:
        consent = Consent(yes, approve, asker(running, "Apply this?"))
        result = up(running, [entry], consent, Gates(True, wait_timeout, wait_healthy))
        assert isinstance(running.reporter, Progress)
        with running.reporter.paused(), redirect_stdout(sys.stderr if chosen.as_json else sys.stdout):
            finish(replace(chosen, as_json=False), running, result, unseen=yes)
        return result.clusters[cluster]

    def say(text: str) -> None:
        click.echo(f"{cluster}: {text}", err=chosen.as_json)

    handover, status = Handover(chosen.config, cluster, session, apply, say), 0
    try:
        if step == "move":
            handover.move(releases, accept_changes=accept_changes)
        elif step == "undo":
            handover.undo(releases)
        elif step == "finish":
            handover.finish()
    except Stopped as stop:
        say(str(stop))
        status = 2 if stop.outcome.status == "pending" else 1
    if chosen.as_json:
        click.echo(json.dumps({"releases": handover.owners()}, indent=2))
    elif step is None:
        lines = [f"{name}: {_OWNERS[each]}" for name, each in handover.owners().items()]
        click.echo("\n".join(lines) or "No adopted release has been applied.")
    return status


_OWNERS = {"helm": "Helm's", "argocd": "Argo CD's", "halfway": "halfway. Run --move or --undo"}
