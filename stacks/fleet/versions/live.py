"""Ask a cluster which version of Kubernetes it runs, and which version of each chart."""

import base64
import gzip
import json
from typing import TYPE_CHECKING

from bridge.kube import helm
from bridge.kube.api import Api, Manifest
from bridge.kube.syncs import Sync
from components.versions import KUBERNETES
from stacks.config.charts import UsedChart
from stacks.fleet import apps
from stacks.fleet.versions.inventory import Inventory
from stacks.manifests.objects import dig, maps

if TYPE_CHECKING:
    from stacks.contract.live import Published


def in_the_cluster(inventory: Inventory) -> dict[str, str | None]:
    """By component. None is for a chart that is not installed, or that no engine of ours installs."""
    published = apps.published(inventory.session, inventory.cluster, inventory.checkpoint)
    if not published.where.connection:
        return {}
    found: dict[str, str | None] = {KUBERNETES: ".".join(published.clusters.cluster.version().split(".")[:2])}
    for name, component in inventory.components.items():
        if component.chart:
            found[name] = _of_chart(published, component.chart)
    return found


def _of_chart(published: "Published", chart: UsedChart) -> str | None:
    if chart.release is None:
        return _installed_by_helm(published.clusters.cluster, published.where.namespace, chart.chart)
    release = next((each for each in published.where.releases if each.name == chart.release), None)
    if release is None or release.owner == "none":
        return None
    if not release.by_engine:
        return _installed_by_helm(published.clusters.cluster, release.namespace, release.name)
    deployer = published.deployer(release)
    return _last_deployed(deployer) if deployer else None


def _last_deployed(deployer: Manifest) -> str | None:
    history = maps(dig(deployer, "status", "history"))
    if deployer["kind"] == "HelmRelease":
        return next((each["chartVersion"] for each in history if each.get("status") == "deployed"), None)
    # A new version that renders as the old one did is never synced, and so is in no history.
    if dig(deployer, "status", "sync", "status") == "Synced":
        return Sync(deployer).revision
    return history[-1].get("revision") if history else None


def _installed_by_helm(api: Api, namespace: str, release: str) -> str | None:
    for record in helm.records(api, namespace, release):
        if record["metadata"]["labels"].get("status") == "deployed":
            packed = base64.b64decode(base64.b64decode(record["data"]["release"]))
            return str(json.loads(gzip.decompress(packed))["chart"]["metadata"]["version"])
    return None
