import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from bridge.errors import BridgeError, did_you_mean
from gitops import HandoffError
from gitops.render import render
from gitops.validate import validate
from stacks.cli import options
from stacks.config import ClusterConfig, Config
from stacks.config.lockfile import LockFile
from stacks.contract.committed import read_values
from stacks.contract.consumers import Finding, check
from stacks.contract.discovery import find
from stacks.contract.engines import Engines
from stacks.contract.view import ConsumerView
from stacks.fleet.apps import trust_of
from stacks.fleet.records import values_file
from stacks.forecast.handoff import completed, forecast
from stacks.manifests.project import logins_of
from stacks.program.context import SandboxRepositories
from stacks.report.check import Checked, as_json, as_text
from stacks.sandbox import Sandbox


@click.command("check")
@options.selection
@click.option("--fetch", is_flag=True, help="Also fetch and render what is not in the checkout.")
def command(chosen: options.Selection, fetch: bool) -> int:
    """Check the handoff against what reads it. Needs no cloud, cluster or state.

    Besides cluster names, it takes PATHs: files and folders with ApplicationSets, charts and Flux
    objects. They add to `gitops.consumers`. The chart-of-charts and its apps are always checked.
    With cloud credentials it also compares each role's trust with the service account that carries it.
    """
    config = chosen.config
    paths = tuple(Path(each).absolute() for each in chosen.names if each not in config.clusters)
    if missing := [each for each in chosen.names if each not in config.clusters and not Path(each).exists()]:
        hint = did_you_mean(missing[0], config.clusters)
        raise BridgeError(f'There is no file, folder or cluster named "{missing[0]}".{hint}')
    clusters = replace(chosen, names=tuple(each for each in chosen.names if each in config.clusters)).clusters
    places = {
        each.name: (*paths, *(config.dir / path for path in each.gitops.consumers)) for each in clusters
    }
    lock, sandbox = LockFile.read(config.dir), Sandbox(config.dir)
    views = {each.name: _view(config, each, lock, sandbox) for each in clusters}
    valid = [each for each in views.values() if isinstance(each, ConsumerView)]
    with Engines(config.dir, valid, fetch=fetch) as engines, ThreadPoolExecutor(chosen.parallel) as pool:
        found = {each: find(each, config.dir, engines.downloads) for each in set(places.values())}

        def checked(cluster: ClusterConfig) -> Checked:
            if isinstance(view := views[cluster.name], Finding):
                return Checked([view])
            engines.downloads.logins |= logins_of(cluster)
            ask = partial(trust_of, sandbox, cluster, view.handoff.document)
            return Checked.of(check(engines, view, found[places[cluster.name]], ask))

        results = dict(zip(views, pool.map(checked, clusters), strict=True))
    click.echo(json.dumps(as_json(results), indent=2) if chosen.as_json else "\n".join(as_text(results)))
    return 1 if any(each.findings for each in results.values()) else 0


def _view(config: Config, cluster: ClusterConfig, lock: LockFile, sandbox: Sandbox) -> ConsumerView | Finding:
    served = SandboxRepositories(sandbox.git_url, sandbox.chart_repo_url) if sandbox.running else None
    try:
        recorded = read_values(values_file(config, cluster))
        known = (recorded.values, recorded.nulls) if recorded else ({}, frozenset[str]())
        handoff = completed(forecast(config, cluster, lock, sandbox=served), *known)
        validate(handoff.values, handoff.custom_types)
        if cluster.has_api:
            render(handoff)
        return ConsumerView(handoff, cluster.has_api, (cluster.gitops.repo or "",))
    except (BridgeError, HandoffError) as error:
        return Finding(cluster.name, config.file.name, None, "the handoff", "invalid", None, str(error))
