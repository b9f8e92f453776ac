import json
import os
from collections.abc import Mapping
from pathlib import Path

import click

from bridge.errors import BridgeError
from gitops import values_file as file_format
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.config import ClusterConfig
from stacks.contract import committed
from stacks.fleet.records import values_file, write_values
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session

_SHOWN_PATHS = 5


@click.command("values")
@options.selection
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is stale. Needs no state.")
@click.option("--commit", is_flag=True, help="Commit the files that changed, and nothing else.")
@click.option("--push", is_flag=True, help="Commit, and push the branch.")
def command(chosen: options.Selection, check: bool, commit: bool, push: bool) -> int:
    """Write each cluster's values file from its published handoff."""
    if check and (commit or push):
        raise click.UsageError("--check writes nothing, so it goes with neither --commit nor --push.")
    with session_for(chosen) as session:
        step = _check if check else _write
        # No file waits for another cluster's, so one failure skips nothing.
        independent: dict[str, set[str]] = {each.name: set() for each in chosen.clusters}
        result = FleetResult(
            session.each(independent, lambda cluster, _: step(session, cluster)), session.stopping
        )
    files = {each.name: values_file(chosen.config, each) for each in chosen.clusters}
    written = [files[name] for name in result.having("changed", "unchanged")]
    made = committed.commit(chosen.config.dir, written) if (commit or push) and written else None
    if push:
        committed.push(chosen.config.dir)
    _report(chosen, result, files, {"commit": made} if commit or push else {})
    return result.exit_status


def _write(session: Session, cluster: ClusterConfig) -> Outcome:
    text, file = session.outputs(cluster)["values"], values_file(session.config, cluster)
    same = file.exists() and file.read_bytes() == text.encode()
    write_values(session, cluster, text)
    return Outcome("unchanged" if same else "changed")


def _check(session: Session, cluster: ClusterConfig) -> Outcome:
    from stacks.forecast.handoff import disagreements, forecast  # Imports Pulumi.

    file = values_file(session.config, cluster)
    name, recorded = os.path.relpath(file), committed.read_values(file)
    if recorded is None:
        raise BridgeError(f"{name} is missing. `stacks up` writes it, and so does `stacks values`.")
    planned = forecast(session.config, cluster, session.lock).values
    if paths := list(disagreements(planned, recorded.values, recorded.nulls)):
        more = f" and {len(paths) - _SHOWN_PATHS} more" if len(paths) > _SHOWN_PATHS else ""
        raise BridgeError(f"{name} is stale: stacks.yaml differs in {', '.join(paths[:_SHOWN_PATHS])}{more}.")
    if recorded.edited:
        raise BridgeError(f"{name} was edited by hand. Write it again with `stacks values`.")
    if (published := _at_hand(session, cluster)) and file_format.read(published).values != recorded.values:
        raise BridgeError(f"{name} is stale: it is not what the last `up` published. Run `stacks values`.")
    return Outcome("unchanged")


def _at_hand(session: Session, cluster: ClusterConfig) -> str | None:
    """The published values, if they can be read without credentials."""
    store = session.config.state_of(cluster)
    if session.is_gone(cluster) or not (cluster.sandbox or (store.is_local and not store.pulumi_url)):
        return None
    return session.stack(cluster).checkpoint().outputs.get("values")


def _report(
    chosen: options.Selection, result: FleetResult, files: Mapping[str, Path], git: Mapping[str, str | None]
) -> None:
    if chosen.as_json:
        clusters = {
            name: {**each.as_json(), "file": str(files[name])} for name, each in result.clusters.items()
        }
        click.echo(json.dumps({"clusters": clusters, **git}, indent=2))
    else:
        for name, outcome in result.having("changed", "unchanged").items():
            click.echo(
                f"{os.path.relpath(files[name])}: {'written' if outcome.status == 'changed' else 'current'}"
            )
        if git:
            click.echo(f"Committed {git['commit']}." if git["commit"] else "Nothing to commit.")
    for name, outcome in result.having("failed").items():
        click.echo(f"error: {name}: {outcome.message}", err=True)
