"""Time what rendering adds to `preview`, for a cluster with ten addons whose charts are cached.

CHARTS is a folder with those addons' public charts, unpacked. They are served on loopback in two versions.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import click
import yaml

from benchmarks.measure import measure, median
from bridge.toolchain import HELM, require
from bridge.values import transform
from gitops.spec import Release
from gitops.unknown import UNKNOWN
from stacks.config import load
from stacks.config.lockfile import LockFile
from stacks.forecast.handoff import forecast

ADDONS = (
    *("argoRollouts", "argoWorkflows", "awsForFluentbit", "awsLoadBalancerController", "externalDns"),
    *("ingressNginx", "karpenter", "kubePrometheusStack", "metricsServer", "velero"),
)
OLD, NEW = "100.0.0", "100.0.1"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def write(folder: Path, cluster: dict[str, Any]) -> None:
    document = {"version": 1, "project": "bench", "clusters": {"dev": {"approvePlan": "auto", **cluster}}}
    (folder / "stacks.yaml").write_text(yaml.safe_dump(document), encoding="utf-8")


def releases_on_eks(folder: Path) -> list[Release]:
    """With the values that we give these addons there."""
    aws = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": {"version": "1.34"}}
    addons = dict.fromkeys(ADDONS, True) | {
        "externalDns": {"zones": ["a.com"], "values": {"domainFilters": ["a.com"]}}
    }
    write(folder, {"aws": aws, "addons": addons, "gitops": {"repo": "https://git.example.com/a.git"}})
    config = load(folder)
    return [each for each in forecast(config, config.clusters["dev"], LockFile()).releases if each.chart]


@click.command(help=__doc__)
@click.argument("charts", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option("--runs", default=5, help="Each figure is their median.")
def main(charts: Path, runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, served = Path(scratch), Path(scratch, "served")
        releases = releases_on_eks(folder)
        for chart, version in ((each.chart, version) for each in releases for version in (OLD, NEW)):
            package = ["package", str(charts / str(chart)), f"--version={version}", f"--destination={served}"]
            subprocess.run([require(HELM), *package], check=True, capture_output=True)
        subprocess.run([require(HELM), "repo", "index", served], check=True)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(served)))
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def configure(upgraded: Collection[str], note: str, *, with_apps: bool = True) -> None:
            """A cluster with no API, so that rendering is all that differs between the runs."""
            apps = {
                each.name: {
                    "repo": f"http://127.0.0.1:{server.server_port}",
                    "chart": each.chart,
                    "version": NEW if each.name in upgraded else OLD,
                    "namespace": each.namespace,
                    "values": transform(each.values, lambda leaf: "known" if leaf == UNKNOWN else leaf),
                }
                for each in releases
            }
            write(folder, {"handoff": {"note": note}, "apps": apps if with_apps else {}})

        def timed(title: str, upgraded: Collection[str], *, with_apps: bool = True) -> None:
            stacks = [sys.executable, "-m", "stacks"]
            configure((), "before", with_apps=with_apps)
            measure([*stacks, "up"], folder, os.environ)
            configure(upgraded, "after", with_apps=with_apps)
            first = subprocess.run(
                [*stacks, "preview"], cwd=folder, capture_output=True, text=True, check=True
            )
            if "not rendered" in first.stdout:
                raise SystemExit(first.stdout)
            cost = median(measure([*stacks, "preview"], folder, os.environ) for _ in range(runs))
            click.echo(f"{title}: {cost}\n  {first.stdout.splitlines()[-1]}")

        timed("No apps", (), with_apps=False)
        timed("No app is affected", ())
        timed("One chart is upgraded", ["karpenter"])
        timed("All ten are upgraded", [each.name for each in releases])


if __name__ == "__main__":
    main()
