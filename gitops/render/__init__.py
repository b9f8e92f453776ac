"""Render a `HandoffSpec` as the Kubernetes manifests that publish it. `components.gitops` calls this."""

from dataclasses import dataclass

from gitops import limits
from gitops.errors import HandoffError
from gitops.paths import leaves
from gitops.render import accounts, argocd, config_maps, flux, generator, spoke
from gitops.spec import HandoffSpec, Manifest
from gitops.text import as_text
from gitops.validate import validate


@dataclass(frozen=True)
class Rendered:
    """Objects in the order to write them. Without a hub, all go to the one cluster."""

    cluster: list[Manifest]
    engine: list[Manifest]
    shared: list[Manifest]
    """Our fields of objects in the cluster that an app's own manifests may declare too."""


def render(handoff: HandoffSpec) -> Rendered:
    """Raises HandoffError for anything that the model or the API server would refuse."""
    validate(handoff.values, handoff.custom_types)
    rendered = Rendered(
        cluster=[*config_maps.slices(handoff), *spoke.access(handoff)],
        engine=[config_maps.handoff(handoff), *_for_engine(handoff)],
        shared=accounts.objects(handoff),
    )
    for manifest in (*rendered.shared, *rendered.cluster, *rendered.engine):
        try:
            limits.check_object(manifest)
        except limits.TooLarge as error:
            raise HandoffError(f"{error}. The largest value is {_largest(handoff)}") from None
    return rendered


def _for_engine(handoff: HandoffSpec) -> list[Manifest]:
    if handoff.engine != "argocd":
        return flux.objects(handoff) if handoff.deploys else []
    root = [*generator.objects(handoff), argocd.root_application_set(handoff)] if handoff.deploys else []
    # The Secret is what ApplicationSets watch, so it comes when all else is in place.
    return [*root, argocd.cluster_secret(handoff)]


def _largest(handoff: HandoffSpec) -> str:
    published = {**handoff.values, "annotations": handoff.annotations}
    size, keys = max((len(as_text(value).encode()), keys) for keys, value in leaves(published))
    return f"{'.'.join(keys)} ({size:,} bytes)"
