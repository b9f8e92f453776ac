"""Time `stacks`, plain tofu and Terragrunt on one fleet, each command in a fresh checkout."""

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import click

from benchmarks import checkouts
from benchmarks.measure import Cost, measure, median
from benchmarks.projects import BUCKET, CONTENDERS, S3_STATE, Cluster
from stacks.sandbox import Sandbox

ROWS = {
    "drift": "`drift` against `plan`",
    "first": "first `up` against `apply`",
    "unchanged": "`up` with nothing changed, which does not refresh, against `apply`",
}


def costs_of(name: str, clusters: int, store: str) -> dict[str, Cost]:
    """On an emulator of its own, so that no contender lists another's resources."""
    with tempfile.TemporaryDirectory() as scratch:
        return _costs_in(Path(scratch), name, clusters, store)


def _costs_in(folder: Path, name: str, clusters: int, store: str) -> dict[str, Cost]:
    state = S3_STATE if store == "s3" else (folder / "state").as_uri()
    checkout, costs, sandbox = folder / "repository", {}, Sandbox(folder)
    contender = CONTENDERS[name](checkout, [Cluster(each) for each in range(clusters)], state)
    try:
        sandbox.up()
        environ = checkouts.environ_of(sandbox) | contender.variables
        checkouts.client("s3", environ).create_bucket(Bucket=BUCKET)
        for row, command in contender.commands.items():
            checkout = checkouts.fresh(checkout, folder / row)
            costs[row] = measure(command, checkout, environ)
            click.echo(f"{name}, {clusters}, {row}: {costs[row]}, load {costs[row].load:.1f}", err=True)
    finally:
        sandbox.down()
    return costs


def _table(clusters: int, costs: Mapping[str, Mapping[str, Cost]]) -> str:
    lines = [[f"{clusters} clusters", *costs], ["---"] * (1 + len(costs))]
    for row, title in ROWS.items():
        cells = {name: str(each[row]) for name, each in costs.items()}
        for peer in cells.keys() - {"stacks"} if "stacks" in costs else ():
            cells[peer] += f": {costs[peer][row].wall / costs['stacks'][row].wall:.1f}x"
        lines.append([title, *cells.values()])
    return "\n".join(f"| {' | '.join(each)} |" for each in lines)


@click.command(help=__doc__)
@click.option("--clusters", type=click.IntRange(1), multiple=True, default=[6], help="May be repeated.")
@click.option(
    "--only", type=click.Choice([*CONTENDERS]), multiple=True, default=[*CONTENDERS], help="May be repeated."
)
@click.option("--store", type=click.Choice(["s3", "file"]), default="s3", help="Where all states are.")
@click.option("--runs", type=click.IntRange(1), default=1, help="The table has the median.")
def main(clusters: tuple[int, ...], only: tuple[str, ...], store: str, runs: int) -> None:
    for name in only:
        costs_of(name, 1, store)  # Installs tools and fills caches, so that no timed run does.
    for count in clusters:
        rounds = [{name: costs_of(name, count, store) for name in only} for _ in range(runs)]
        costs = {name: {row: median(each[name][row] for each in rounds) for row in ROWS} for name in only}
        click.echo(f"\n{_table(count, costs)}\n")
    usage = measure([sys.executable, "-m", "stacks", "--help"], Path.cwd(), os.environ)
    click.echo(f"`stacks --help`: {usage.wall:.2f} s, {usage.cpu:.2f} CPU s")


if __name__ == "__main__":
    main()
