import json
import re
from collections.abc import Iterable
from dataclasses import replace

import click
from filelock import FileLock

from bridge.files import private_dir
from components.versions import KUBERNETES
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.fleet.versions.upgrade import Request, upgrade
from stacks.report.versions import upgrade_as_json, upgrade_lines


@click.command("upgrade")
@options.selection
@click.option(
    "--addon",
    "addons",
    multiple=True,
    metavar="NAME[=VERSION]",
    help="Move this, by its name in `stacks versions`. Default version: the newest. Repeats.",
)
@click.option("--kubernetes", metavar="VERSION", help="Move Kubernetes to this minor version.")
@click.option("--providers", is_flag=True, help="Move providers to the newest that their modules allow.")
@click.option(
    "--like", metavar="CLUSTER", shell_complete=options.complete_cluster, help="Take this cluster's versions."
)
def command(
    chosen: options.Selection,
    addons: tuple[str, ...],
    kubernetes: str | None,
    providers: bool,
    like: str | None,
) -> None:
    """Move versions in stacks.lock and stacks.yaml, for these clusters only. Applies nothing.

    With no option, every chart moves to its newest release. With --like alone, everything moves.
    """
    components = _by_name([*addons, *([f"{KUBERNETES}={kubernetes}"] if kubernetes is not None else [])])
    with FileLock(private_dir(chosen.config.dir / ".stacks") / "upgrade.lock"):
        chosen = replace(chosen)  # To read the files again: another `upgrade` may have been editing them.
        model = chosen.config.select([like])[0] if like is not None else None
        if [model] == chosen.clusters:
            raise click.UsageError(f"{like} is like itself already. Name the clusters that are to follow it.")
        with session_for(chosen) as session:
            results = upgrade(session, chosen.clusters, Request(components, providers, model))
    click.echo(
        json.dumps(upgrade_as_json(results), indent=2)
        if chosen.as_json
        else "\n".join(upgrade_lines(results))
    )


def _by_name(given: Iterable[str]) -> dict[str, str | None]:
    versions: dict[str, str | None] = {}
    for each in given:
        name, _, version = each.partition("=")
        if name == KUBERNETES and "=" in each and not re.fullmatch(r"1\.\d+", version):
            raise click.UsageError(f'"{version}" is not a minor version of Kubernetes, such as 1.34.')
        if not re.fullmatch(r"[^=]+(=(\w+@)?v?\d[\w.+-]*)?", each):
            raise click.UsageError(f'"{each}" is not a name with an exact version, such as karpenter=1.8.2.')
        if versions.setdefault(name, version or None) != (version or None):
            raise click.UsageError(f"{name} is given two versions.")
    return versions
