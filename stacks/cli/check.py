import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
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
from stacks.contract.consumers import Finding, check, find_consumers
from stacks.contract.findings import Consumer
from stacks.contract.view import ConsumerView
from stacks.fleet.records import values_file
from stacks.forecast.handoff import completed, forecast


@click.command("check")
@options.selection
@click.option("--fetch", is_flag=True, help="Also fetch and render the charts of Helm repositories.")
def command(chosen: options.Selection, fetch: bool) -> int:
    """Check the handoff against what reads it. Needs no cloud, cluster or state.

    Besides cluster names, it takes PATHs: files and folders with ApplicationSets, charts and Flux
    objects. They add to `gitops.consumers`. The chart-of-charts and its apps are always checked.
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
    consumers = {each: find_consumers(each, config.dir) for each in set(places.values())}
    lock = LockFile.read(config.dir)
    with ThreadPoolExecutor(chosen.parallel) as pool:
        results = pool.map(
            lambda each: _check(config, each, lock, consumers[places[each.name]], fetch), clusters
        )
        found = dict(zip(places, results, strict=True))
    _report(chosen, found, len({(each.file, each.title) for group in consumers.values() for each in group}))
    return 1 if any(found.values()) else 0


def _check(
    config: Config, cluster: ClusterConfig, lock: LockFile, consumers: Sequence[Consumer], fetch: bool
) -> list[Finding]:
    try:
        recorded = read_values(values_file(config, cluster))
        known = (recorded.values, recorded.nulls) if recorded else ({}, frozenset[str]())
        handoff = completed(forecast(config, cluster, lock), *known)
        validate(handoff.values, handoff.custom_types)
        if cluster.has_api:
            render(handoff)
        return check(ConsumerView(handoff, config.dir, fetch, published=cluster.has_api), consumers)
    except (BridgeError, HandoffError) as error:
        return [Finding(cluster.name, config.file.name, None, "the handoff", "invalid", None, str(error))]


def _report(chosen: options.Selection, found: dict[str, list[Finding]], consumers: int) -> None:
    if chosen.as_json:
        clusters = {
            name: {"status": "failed" if each else "unchanged", "findings": [asdict(one) for one in each]}
            for name, each in found.items()
        }
        click.echo(json.dumps({"clusters": clusters}, indent=2))
        return
    findings = [finding for each in found.values() for finding in each]
    for finding in findings:
        click.echo(finding)
    checked = (
        f"the chart-of-charts and {_count(consumers, 'other consumer')}, for {_count(len(found), 'cluster')}"
    )
    click.echo(f"Found {_count(len(findings), 'problem')} in {checked}.")


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
