import json
from dataclasses import replace
from functools import partial

import click

from stacks.cli import options
from stacks.cli.running import exit_status_of, session_for
from stacks.config import ClusterConfig
from stacks.fleet import removed
from stacks.fleet.history import Entry, entries_of
from stacks.fleet.results import Outcome
from stacks.report.history import history_lines


@click.command("history")
@options.selection
@click.option("--limit", type=click.IntRange(min=1), default=10, help="The most runs to show for a cluster.")
def command(chosen: options.Selection, limit: int) -> int:
    """Show who applied which plan, from which commit, when, and with what result.

    To see a cluster that has left stacks.yaml, name its id.
    """
    found: dict[str, list[Entry]] = {}
    with session_for(chosen) as session:
        config = session.config
        unknown = (each for each in chosen.names if each not in config.clusters)
        former = {each: cluster for each in unknown if (cluster := removed.with_a_history(session, each))}
        session.config = replace(config, clusters={**config.clusters, **former})

        def read(cluster: ClusterConfig) -> Outcome:
            warn = partial(session.say, cluster.name, kind="warning")
            found[cluster.name] = entries_of(session.stack(cluster), limit, warn)
            return Outcome("unchanged")

        outcomes = session.each_apart(session.config.select(chosen.names, chosen.labels), read)
    found = {name: found[name] for name in outcomes if name in found}
    if chosen.as_json:
        clusters = {
            name: [each.model_dump(mode="json", by_alias=True, exclude={"format"}) for each in entries]
            for name, entries in found.items()
        }
        click.echo(json.dumps({"clusters": clusters}, indent=2))
    else:
        click.echo("\n".join(history_lines(found)))
    return exit_status_of(outcomes)
