"""From a plan to what the plugin's resources take: the one place where `gitops` and `bridge` meet."""

from collections.abc import Iterator, Mapping
from typing import Any

from bridge.kube.api import Ref
from bridge.kube.revision import Entry, PublishedRevision
from bridge.kube.target import HelmRelease, Target
from components.gitops.engines import ENGINES
from components.gitops.location import HandoffLocation
from components.gitops.settings import SecretSettings
from gitops import HandoffError, limits
from gitops.keys import readable
from gitops.render import argocd, config_maps, flux, generator, render, spoke
from gitops.spec import OWNER_LABEL, HandoffSpec, Manifest, Release
from gitops.text import as_text
from gitops.unknown import UNKNOWN, is_unknown

Settings = dict[str, Any]


def target(handoff: HandoffSpec, connection: Settings | None, hub: str | None, hub_connection: Any) -> Target:
    return Target(
        label=(OWNER_LABEL, handoff.label),
        namespace=handoff.namespace,
        root=handoff.object_name("root"),
        registration=handoff.secret_name,
        connection=connection,
        hub=hub,
        hub_connection={"endpoint": UNKNOWN} if is_unknown(hub_connection) else hub_connection,
    )


def location(handoff: HandoffSpec, where: Target) -> HandoffLocation:
    return HandoffLocation(
        **dict(where),
        engine=handoff.engine,
        route=handoff.route,
        config_map=handoff.config_map_name,
        addon_names=dict(handoff.addon_names),
        has_root=handoff.deploys and handoff.engine == "argocd",
        releases=tuple(helm_release(handoff, each) for each in handoff.releases),
    )


def helm_release(handoff: HandoffSpec, release: Release) -> HelmRelease:
    engine = None if handoff.spoke else ENGINES.get(handoff.engine)
    by_gitops = handoff.engine if handoff.deploys else "none"
    return HelmRelease(
        name=release.name,
        namespace=release.namespace,
        wave=release.wave,
        owner=by_gitops if release.owner == "gitops" else release.owner,
        application=handoff.object_name(release.name),
        is_engine=engine is not None
        and (release.chart, release.namespace) == (engine.chart, handoff.namespace),
        keep_data=release.keep_data,
    )


def entries(handoff: HandoffSpec) -> list[Entry]:
    rendered = render(handoff)
    return [
        *(Entry(side="cluster", manifest=each, shared=True) for each in rendered.shared),
        *(Entry(side="cluster", manifest=each) for each in rendered.cluster),
        *(_engine_entry(handoff, each) for each in rendered.engine),
    ]


def _engine_entry(handoff: HandoffSpec, manifest: Manifest) -> Entry:
    ref = Ref.of(manifest)
    if (ref.kind, ref.name) == ("Secret", generator.name_of(handoff)):
        return Entry(side="engine", manifest=manifest, fill="token")
    if ref.kind == "Secret" and "server" not in manifest["stringData"]:
        source = Ref("v1", "Secret", spoke.NAMESPACE, spoke.name_of(handoff))
        return Entry(side="engine", manifest=manifest, fill="registration", source=source)
    is_adopted = (ref.kind, ref.name) == ("Secret", handoff.adopted_secret)
    return Entry(side="engine", manifest=manifest, shared=is_adopted)


def secret_entries(
    handoff: HandoffSpec, secrets: Mapping[str, SecretSettings], private: Mapping[str, Any]
) -> Iterator[Entry]:
    for name, settings in secrets.items():
        data = private["secrets"][name]
        if nulls := [key for key, value in data.items() if value is None]:
            raise HandoffError(f"secrets.{name}.data.{nulls[0]} is null")
        manifest = handoff.manifest(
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
    for repository in handoff.repositories if handoff.engine != "none" else ():
        given = {
            key: as_text(value) for key, value in private["repositories"][repository.name].items() if value
        }
        engine = flux if handoff.engine == "flux" else argocd
        yield Entry(
            side="engine", manifest=engine.repository_secret(handoff, repository, given), sensitive=True
        )


def revision(handoff: HandoffSpec, where: Target, published: list[Entry], **more: Any) -> PublishedRevision:
    """A cluster with no API has subjects and keys, and nothing else."""
    online = where.connection is not None
    apps = handoff.values["apps"] if handoff.deploys or not online else {}
    unkept = {each.name: {"keepData": False} for each in handoff.releases if not each.keep_data}
    apps = {name: app | unkept.get(name, {}) for name, app in apps.items()}
    documents = (
        config_maps.DOCUMENT_KEY,
        config_maps.VALUES_KEY,
        *map(config_maps.release_key, handoff.delivered),
    )
    derived = {
        *(f"{section}.{key}" for section in ("data", "metadata.annotations") for key in handoff.flat),
        *(f"data.{key}" for key in documents),
        f"metadata.annotations.{argocd.VALUES_ANNOTATION}",
    }
    return PublishedRevision(
        target=where,
        entries=tuple(published),
        releases=tuple(helm_release(handoff, each) for each in handoff.releases) if online else (),
        subjects={"handoff": handoff.document, **{f"app.{name}": app for name, app in apps.items()}},
        derived=tuple(sorted(derived)),
        keys=tuple(sorted(readable(handoff))),
        has_root=online and handoff.deploys and handoff.engine == "argocd",
        local_name="given" if handoff.register_as else "kept" if handoff.joins else "ours",
        **more,
    )
