"""All of a cluster that has a version: what pins each, and what its state says was applied."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.terraform.pins import provider_name
from bridge.terraform.state import State
from components.versions import KUBERNETES, VersionSetting, in_order
from stacks.config import ClusterConfig
from stacks.config.charts import UsedChart, charts_of
from stacks.config.lockfile import LockFile
from stacks.engine.checkpoint import Checkpoint
from stacks.fleet import pins
from stacks.fleet.session import Session
from stacks.manifests.objects import dig


@dataclass(frozen=True, kw_only=True)
class Component(VersionSetting):
    """`version` is the pinned one, from stacks.yaml or else stacks.lock."""

    chart: UsedChart | None = None
    is_the_clouds: bool = False
    """Whether the cloud releases it for each version of Kubernetes, as it does addons and images."""


def components_of(cluster: ClusterConfig, lock: LockFile) -> dict[str, Component]:
    """By name. Providers are apart, since each module has its own."""
    settings = cluster.platform.versions.settings
    found = {each.name: Component(**vars(each), is_the_clouds=each.name != KUBERNETES) for each in settings}
    if cluster.has_api and KUBERNETES not in found:
        why = "whatever makes the cluster decides it"
        found = {KUBERNETES: Component(KUBERNETES, None, why_fixed=why), **found}
    locked = lock.charts_of(cluster.id)
    for chart in charts_of(cluster):
        name = f"addons.{chart.name}" if chart.name in found else chart.name
        why = "its definition under `catalog` decides it" * bool(chart.written and not chart.keys)
        found[name] = Component(name, chart.pinned(locked), chart.keys, why, chart.chart, chart=chart)
    for label, module in cluster.enabled_modules.items():
        if module.version:
            name, keys = f"modules.{label}", ("modules", label, "version")
            found[name] = Component(name, module.version, keys, variant=module.source)
    return found


@dataclass(frozen=True)
class ProviderUse:
    address: str
    pinned: str | None
    applied: str | None


@dataclass
class Inventory:
    """The state is read only once something asks for it."""

    session: Session
    cluster: ClusterConfig
    # Not cached properties: before Python 3.12 those share a lock, so no two clusters would be read at once.
    _checkpoint: Checkpoint | None = None
    _applied: dict[str, str] | None = None

    @cached_property
    def components(self) -> dict[str, Component]:
        return components_of(self.cluster, self.session.lock)

    @property
    def checkpoint(self) -> Checkpoint:
        if self._checkpoint is None:
            self._checkpoint = self.session.checkpoint(self.cluster)
        return self._checkpoint

    @property
    def applied(self) -> dict[str, str]:
        if self._applied is None:
            self._applied = self._read_applied()
        return self._applied

    @property
    def handoff(self) -> dict[str, Any]:
        """Empty until one is published."""
        return dict(json.loads(self.checkpoint.outputs.get("handoff") or "{}"))

    @cached_property
    def providers(self) -> dict[str, list[ProviderUse]]:
        """By name. Before the first `up`, those that the lock file has for it."""
        found = defaultdict(list)
        for each in self._providers():
            found[provider_name(each.address)].append(each)
        return dict(sorted(found.items()))

    def _read_applied(self) -> dict[str, str]:
        charts = {name: each.chart for name, each in self.components.items() if each.chart}
        deployed = pins.applied_charts(charts.values(), self.checkpoint)
        found = {name: deployed.get(each.name) for name, each in charts.items()}
        found[KUBERNETES] = self.handoff.get("cluster", {}).get("kubernetesVersion")
        for name, each in self.components.items():
            if each.published_at:
                found[name] = dig(self.checkpoint.values, *each.published_at)
        for label, module in self.checkpoint.modules.items():
            found[f"modules.{label}"] = (module.input("interface") or {}).get("version") or module.input(
                "version"
            )
        found |= self._in_the_clusters_state()
        return {name: version for name, version in found.items() if version and name in self.components}

    def _providers(self) -> Iterator[ProviderUse]:
        pinned = pins.providers_for(self.cluster, self.session.lock)
        if not self.checkpoint.modules:
            yield from (ProviderUse(address, version, None) for (_, address), version in pinned.items())
        for module in self.checkpoint.modules.values():
            for address, used in (module.output("applied") or {}).get("providers", {}).items():
                yield ProviderUse(address, pinned.get((module.input("source"), address)), used["version"])

    def _in_the_clusters_state(self) -> dict[str, str]:
        """Nothing if that is encrypted."""
        module = self.checkpoint.modules.get("cluster")
        if module is None or not module.is_built_in:
            return {}
        store = self.session.stack(self.cluster).blobs
        key = store.state_object(module.input("stateKey"))
        return self.cluster.platform.versions.applied(State.saved(store.read(key), key).instances)


def several(versions: Iterable[str | None]) -> str | None:
    """A provider's version, or all of them where the cluster's modules differ."""
    return ", ".join(sorted(set(filter(None, versions)), key=in_order)) or None
