import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from bridge.errors import BridgeError, did_you_mean
from bridge.kube.api import Manifest
from gitops.spec import HandoffSpec
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.config import ClusterConfig
from stacks.contract.committed import read_values
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import manifests
from stacks.fleet.app_files import AppFiles
from stacks.fleet.records import values_file
from stacks.fleet.session import Session
from stacks.forecast.handoff import forecast, with_recorded
from stacks.manifests.apps import ROOT, Apps
from stacks.manifests.errors import NotRendered
from stacks.manifests.objects import to_text
from stacks.manifests.plan import RENDERERS
from stacks.program.context import SandboxRepositories
from stacks.report.words import one_line

Rendered = dict[str, list[Manifest] | str]
"""By app, its objects or why it has none."""


@click.command("render")
@options.selection
@click.option("--app", "wanted", multiple=True, metavar="NAME", help="Only this app or addon. Repeats.")
def command(chosen: options.Selection, wanted: tuple[str, ...]) -> int:
    """Print the manifests that GitOps will apply, without Secrets' data. Needs no cluster.

    Modules' outputs come from the values file, and so are those of the last `up`.
    """
    with session_for(chosen) as session:
        session.start_sandbox(chosen.clusters)
        handoffs = {each.name: _handoff(session, each) for each in chosen.clusters}
        known = {
            name
            for one in handoffs.values()
            for e in one.delivered
            for name in (e.name, e.key, e.addon)
            if name
        }
        if missing := next((each for each in wanted if each not in known), None):
            raise BridgeError(f'There is no app named "{missing}".{did_you_mean(missing, known)}')
        found = {each.name: _render(session, each, handoffs[each.name], wanted) for each in chosen.clusters}
    if chosen.as_json:
        click.echo(json.dumps({"clusters": {name: _as_json(each) for name, each in found.items()}}, indent=2))
    else:
        click.echo("".join(line for name, each in found.items() for line in _as_yaml(name, each)), nl=False)
    failed = [(name, *app) for name, each in found.items() for app in each.items() if isinstance(app[1], str)]
    for cluster, app, reason in failed:
        click.echo(one_line(f"error: {cluster}: {app} is not rendered: {reason}"), err=True)
    return 1 if failed else 0


def _handoff(session: Session, cluster: ClusterConfig) -> HandoffSpec:
    sandbox = session.sandbox
    served = SandboxRepositories(sandbox.git_url, sandbox.chart_repo_url) if cluster.sandbox else None
    handoff = forecast(session.config, cluster, session.lock, sandbox=served)
    recorded = read_values(values_file(session.config, cluster))
    return with_recorded(handoff, recorded.values, recorded.nulls) if recorded else handoff


def _render(
    session: Session, cluster: ClusterConfig, handoff: HandoffSpec, wanted: tuple[str, ...]
) -> Rendered:
    applied = Checkpoint()
    with suppress(BridgeError, OSError):  # It only leads to the cluster, which a render can do without.
        applied = session.stack(cluster).checkpoint()
    capabilities = manifests.capabilities(session, cluster, applied)
    version = handoff.document["cluster"].get("kubernetesVersion")
    renderer = manifests.renderer(session, cluster, AppFiles(session, cluster).now, capabilities.at(version))
    try:
        apps = Apps(handoff.values, renderer, by_flux=handoff.engine == "flux").by_name
    except NotRendered as error:
        return {ROOT: str(error)}

    def objects(name: str) -> list[Manifest] | str:
        try:
            return apps[name].objects()
        except NotRendered as error:
            return str(error)

    by_key = {each.name for each in handoff.delivered if each.addon in wanted or each.key in wanted}
    names = [name for name in apps if not wanted or name in {*wanted, *by_key}]
    return dict(zip(names, RENDERERS.map(objects, names), strict=True))


def _as_json(rendered: Rendered) -> dict[str, Any]:
    return {
        "apps": {app: each for app, each in rendered.items() if not isinstance(each, str)},
        "notRendered": [{"app": app, "reason": e} for app, e in rendered.items() if isinstance(e, str)],
    }


def _as_yaml(cluster: str, rendered: Rendered) -> Iterator[str]:
    for app, found in rendered.items():
        for manifest in () if isinstance(found, str) else found:
            yield f"---\n# {one_line(f'{cluster}: {app}')}\n{to_text(manifest)}"
