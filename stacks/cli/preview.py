import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bridge.files import write_atomically
from stacks import forge
from stacks.cli import options
from stacks.cli.running import finish, session_for, with_removed
from stacks.fleet.preview import preview
from stacks.manifests.changes import ManifestChanges
from stacks.report import markdown


@click.command("preview")
@options.selection
@options.changed_since
@options.target
@click.option("--refresh", is_flag=True, help="Also plan the repair of drift.")
@click.option("--detailed-exitcode", is_flag=True, help="Exit with 2 if there are changes.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text", help="Of stdout.")
@click.option("--comment", is_flag=True, help="Post the plan on the pull request, in place of the last one.")
@click.option("--pull-request", type=click.IntRange(min=1), metavar="NUMBER", help="Default: this CI job's.")
@click.option(
    "--html", type=click.Path(path_type=Path, dir_okay=False), help="Also write the plan as one page."
)
@click.option("--drop-keys", is_flag=True, help="Plan although a consumer still reads a key that goes.")
@options.overrides
def command(
    chosen: options.Selection,
    targets: tuple[str, ...],
    refresh: bool,
    detailed_exitcode: bool,
    form: str,
    comment: bool,
    pull_request: int | None,
    html: Path | None,
    **run: Any,
) -> int:
    """Show the plan: Terraform resources, handoff changes, the apps' objects, and its id."""
    if chosen.as_json and form == "markdown":
        raise click.UsageError("Choose either --json or --format markdown.")
    target = forge.pull_request(os.environ, pull_request) if comment else None
    with session_for(chosen, **run) as session:
        result = with_removed(
            chosen, session, preview(session, chosen.clusters, refresh=refresh, targets=targets)
        )
    # Even a cluster that was not planned has the keys `manifests` and `notRendered`.
    filled = {
        name: replace(e, manifests=e.manifests or ManifestChanges()) for name, e in result.clusters.items()
    }
    result = replace(result, clusters=filled)
    body = markdown.comment(chosen.config.project, result, (*chosen.names, *chosen.labels))
    status = finish(chosen, session, result, document=body if form == "markdown" else None)
    if html:
        from stacks.report.page import page  # It loads Pulumi, which a preview may do without.

        write_atomically(html, page(chosen.config, result).encode(), mode=0o644)
    if target and not result.stopped:
        forge.post(target, body)
    return status or (2 if detailed_exitcode and result.having("changed") else 0)
