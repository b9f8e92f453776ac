"""Time `versions`, `upgrade` and `history` on a large fleet.

One EKS cluster with eight addons is applied in the sandbox. Its state and history are then copied for the
others, so that each is read and asked in full, although one API server and one emulator answer for all.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import yaml

from benchmarks.measure import measure
from stacks.sandbox import Sandbox

FIRST, RUNS_EACH = "cluster-0", 10
ADDONS = (
    *("awsEbsCsiDriver", "awsLoadBalancerController", "certManager", "externalSecrets"),
    *("gatekeeper", "karpenter", "metricsServer", "vpa"),
)
COMMANDS = (
    "versions --offline",
    "versions",
    "history",
    f"upgrade {FIRST} --addon metricsServer=3.99.0 --addon coredns=v1.34.0-eksbuild.1 --kubernetes 1.34",
    f"upgrade --like {FIRST}",
)


def _configure(project: Path, names: list[str]) -> None:
    network = {"cidr": "10.0.0.0/16", "natGateways": "single"}
    aws = {"region": "us-west-2", "network": network, "eks": {"version": "1.33"}}
    defaults = {"sandbox": True, "approvePlan": "auto", "aws": aws, "addons": dict.fromkeys(ADDONS, True)}
    document = {"project": "bench", "defaults": defaults, "clusters": {name: {} for name in names}}
    (project / "stacks.yaml").write_text(yaml.safe_dump(document), encoding="utf-8")


def _copy_the_first(store: Path, names: list[str]) -> None:
    history, checkpoints = store / "terraform/bench/.history", store / ".pulumi/stacks/bench"
    (entry,) = (history / FIRST).iterdir()
    for number in range(1, RUNS_EACH):
        shutil.copy(entry, entry.with_stem(f"{entry.stem}{number}"))
    for name in names:
        shutil.copytree(history / FIRST, history / name)
        shutil.copy(checkpoints / f"{FIRST}.json", checkpoints / f"{name}.json")


@click.command(help=__doc__)
@click.option("--clusters", type=click.IntRange(min=2), default=200)
def main(clusters: int) -> None:
    names, stacks = [f"cluster-{each}" for each in range(clusters)], [sys.executable, "-m", "stacks"]
    environ = {**os.environ, "STACKS_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    with tempfile.TemporaryDirectory() as scratch:
        sandbox = Sandbox(project := Path(scratch))
        try:
            _configure(project, [FIRST])
            subprocess.run([*stacks, "up"], cwd=project, env=environ, stdout=sys.stderr, check=True)
            _configure(project, names)
            _copy_the_first(sandbox.state_dir, names[1:])
            for command in COMMANDS:
                cost = measure([*stacks, *command.split()], project, environ)
                click.echo(f"{command}: {cost}, load {cost.load:.1f}")
        finally:
            sandbox.down()


if __name__ == "__main__":
    main()
