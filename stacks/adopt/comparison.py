"""Compare what Argo CD would apply with what Helm installed, and with what is live. No value is named."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bridge.documents import Difference, differences
from bridge.kube.api import Manifest, Ref, WritingApi
from bridge.kube.errors import KubeError
from stacks.manifests import objects
from stacks.manifests.diff import App, Objects
from stacks.manifests.objects import Identity
from stacks.manifests.stable import GENERATED

_FATES = {"create": "added", "update": "changed", "delete": "removed"}
_RUN_ONCE = ("Job", "Pod")
_BOOKKEEPING = ("metadata.managedFields", "metadata.generation", "metadata.resourceVersion", "status")
_PATHS_SHOWN = 3


def installed_objects(app: App, manifest: str) -> Objects:
    """Those of Helm's record, which has no hooks and none of the chart's `crds` folder."""
    return app.settled([objects.documents_in(manifest)], None)


def ref_of(identity: Identity, manifest: Manifest) -> Ref:
    return Ref(manifest["apiVersion"], identity.kind, identity.namespace, identity.name)


class Comparison:
    def __init__(self, api: WritingApi, app: App, installed: Objects) -> None:
        """The API server is written to only in dry runs."""
        self._api, self._installed = api, installed
        self._rendered = app.settled([app.documents(), app.documents()], None)
        self._ignored: Sequence[Mapping[str, Any]] = app.application["spec"].get("ignoreDifferences", ())

    @property
    def hooks(self) -> list[Identity]:
        """Those that Argo CD will run, now and at each later sync."""
        return [
            key for key, each in self._rendered.items() if objects.hooks_of(each) and key.kind in _RUN_ONCE
        ]

    def changes(self) -> Iterator[str]:
        yield from (
            f"{each} would be left with no owner" for each in self._installed if each not in self._rendered
        )
        for identity, manifest in self._rendered.items():
            live = self._api.get(ref_of(identity, manifest))
            if objects.hooks_of(manifest):
                if live and identity.kind not in _RUN_ONCE:
                    yield f"{identity} is a hook, so each sync would delete it and make it anew"
            elif found := list(self._against_helm(identity, manifest)):
                yield from found
            elif live is None:
                yield f"{identity} would be created"
            elif identity not in self._installed and identity.kind != "CustomResourceDefinition":
                yield f"{identity} would be taken over, though the release does not have it"
            elif not self._is_ignored(identity):
                yield from self._against_the_cluster(identity, manifest, live)

    def _against_helm(self, identity: Identity, manifest: Manifest) -> Iterator[str]:
        for each in differences(self._installed.get(identity, manifest), manifest):
            if GENERATED not in str(each.after):
                yield f"{identity}: {each.path} would be {_FATES[each.action]}{_advice(each)}"
            elif not self._is_ignored(identity):
                yield f"{identity}: {each.path} would be generated anew. List it under ignoreDifferences"

    def _against_the_cluster(self, identity: Identity, manifest: Manifest, live: Manifest) -> Iterator[str]:
        """Others may have written to it since Helm. The API server tells what an apply would undo."""
        metadata = {**manifest["metadata"], "namespace": identity.namespace}
        try:
            applied = self._api.apply(objects.encoded({**manifest, "metadata": metadata}), dry_run=True)
        except KubeError as error:
            yield f"{identity} would be refused" + ("" if objects.is_secret(manifest) else f": {error}")
            return
        if paths := [
            each.path for each in differences(live, applied) if not each.path.startswith(_BOOKKEEPING)
        ]:
            shown = ", ".join(paths[:_PATHS_SHOWN]) + " and more" * (len(paths) > _PATHS_SHOWN)
            yield (
                f"{identity}: the chart would overwrite {shown}, which the cluster has otherwise. "
                "Put that into the values, or under ignoreDifferences"
            )

    def _is_ignored(self, identity: Identity) -> bool:
        return any(
            each["kind"] == identity.kind and each.get("name", identity.name) == identity.name
            for each in self._ignored
        )


def _advice(change: Difference) -> str:
    is_rounded = re.search(r"\de\+\d\d", str(change.after))
    return ". Helm prints a large number from values with an exponent, so quote it" if is_rounded else ""
