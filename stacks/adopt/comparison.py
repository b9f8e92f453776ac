"""Compare what Helm installed with what Argo CD would apply in its place. Only paths are named, no values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bridge.documents import differences
from bridge.kube.api import Api, Manifest, Ref
from stacks.manifests import objects
from stacks.manifests.diff import App, Objects
from stacks.manifests.objects import Identity
from stacks.manifests.stable import GENERATED


def installed_objects(app: App, manifest: str) -> Objects:
    """Those of Helm's record, which has no hooks and none of the chart's `crds` folder."""
    return app.settled([objects.documents_in(manifest)], None)


def ref_of(identity: Identity, manifest: Manifest) -> Ref:
    return Ref(manifest["apiVersion"], identity.kind, identity.namespace, identity.name)


def changes(api: Api, app: App, installed: Objects) -> Iterator[str]:
    rendered = app.settled([app.documents(), app.documents()], None)
    ignored = app.application["spec"].get("ignoreDifferences", ())
    for identity, was in installed.items():
        if identity not in rendered:
            yield f"{identity} would be left with no owner"
            continue
        for each in differences(was, rendered[identity]):
            if GENERATED not in str(each.after):
                yield f"{identity}: {each.path} would be {_FATES[each.action]}"
            elif not _is_ignored(identity, ignored):
                yield f"{identity}: {each.path} would be generated anew. List it under ignoreDifferences"
    for identity, manifest in rendered.items():
        if identity not in installed and not objects.hooks_of(manifest):
            if api.get(ref_of(identity, manifest)) is None:
                yield f"{identity} would be created"
            elif identity.kind != "CustomResourceDefinition":
                yield f"{identity} would be taken over, though the release does not have it"


_FATES = {"create": "added", "update": "changed", "delete": "removed"}


def _is_ignored(identity: Identity, ignored: Sequence[Mapping[str, Any]]) -> bool:
    return any(
        each["kind"] == identity.kind and each.get("name", identity.name) == identity.name for each in ignored
    )
