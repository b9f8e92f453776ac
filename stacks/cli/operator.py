import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import click

from bridge.errors import BridgeError
from bridge.toolchain import HELM, require
from gitops.text import to_yaml
from stacks.operator.policy import Policy
from stacks.operator.protocol import Order, PodFiles, Report
from stacks.operator.resource import GROUP, KIND, Action
from stacks.operator.schemas import CHART

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_PORT = click.IntRange(0, 65535)


@click.group("operator")
def command() -> None:
    """Run inside a cluster: a controller that makes a Job for each run of a ClusterStack."""


@command.command()
@click.option("-f", "--values", type=_FILE, multiple=True, help="The chart's values. Repeats.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="One value. Repeats.")
@click.option("-n", "--namespace", default="stacks-system", show_default=True, help="The controller's.")
def manifests(values: tuple[Path, ...], settings: tuple[str, ...], namespace: str) -> None:
    """Print the install: the CRD, the controller and its RBAC."""
    helm = [str(require(HELM)), "template", "stacks-operator", str(CHART), f"--namespace={namespace}"]
    # With no cluster to ask, Helm would assume a version that is too old for the chart.
    given = ["--kube-version=1.31.0", *(f"--values={each}" for each in values)]
    given += [f"--set={each}" for each in settings]
    rendered = subprocess.run([*helm, *given], capture_output=True, text=True, check=False)
    if rendered.returncode:
        raise BridgeError(rendered.stderr.partition("\n\nUse --debug")[0].strip())
    click.echo(to_yaml({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}), nl=False)
    click.echo(rendered.stdout, nl=False)


@command.command("health-check")
def health_check() -> None:
    """Print a patch for argocd-cm that makes sync waves wait for ClusterStacks."""
    script = (CHART.parent / "health.lua").read_text(encoding="utf-8")
    click.echo(f"data:\n  resource.customizations.health.{GROUP}_{KIND}: |")
    click.echo("\n".join(f"    {line}".rstrip() for line in script.splitlines()))


@command.command()
@click.option("--config", type=_FILE, required=True, help="The settings, which are the chart's values.")
@click.option("--kubeconfig", type=_FILE, help="Default: the pod's service account.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Where the two ports listen.")
@click.option("--metrics-port", type=_PORT, default=8080, show_default=True)
@click.option("--health-port", type=_PORT, default=8081, show_default=True)
def run(config: Path, kubeconfig: Path | None, host: str, metrics_port: int, health_port: int) -> None:
    """Run the controller."""
    if not all(map(find_spec, ("kopf", "prometheus_client"))):
        raise BridgeError("The controller needs an extra: pip install 'pulumi-gitops-bridge[operator]'")
    from stacks.operator.controller import main

    main.run(Policy.read(config), kubeconfig, host, metrics_port, health_port)


@command.command(hidden=True)
@click.argument("action", type=click.Choice(get_args(Action)))
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
def job(action: Action, root: Path) -> int:
    """What a Job runs: `stacks reconcile` or `stacks destroy`, for the ClusterStack that its pod names."""
    files = PodFiles(root)
    try:
        report = _carry_out(action, files)
    except (BridgeError, OSError) as error:
        files.report.write_bytes(Report(result="failed", message=str(error)).encoded())
        raise
    files.report.write_bytes(report.encoded())
    # Drift and a waiting plan are results, and no failure of the Job.
    return int(report.result == "failed")


def _carry_out(action: Action, files: PodFiles) -> Report:
    from stacks.cli.options import Selection
    from stacks.cli.running import finish, session_for
    from stacks.operator.job import outputs, project, state
    from stacks.operator.job import run as running

    order = Order.model_validate_json((files.given / "order.json").read_bytes())
    outputs.write_kubeconfig(files)
    config, cluster = project.prepare(order, action, files)
    state.refuse_fleeting(config, cluster, order.durable_mounts)
    chosen = Selection(names=(cluster.name,), parallel=1)
    vars(chosen)["config"] = config  # In place of the file's, which it would otherwise load.
    with session_for(chosen, durable_folders=tuple(order.durable_mounts)) as session:
        result = running.run(session, cluster, order, action)
    finish(chosen, session, result)
    return running.report_of(session, cluster, result)
