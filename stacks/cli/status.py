import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import click

from bridge.errors import BridgeError
from gitops.paths import Keys
from gitops.text import as_text
from stacks.cli import options
from stacks.cli.running import session_for
from stacks.config import ClusterConfig
from stacks.contract.chain import Chain, Trail
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import apps
from stacks.fleet.results import FleetResult, Outcome
from stacks.fleet.session import Session
from stacks.forecast.handoff import module_outputs

_VALUE_WIDTH = 48


@dataclass(frozen=True)
class _Status:
    trails: list[Trail]
    app_problems: list[str]
    paused: dict[str, dict[str, str | None]]

    @property
    def complaint(self) -> str:
        broken = [each for each in self.trails if each.broken]
        parts = [f"the chain breaks for {len(broken)} of {len(self.trails)} values"] if broken else []
        return "; ".join([*parts, *self.app_problems])


@click.command("status")
@options.selection
def command(chosen: options.Selection) -> int:
    """Follow each value from its Terraform output to the ConfigMap, Secret, apps and service accounts."""
    found: dict[str, _Status] = {}
    with session_for(chosen) as session:

        def follow(cluster: ClusterConfig, _: object) -> Outcome:
            checkpoint = Checkpoint() if session.is_gone(cluster) else session.stack(cluster).checkpoint()
            published = apps.published(session, cluster, checkpoint)
            chain = Chain(published)
            trails = list(chain.trails(_module_outputs(session, cluster, checkpoint)))
            roles = apps.trust_of(session.sandbox, cluster, published.document, published.service_accounts())
            refusals = [each.problem for each in roles if each.problem and each.is_certain]
            ahead = session.stack(cluster).survey().ahead_of(checkpoint)
            unseen = [f"the state of {each} has changed since the last `up`, so run that" for each in ahead]
            problems = [*chain.app_problems(), *refusals, *unseen]
            status = found[cluster.name] = _Status(trails, problems, published.paused())
            remarks = apps.remarks(session, cluster, checkpoint)
            remarks += [each.problem for each in roles if each.problem and not each.is_certain]
            for text in remarks:
                session.say(cluster.name, text, "warning")
            return Outcome(
                "failed" if status.complaint else "unchanged", message=status.complaint, warnings=remarks
            )

        result = FleetResult(
            session.each({each.name: set() for each in chosen.clusters}, follow), session.stopping
        )
    if chosen.as_json:
        clusters = {
            name: {**each.as_json(), **_as_json(found.get(name))} for name, each in result.clusters.items()
        }
        click.echo(json.dumps({"clusters": clusters}, indent=2))
    else:
        for name in (each for each in result.clusters if each in found):
            click.echo("\n".join(_lines(name, found[name])))
    for name, outcome in result.having("failed").items():
        click.echo(f"error: {name}: {outcome.message}", err=True)
    return result.exit_status


def _module_outputs(session: Session, cluster: ClusterConfig, checkpoint: Checkpoint) -> dict[Keys, Any]:
    try:
        return module_outputs(session.config, cluster, session.lock, checkpoint)
    except BridgeError as error:
        # stacks.yaml may be ahead of the state, and refer to an output that no module has yet.
        session.say(cluster.name, f"starting from the published values, because: {error}", "warning")
        return {}


def _as_json(status: _Status | None) -> dict[str, Any]:
    if status is None:
        return {}
    return {"values": [*map(asdict, status.trails)], "apps": status.app_problems, "paused": status.paused}


def _lines(name: str, status: _Status) -> Iterator[str]:
    yield click.style(f"{name}: {'broken' if status.complaint else 'every value has arrived'}", bold=True)
    for app, pause in status.paused.items():
        yield click.style(
            f"  {app} is paused" + f" since {pause['since']}" * bool(pause["since"]), fg="yellow"
        )
    values = [" ".join(as_text(each.value).split()) for each in status.trails]
    shown = [each if len(each) <= _VALUE_WIDTH else f"...{each[3 - _VALUE_WIDTH :]}" for each in values]
    widths = max(len(each.path) for each in status.trails), max(map(len, shown))
    for trail, value in zip(status.trails, shown, strict=True):
        reached = trail.links[: trail.links.index(trail.broken)] if trail.broken else trail.links
        stages = ["output", *dict.fromkeys(each.stage for each in reached)]
        yield f"  {trail.path:<{widths[0]}}  {value:<{widths[1]}}  {' > '.join(stages)}"
        if link := trail.broken:
            yield click.style(f"    breaks at {link.stage} {link.object}, which {link.problem}", fg="red")
