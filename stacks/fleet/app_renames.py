"""Stop a rename of an app that would delete its workloads, and point out one that seems to be meant."""

from collections.abc import Iterator

import yaml

from bridge.errors import Refused, did_you_mean
from components.catalog.selection import enabled_addons
from stacks.config import ClusterConfig
from stacks.engine.checkpoint import Checkpoint


def remarks(cluster: ClusterConfig, checkpoint: Checkpoint) -> Iterator[str]:
    wanted = {name: app for name, app in cluster.apps.items() if app.enabled}
    if not wanted or not checkpoint.outputs.get("values"):
        return
    applied = yaml.load(checkpoint.outputs["values"], yaml.CSafeLoader)["apps"]
    releases = {each.get("name", release): release for release, each in applied.items()}
    staying = {app.release(name) for name, app in wanted.items()}
    staying |= {each.release for each in enabled_addons(cluster.addons, cluster.catalog, None)}
    leaving = {key: release for key, release in releases.items() if release not in staying}
    for name, app in wanted.items():
        if app.release(name) in applied:
            continue
        if release := leaving.get(name) or leaving.get(app.moved_from or ""):
            advice = "remove `movedFrom`" if release == name else f"say `movedFrom: {release}`"
            raise Refused(
                f"the app {name} runs as the release {release}, which the plan would delete. "
                f"To keep it, {advice}. To start it afresh, switch it off in one run and on in the next."
            )
        alike = [
            release
            for release in leaving.values()
            if (applied[release].get("chart"), applied[release].get("path")) == (app.chart, app.path)
        ]
        if app.moved_from and (
            near := alike or [e for e in leaving.values() if did_you_mean(app.moved_from, [e])]
        ):
            raise Refused(
                f"{name} is `movedFrom: {app.moved_from}`, but no app has that name. The plan would create "
                f"{name}, and delete {near[0]}. To keep that one, say `movedFrom: {near[0]}`."
            )
        for release in alike:
            yield f"{name} is just like {release}, which goes. If it is a rename, say `movedFrom: {release}`."
