"""Keep stacks.lock in step with the fleet, so that no new release, ours or theirs, upgrades anything.

The first cluster to use a chart or a provider sets the fleet's pin. One that moves on gets a pin of its own,
which becomes the fleet's once every cluster has it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping

from bridge.terraform.sources import ELSEWHERE, portable_name
from stacks.config import ClusterConfig, Config
from stacks.config.charts import ENGINE_MODULE, UsedChart, charts_of
from stacks.config.lockfile import LockFile
from stacks.config.model import ModuleConfig
from stacks.engine.checkpoint import Checkpoint, Resource


def source_of(module: ModuleConfig) -> str:
    """As stacks.lock names it."""
    return portable_name(module.source) if module.source.startswith((".", "/")) else module.source


def may_use(cluster: ClusterConfig) -> Callable[[str, str], bool]:
    """Tells of a source and a provider's address. Only a state knows which built-in modules a cluster has."""
    own = {source_of(each) for each in cluster.enabled_modules.values() if not each.root}
    platform = cluster.platform
    built_in = {*platform.account.sandbox.providers, *["helm"] * platform.has_api}
    return lambda source, address: (
        source in own or (source.startswith(f"./{ELSEWHERE}/") and address.rpartition("/")[2] in built_in)
    )


def providers_for(cluster: ClusterConfig, lock: LockFile) -> dict[tuple[str, str], str]:
    """By source and address, the pinned versions that may count for the cluster."""
    is_used = may_use(cluster)
    return {
        (source, address): version
        for source, versions in lock.providers_of(cluster.id).items()
        for address, version in versions.items()
        if is_used(source, address)
    }


def applied_charts(charts: Iterable[UsedChart], checkpoint: Checkpoint) -> dict[str, str]:
    """By name, the versions that were last published or installed."""
    apps = checkpoint.values.get("apps", {})
    by_release = {name: (app.get("chart"), app["version"]) for name, app in apps.items()}
    for label, module in checkpoint.modules.items():
        if module.is_built_in and module.input("allowKubernetes") and module.output("applied"):
            given = module.variables("name", "chart", "chart_version")
            release = None if label == ENGINE_MODULE else given["name"]
            by_release[release] = (given["chart"], given["chart_version"])
    found = ((each, *by_release.get(each.release, (None, None))) for each in charts)
    return {each.name: version for each, chart, version in found if chart == each.chart}


def chart_versions(
    cluster: ClusterConfig, lock: LockFile, checkpoint: Callable[[], Checkpoint]
) -> dict[str, str]:
    """For the program. A chart that nothing pins, as when stacks.lock was not committed, stays as it is."""
    locked = lock.charts_of(cluster.id)
    unpinned = [each for each in charts_of(cluster) if not each.pinned(locked)]
    return locked | (applied_charts(unpinned, checkpoint()) if unpinned else {})


def hold_applied(config: Config, read: LockFile, cluster: ClusterConfig, checkpoint: Checkpoint) -> None:
    """After an `up`, whole or not, which began with the lock file as it was `read`."""
    versions, locked = chart_versions(cluster, read, lambda: checkpoint), read.charts_of(cluster.id)
    with LockFile.editing(config.dir) as lock:
        for chart in charts_of(cluster):
            if not chart.pinned(locked) and (version := versions.get(chart.name, chart.default)):
                lock.charts.setdefault(chart.name, version)
                lock.pin_chart(cluster.id, chart.name, version)
        for module in checkpoint.modules.values():
            _hold_providers(lock, read, cluster, module)
        if _has_moved(cluster.id, read, lock):
            settle(config, lock)


def _hold_providers(lock: LockFile, read: LockFile, cluster: ClusterConfig, module: Resource) -> None:
    source, applied = module.input("source"), module.output("applied")
    if not applied or module.input("root"):
        return
    wanted, given = read.providers_of(cluster.id).get(source, {}), module.input("pins") or {}
    for address, used in applied["providers"].items():
        fleets = lock.providers.setdefault(source, {})
        # A rehearsal on conda-forge's versions must not move a real cluster's pins.
        if cluster.sandbox and (address in fleets or address in wanted):
            continue
        # A pin that the module has not been given yet waits for the next run. One that it outgrew goes.
        if wanted.get(address) in (None, given.get(address, {}).get("version")):
            fleets.setdefault(address, used["version"])
            lock.pin_provider(cluster.id, source, address, used["version"])
    lock.keep_hashes(applied["providers"])


def _has_moved(cluster_id: str, before: LockFile, after: LockFile) -> bool:
    now = after.providers_of(cluster_id)
    return any(
        not each.items() <= now.get(key, {}).items() for key, each in before.providers_of(cluster_id).items()
    )


def settle(config: Config, lock: LockFile) -> None:
    """Make each version that all of its users have the fleet's, which is where a new cluster starts."""
    clusters = list(config.clusters.values())
    ids = {each.id for each in clusters}
    if any(key not in ids or was.project != config.project for key, was in lock.clusters.items()):
        return  # What such a cluster uses is not known.
    charts = {it.id: {each.name for each in charts_of(it) if not each.written} for it in clusters}
    for name in {name for own in lock.overrides.values() for name in own.charts}:
        users = [each for each in ids if name in charts[each]]
        if version := _shared([lock.charts_of(each).get(name) for each in users]):
            lock.charts[name] = version
            for each in users:
                lock.pin_chart(each, name, version)
    is_used, pinned = {it.id: may_use(it) for it in clusters}, {each: lock.providers_of(each) for each in ids}
    for source, address in _overridden(own.providers for own in lock.overrides.values()):
        users = [each for each in ids if is_used[each](source, address)]
        if version := _shared([pinned[each].get(source, {}).get(address) for each in users]):
            lock.providers.setdefault(source, {})[address] = version
            for each in users:
                lock.pin_provider(each, source, address, version)


def _overridden(providers: Iterable[Mapping[str, Collection[str]]]) -> set[tuple[str, str]]:
    return {(source, address) for own in providers for source in own for address in own[source]}


def _shared(versions: list[str | None]) -> str | None:
    return versions[0] if len(set(versions)) == 1 else None
