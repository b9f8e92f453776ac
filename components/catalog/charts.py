"""From an enabled addon to its Helm releases and its part of the handoff."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any

from components.catalog.checks import addon_problems, refuse
from components.catalog.definition import AddonDefinition, Case, Companion, Generated
from components.catalog.selection import CloudPart, EnabledAddon, enabled_addons
from components.catalog.settings import AddonSettings
from components.catalog.templates import Scope, fill, overlay
from components.differences import for_argo_cd
from components.parts import Addon, Chart

if TYPE_CHECKING:
    import pulumi

IDENTITY_ANNOTATION = "gitops-bridge/identity"

AddonChoices = Mapping[str, AddonSettings | Mapping[str, Any] | bool]
Catalog = Mapping[str, AddonDefinition | Mapping[str, Any]]


@dataclass(frozen=True)
class ChartSources:
    repo: pulumi.Input[str] | None = None
    """Serves every chart that is not packaged, in place of its own repository."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """By addon. They beat the packaged catalog's, but not a version that the user wrote."""


def parse(
    addons: AddonChoices, catalog: Catalog | None
) -> tuple[dict[str, AddonSettings], dict[str, AddonDefinition]]:
    """The models, from the looser forms that a program may pass."""
    return (
        {
            name: AddonSettings.model_validate({"enabled": each} if isinstance(each, bool) else each)
            for name, each in addons.items()
        },
        {name: AddonDefinition.model_validate(each) for name, each in (catalog or {}).items()},
    )


def chart_addons(
    addons: AddonChoices,
    *,
    cluster_facts: Scope,
    catalog: Catalog | None = None,
    chart_repo: pulumi.Input[str] | None = None,
    chart_versions: Mapping[str, str] | None = None,
) -> list[Addon]:
    """The addons of a cluster that has no cloud: charts alone. `cluster_facts` is `Cluster.facts`."""
    settings, definitions = parse(addons, catalog)
    refuse("addons", addon_problems(settings, definitions, None))
    sources = ChartSources(chart_repo, chart_versions or {})
    return [
        assemble(addon, addon.scope(cluster_facts), CloudPart(), sources)
        for addon in enabled_addons(settings, definitions, None)
    ]


def assemble(addon: EnabledAddon, scope: Scope, cloud: CloudPart, sources: ChartSources) -> Addon:
    facts = {**scope["addon"], **cloud.facts}
    facts |= fill(addon.definition.handoff, {**scope, "addon": dict.fromkeys(cloud.lacking) | facts})
    scope = {**scope, "addon": dict.fromkeys(cloud.lacking) | facts}
    return Addon(
        name=addon.name,
        facts=facts,
        charts=[_main_chart(addon, scope, cloud, sources), *_companions(addon, scope, sources)],
        resources=cloud.resources,
        leftovers_command=cloud.leftovers_command,
        flat_keys=addon.definition.flat_keys,
        app=addon.settings.app,
        create_release=addon.settings.create_release,
    )


def _main_chart(addon: EnabledAddon, scope: Scope, cloud: CloudPart, sources: ChartSources) -> Chart:
    definition, settings = addon.definition, addon.settings
    locked = sources.versions.get(addon.name) if addon.is_builtin else None
    version = settings.version or locked or definition.version or ""
    cases = addon.cases(cloud.circumstances, version)
    alongside = [values for other, values in definition.values_alongside.items() if other in addon.neighbours]
    templates = (definition.values, dict(cloud.values), *alongside, *(each.values for each in cases))
    generated = [*(fill(each, scope) for each in templates), *_identity_values(addon, scope, cloud)]
    packaged = definition.packaged and settings.repo is None
    return Chart(
        release=addon.release,
        namespace=addon.namespace,
        repo="" if packaged else _repo(addon, sources),
        chart=definition.chart,
        version=version,
        values=settings.values if settings.replace_values else reduce(overlay, [*generated, settings.values]),
        wave=definition.wave if settings.wave is None else settings.wave,
        packaged=packaged,
        ignore_differences=for_argo_cd([*_generated(addon, cases), *settings.ignore_differences]),
    )


def _identity_values(addon: EnabledAddon, scope: Scope, cloud: CloudPart) -> Iterator[Any]:
    for account, name in zip(addon.definition.service_accounts, addon.service_accounts(scope), strict=True):
        annotations = {"annotations": dict(cloud.annotations)} if cloud.annotations else {}
        yield values_at(account.path, {"name": name, **annotations})
        if account.pod_annotations and cloud.identity is not None:
            # A pod is given its credentials when it is made, and keeps those.
            yield values_at(account.pod_annotations, {IDENTITY_ANNOTATION: cloud.identity})


def values_at(path: str, leaf: Any) -> Any:
    return reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), leaf)


def _generated(addon: EnabledAddon, cases: Iterable[Case]) -> list[Generated]:
    given = {*addon.given_values, *addon.settings.options}
    ignored = [
        *addon.definition.ignore_differences,
        *(each for it in cases for each in it.ignore_differences),
    ]
    return [each for each in ignored if not each.is_among(given)]


def _companions(addon: EnabledAddon, scope: Scope, sources: ChartSources) -> list[Chart]:
    return [
        Chart(
            release=release,
            namespace=addon.namespace,
            repo=_repo(addon, sources) if each.version else "",
            chart=each.chart,
            version=_companion_version(addon, each, sources),
            values=overlay(fill(each.values, scope), given),
            wave=each.wave,
            packaged=each.version is None,
        )
        for each in addon.definition.companions
        if each.when is None or addon.is_set(each.when)
        for release, given in _releases_of(each, scope["options"]).items()
    ]


def _releases_of(companion: Companion, options: Mapping[str, Any]) -> dict[str, Any]:
    """The user's values for each."""
    if companion.each is None:
        return {companion.chart: options.get(companion.overrides or "") or {}}
    entries = options[companion.each] or {}
    return {f"{companion.chart}-{key}": overlay({"name": key}, given) for key, given in entries.items()}


def _companion_version(addon: EnabledAddon, companion: Companion, sources: ChartSources) -> str:
    locked = sources.versions.get(f"{addon.name}.{companion.chart}") if addon.is_builtin else None
    return (locked or companion.version) if companion.version else ""


def _repo(addon: EnabledAddon, sources: ChartSources) -> Any:
    return sources.repo or addon.settings.repo or addon.definition.repo
