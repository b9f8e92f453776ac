"""When a plan upgrades Kubernetes, name the charts and managed addons that do not support that."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bridge.changes import Change
from bridge.errors import BridgeError
from bridge.gate.upgrades import upgrades_in
from bridge.toolchain import HELM, require
from components.versions import KUBERNETES
from stacks.config import ClusterConfig
from stacks.fleet.session import Session, environ_for
from stacks.fleet.versions.inventory import Inventory
from stacks.fleet.versions.releases import fetch_chart, is_a_stand_in, metadata_of
from stacks.manifests.errors import Broken, Unavailable
from stacks.manifests.programs import output_of

_CHARTS_AT_A_TIME = 4

_Verdict = tuple[str, str]
"""What a chart needs that it would not get, or else why that was not checked. Both are empty if it fits."""


def warnings(session: Session, cluster: ClusterConfig, changes: Iterable[Change]) -> Iterator[str]:
    for minor in {each.after for each in upgrades_in(changes)}:
        inventory, version = Inventory(session, cluster), f"1.{minor}"
        unchecked = defaultdict(list)
        for name, (unmet, doubt) in (
            _of_charts(inventory, version) | _of_the_clouds(inventory, version)
        ).items():
            if unmet:
                yield f"{name} does not support Kubernetes {version}: {unmet}. Upgrade it too."
            elif doubt:
                unchecked[doubt].append(name)
        for doubt, names in unchecked.items():
            yield f"not checked against Kubernetes {version}: {', '.join(names)}, as {doubt.rstrip('.')}."


def _of_charts(inventory: Inventory, kubernetes: str) -> dict[str, _Verdict]:
    session, cluster = inventory.session, inventory.cluster
    folders: dict[str, Callable[[], Path]] = {}
    verdicts: dict[str, _Verdict] = {}
    for name, each in inventory.components.items():
        if chart := each.chart:
            version = each.version or inventory.applied.get(name) or chart.default or ""
            if is_a_stand_in(cluster, chart):
                verdicts[name] = "", "the sandbox has only a stand-in for the chart"
            else:
                folders[f"{name} {version}"] = partial(fetch_chart, session, cluster, chart, version)
    for name, app in cluster.apps.items():
        if app.enabled and app.path:
            folder = None if app.repo or app.version else session.checkout.locate(app.path)
            if folder and (folder / "Chart.yaml").is_file():
                folders[f"apps.{name}"] = partial(Path, folder)
            else:
                verdicts[f"apps.{name}"] = "", "it is no chart in this checkout"
    with ThreadPoolExecutor(_CHARTS_AT_A_TIME) as pool:
        found = pool.map(partial(_judge, session, kubernetes), folders.values())
        return dict(zip(folders, found, strict=True)) | verdicts


def _judge(session: Session, kubernetes: str, fetch: Callable[[], Path]) -> _Verdict:
    """Helm judges a chart that has only the constraint, so that no template can fail for another reason."""
    try:
        if not (needs := metadata_of(fetch()).get("kubeVersion")):
            return "", "the chart names no kubeVersion"
        session.downloads.once((needs, kubernetes), partial(_template, session, str(needs), kubernetes))
    except Broken:
        return f'its chart needs "{needs}"', ""
    except Unavailable as error:
        return "", str(error)
    return "", ""


def _template(session: Session, needs: str, kubernetes: str) -> Path:
    folder = session.downloads.new_folder()
    chart = {"apiVersion": "v2", "name": "constraint", "version": "1.0.0", "kubeVersion": needs}
    (folder / "Chart.yaml").write_text(json.dumps(chart), encoding="utf-8")
    output_of([require(HELM), "template", folder, f"--kube-version={kubernetes}.0"], Broken)
    return folder


def _of_the_clouds(inventory: Inventory, kubernetes: str) -> dict[str, _Verdict]:
    """The cloud's own addons that are pinned. The others follow Kubernetes."""
    cluster, versions = inventory.cluster, inventory.cluster.platform.versions
    pinned = {
        each.name: each.version for each in versions.settings if each.version and each.name != KUBERNETES
    }
    if not (pinned and inventory.handoff):
        return {}
    try:
        environ = environ_for(cluster, inventory.session.sandbox)
        offered = versions.ask(inventory.handoff, environ, kubernetes).offered
    except BridgeError as error:
        return dict.fromkeys(pinned, ("", str(error)))
    return {
        f"{name} {version}": ("its cloud does not offer that version there", "")
        for name, version in pinned.items()
        if name in offered and version not in offered[name]
    }
