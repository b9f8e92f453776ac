"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import click

from bridge.errors import BridgeError
from stacks.config import ClusterConfig, Config, load

Command = Callable[..., Any]

file = click.option(
    "-f", "--file", type=click.Path(path_type=Path), help="The stacks.yaml. Default: the nearest one."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
approve = click.option("--approve", multiple=True, metavar="ID", help="Apply exactly this plan. Repeats.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Show tofu's own output.")
changed_since = click.option(
    "--changed-since",
    metavar="REF",
    help="Only clusters whose settings, modules, charts or upstream clusters differ from this Git commit.",
)
target = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="MODULE",
    help="Only this module and what it needs. No handoff is published. Repeats.",
)
cloud_only = click.option("--cloud-only", is_flag=True, help="Look for drift without the clusters' APIs.")
_OVERRIDES = {
    "--accept-lost-state": "Go on with the state that is there, although a later one was recorded.",
    "--accept-new-world": "Go on in an account, subscription or cluster that is not the recorded one.",
    "--unprotect": "Go on although `protect` was set when a module was last applied.",
    "--take-over": "Go on although a state or an object is another's.",
    "--forget-shared": "Forget, in place of deleting, what another module's state also holds.",
}


@dataclass(frozen=True)
class Selection:
    """What the command line says of which clusters to work on, and how to report."""

    names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    file: Path | None = None
    as_json: bool = False
    verbose: bool = False
    parallel: int = 4
    changed_since: str | None = None

    @cached_property
    def config(self) -> Config:
        return load(self.file)

    @cached_property
    def clusters(self) -> list[ClusterConfig]:
        chosen = self.config.select(self.names, self.labels)
        if self.changed_since is None:
            return chosen
        from stacks.fleet.changed import changed_since

        changed = changed_since(self.config, self.changed_since)
        return [each for each in chosen if each.name in changed]


def selection(command: Command) -> Command:
    """Add cluster names, -l, -f, -v, --parallel and --json, and pass them as the first argument."""

    @click.argument("names", nargs=-1, metavar="[CLUSTER]...", shell_complete=complete_cluster)
    @click.option(
        "-l", "--label", "labels", multiple=True, metavar="KEY=VALUE", help="Only clusters with this label."
    )
    @file
    @click.option(
        "--parallel", type=click.IntRange(min=1), default=Selection.parallel, help="Clusters at a time."
    )
    @verbose
    @as_json
    @wraps(command)
    def with_selection(**given: Any) -> Any:
        own = {name: given.pop(name) for name in Selection.__match_args__ if name in given}
        return command(Selection(**own), **given)

    return with_selection


def overrides_but(*left_out: str) -> Callable[[Command], Command]:
    """For each rule of state that can refuse a run, the way past it."""

    def add(command: Command) -> Command:
        for flag, text in reversed(_OVERRIDES.items()):
            if flag not in left_out:
                command = click.option(flag, is_flag=True, help=text)(command)
        return command

    return add


overrides = overrides_but()


def teardown(command: Command) -> Command:
    """The options of anything that may remove an app."""
    timeout = click.option(
        "--drain-timeout",
        type=click.FloatRange(min=0),
        default=900,
        metavar="SECONDS",
        help="How long to wait for apps, load balancers and nodes to go.",
    )
    unreachable = click.option(
        "--skip-unreachable", is_flag=True, help="Go on although a cluster does not answer."
    )
    return timeout(unreachable(command))


def waiting(command: Command) -> Command:
    wait = click.option("--wait", is_flag=True, help="Wait for the apps to sync.")
    healthy = click.option("--wait-healthy", is_flag=True, help="Wait for the apps to sync and be healthy.")
    timeout = click.option(
        "--wait-timeout",
        type=click.FloatRange(min=0),
        default=600,
        metavar="SECONDS",
        help="How long to wait for a cluster's apps, with --wait or between waves.",
    )
    return wait(healthy(timeout(command)))


def complete_cluster(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        return [name for name in load(context.params.get("file")).clusters if name.startswith(typed)]
    except BridgeError:
        return []
