"""The charts that a cluster takes from Helm repositories, and what decides the version of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from components.catalog.selection import EnabledAddon, enabled_addons
from components.gitops.engines import ENGINES
from stacks.config.model import ClusterConfig

ENGINE_MODULE = "bootstrap"


@dataclass(frozen=True)
class UsedChart:
    name: str
    """Its key in stacks.lock, such as `karpenter` or `gitops.argocd`."""
    repo: str | None
    """None if it is known only in a run."""
    chart: str
    release: str | None
    """None for the GitOps engine, which is in no values file."""
    default: str | None = None
    """The version that this release of ours comes with."""
    written: str | None = None
    """The one in stacks.yaml, which beats stacks.lock."""
    keys: tuple[str, ...] = ()
    """Where the cluster's entry can have that."""

    def pinned(self, locked: Mapping[str, str]) -> str | None:
        return self.written or locked.get(self.name)


def charts_of(cluster: ClusterConfig) -> list[UsedChart]:
    addons = enabled_addons(cluster.addons, cluster.catalog, cluster.platform.cloud)
    return [
        *_of_engine(cluster),
        *(chart for each in addons for chart in _of_addon(each)),
        *_of_apps(cluster),
    ]


def _of_engine(cluster: ClusterConfig) -> Iterator[UsedChart]:
    gitops, platform = cluster.gitops, cluster.platform
    runs_it = platform.has_api and gitops.install and not cluster.hub_name
    if runs_it and platform.versions.has_engine_chart and (engine := ENGINES.get(gitops.engine)):
        yield UsedChart(
            f"gitops.{gitops.engine}",
            _known(gitops.bootstrap.repo or engine.repo),
            engine.chart,
            None,
            engine.version,
            gitops.bootstrap.version,
            ("gitops", "bootstrap", "version"),
        )


def _of_addon(addon: EnabledAddon) -> Iterator[UsedChart]:
    definition, settings = addon.definition, addon.settings
    repo = _known(settings.repo or definition.repo)

    def version(defined: str | None, written: str | None) -> tuple[str | None, str | None]:
        """The default and the written one. A team's own definition is in stacks.yaml."""
        return (defined, written) if addon.is_builtin else (None, written or defined)

    if settings.repo is not None or not definition.packaged:
        keys, versions = ("addons", addon.name, "version"), version(definition.version, settings.version)
        yield UsedChart(addon.name, repo, definition.chart, addon.release, *versions, keys)
    for each in definition.companions:
        if each.version and (each.when is None or addon.is_set(each.when)):
            yield UsedChart(
                f"{addon.name}.{each.chart}", repo, each.chart, each.chart, *version(each.version, None)
            )


def _of_apps(cluster: ClusterConfig) -> Iterator[UsedChart]:
    for name, app in cluster.apps.items():
        if app.enabled and app.chart:
            keys = ("apps", name, "version")
            yield UsedChart(
                f"apps.{name}", _known(app.repo), app.chart, app.release(name), None, app.version, keys
            )


def _known(repo: object) -> str | None:
    return repo if isinstance(repo, str) else None
