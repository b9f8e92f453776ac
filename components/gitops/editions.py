"""From a plan to what the plugin's resources take: the one place where `gitops` and `bridge` meet."""

from collections.abc import Iterator, Mapping
from typing import Any

from bridge.kube.api import Ref
from bridge.kube.edition import Edition, Entry
from bridge.kube.target import HelmRelease, Target
from components.gitops.engines import ENGINES
from components.gitops.settings import SecretSettings
from components.gitops.whereabouts import Whereabouts
from gitops import HandoffError, limits
from gitops.keys import readable
from gitops.plan import OWNER_LABEL, Manifest, Plan, Release
from gitops.render import argocd, config_maps, flux, generator, render, spoke
from gitops.text import as_text
from gitops.unknown import UNKNOWN, is_unknown

Settings = dict[str, Any]


def target(plan: Plan, connection: Settings | None, hub: str | None, hub_connection: Any) -> Target:
    return Target(
        label=(OWNER_LABEL, plan.label),
        namespace=plan.namespace,
        root=plan.object_name("root"),
        registration=plan.object_name("cluster"),
        connection=connection,
        hub=hub,
        hub_connection={"endpoint": UNKNOWN} if is_unknown(hub_connection) else hub_connection,
    )


def whereabouts(plan: Plan, where: Target) -> Whereabouts:
    return Whereabouts(
        **dict(where),
        engine=plan.engine,
        route=plan.route,
        config_map=plan.config_map_name,
        addon_names=dict(plan.addon_names),
        has_root=plan.deploys and plan.engine == "argocd",
        releases=tuple(helm_release(plan, each) for each in plan.releases),
    )


def helm_release(plan: Plan, release: Release) -> HelmRelease:
    engine = None if plan.spoke else ENGINES.get(plan.engine)
    by_gitops = plan.engine if plan.deploys else "none"
    return HelmRelease(
        name=release.name,
        namespace=release.namespace,
        wave=release.wave,
        owner=by_gitops if release.owner == "gitops" else release.owner,
        application=plan.object_name(release.name),
        is_engine=engine is not None and (release.chart, release.namespace) == (engine.chart, plan.namespace),
        keep_data=release.keep_data,
    )


def entries(plan: Plan) -> list[Entry]:
    rendered = render(plan)
    return [
        *(Entry(side="cluster", manifest=each) for each in rendered.cluster),
        *(_engine_entry(plan, each) for each in rendered.engine),
    ]


def _engine_entry(plan: Plan, manifest: Manifest) -> Entry:
    ref = Ref.of(manifest)
    if (ref.kind, ref.name) == ("Secret", generator.name_of(plan)):
        return Entry(side="engine", manifest=manifest, fill="token")
    if ref.kind == "Secret" and "server" not in manifest["stringData"]:
        source = Ref("v1", "Secret", spoke.NAMESPACE, spoke.name_of(plan))
        return Entry(side="engine", manifest=manifest, fill="registration", source=source)
    return Entry(side="engine", manifest=manifest)


def secret_entries(
    plan: Plan, secrets: Mapping[str, SecretSettings], private: Mapping[str, Any]
) -> Iterator[Entry]:
    for name, settings in secrets.items():
        data = private["secrets"][name]
        if nulls := [key for key, value in data.items() if value is None]:
            raise HandoffError(f"secrets.{name}.data.{nulls[0]} is null")
        manifest = plan.manifest(
            "v1",
            "Secret",
            limits.object_name(name),
            {
                "namespace": settings.namespace,
                "labels": settings.labels,
                "annotations": settings.annotations or None,
            },
            type=settings.type,
            stringData={key: as_text(value) for key, value in data.items()},
        )
        limits.check_object(manifest)
        yield Entry(side="cluster", manifest=manifest, sensitive=True)
    for repository in plan.repositories if plan.engine != "none" else ():
        given = {
            key: as_text(value) for key, value in private["repositories"][repository.name].items() if value
        }
        engine = flux if plan.engine == "flux" else argocd
        yield Entry(side="engine", manifest=engine.repository_secret(plan, repository, given), sensitive=True)


def edition(plan: Plan, where: Target, published: list[Entry], **more: Any) -> Edition:
    """A cluster with no API has subjects and keys, and nothing else."""
    online = where.connection is not None
    apps = plan.values["apps"] if plan.deploys or not online else {}
    unkept = {each.name: {"keepData": False} for each in plan.releases if not each.keep_data}
    apps = {name: app | unkept.get(name, {}) for name, app in apps.items()}
    documents = (
        config_maps.DOCUMENT_KEY,
        config_maps.VALUES_KEY,
        *map(config_maps.release_key, plan.delivered),
    )
    derived = {
        *(f"{section}.{key}" for section in ("data", "metadata.annotations") for key in plan.flat),
        *(f"data.{key}" for key in documents),
        f"metadata.annotations.{argocd.VALUES_ANNOTATION}",
    }
    return Edition(
        target=where,
        entries=tuple(published),
        releases=tuple(helm_release(plan, each) for each in plan.releases) if online else (),
        subjects={"handoff": plan.document, **{f"app.{name}": app for name, app in apps.items()}},
        derived=tuple(sorted(derived)),
        keys=tuple(sorted(readable(plan))),
        has_root=online and plan.deploys and plan.engine == "argocd",
        local_name="given" if plan.register_as else "kept" if plan.joins else "ours",
        **more,
    )
