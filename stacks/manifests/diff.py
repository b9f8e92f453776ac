"""Which objects an app creates, changes and deletes, between two of its renders."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import yaml

from bridge.changes import Action
from bridge.documents import Difference, differences
from bridge.kube.api import Manifest
from bridge.kube.durable import is_durable
from gitops.unknown import UNKNOWN
from stacks.manifests import objects, rbac
from stacks.manifests.application import Renderer, namespace_of, sources_of
from stacks.manifests.changes import ObjectChange
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.objects import Identity, annotations_of, dig
from stacks.manifests.stable import GENERATED, marked
from stacks.manifests.unknowns import unknown_values, with_other_unknowns

Objects = dict[Identity, Manifest]


@dataclass(frozen=True)
class App:
    """An Application, and what it is rendered with at one time."""

    application: Manifest
    renderer: Renderer

    def documents(self) -> list[str]:
        try:
            return self.renderer.render(self.application)
        except Broken as error:
            if unknown := unknown_values(self.application):
                raise Unavailable(f"{', '.join(unknown)} is not known until apply, and: {error}") from None
            raise

    def objects(self) -> list[Manifest]:
        """For `stacks render`: each in its namespace, with no Secret's data, and with unknowns marked."""
        documents = self.documents()
        renders = [documents, self.documents()] if unknown_values(self.application) else [documents]
        return [
            objects.without_secrets({**each, "metadata": _in_namespace(each, identity)})
            for identity, each in self.settled(renders, None).items()
        ]

    def settled(
        self, renders: Sequence[list[str]], earlier: "App | None", shared: Collection[str] = ()
    ) -> Objects:
        """The first render's objects, with what the others do not repeat marked. `shared` is left unread."""
        first, *others = renders
        if others and len(others[0]) != len(first):
            raise Unavailable("its chart renders other objects each time.")
        probes = [(each, GENERATED) for each in others]
        if unknown := unknown_values(self.application):
            other = with_other_unknowns(
                self.renderer.shaped(self.application), earlier.application if earlier else None
            )
            try:
                probes.append((self.renderer.render(other, may_be_mistyped=True), UNKNOWN))
            except Broken:
                probes.append(([], UNKNOWN))
            if len(probes[-1][0]) != len(first):
                raise Unavailable(f"its objects depend on {', '.join(unknown)}, which is known after apply.")
        found: Objects = {}
        for index, document in enumerate(first):
            if document in shared and all(probe[index] == document for probe, _ in probes):
                continue
            manifests = self._parsed(document)
            for probe, mark in probes:
                if probe[index] != document:
                    manifests = _marked_objects(manifests, self._parsed(probe[index]), mark)
            found |= {self._identity(each, first): each for each in manifests}
        return found

    def _parsed(self, document: str) -> list[Manifest]:
        return [objects.decoded(each) for each in objects.parse([document])]

    def _identity(self, manifest: Manifest, documents: Sequence[str]) -> Identity:
        api_version, kind = str(manifest.get("apiVersion")), manifest["kind"]
        is_namespaced = self.renderer.capabilities.is_namespaced(api_version, kind)
        if is_namespaced is None:
            scopes = (found[kind] for found in map(objects.scopes_in, documents) if kind in found)
            is_namespaced = {"Namespaced": True, "Cluster": False}.get(next(scopes, ""))
        namespace = dig(manifest, "metadata", "namespace") or (
            is_namespaced and namespace_of(self.application)
        )
        name = dig(manifest, "metadata", "name") or dig(manifest, "metadata", "generateName")
        group = api_version.rpartition("/")[0]
        return Identity(
            kind, str(namespace) if namespace and is_namespaced is not False else None, str(name), group
        )


def _in_namespace(manifest: Manifest, identity: Identity) -> Manifest:
    metadata = {**(manifest.get("metadata") or {}), "namespace": identity.namespace}
    return {key: each for key, each in metadata.items() if each is not None}


def _marked_objects(first: list[Manifest], second: list[Manifest], mark: str) -> list[Manifest]:
    if [each["kind"] for each in first] != [each["kind"] for each in second]:
        raise Unavailable(f"which objects it has is {mark.strip('()')}.")
    return [marked(*pair, mark) for pair in zip(first, second, strict=True)]


def changes(
    name: str, before: App | None, after: App | None, *, keeps_data: bool, by_helm: bool
) -> list[ObjectChange]:
    """With `by_helm` the app is Flux's, whose uninstall spares other objects than Argo CD's pruning."""
    old, new = _both(before, after)
    found = []
    if by_helm and before and after and _release_target(before) != _release_target(after):
        # Flux then uninstalls the release and installs another, so objects that are in both go too.
        old, new = _both(before, None)[0], _both(None, after)[1]
        uninstalled = changes(name, before, None, keeps_data=keeps_data, by_helm=True)
        found = [each for each in uninstalled if each.action == "delete"]
        for each in found:
            del old[each.identity]
    for identity in sorted(old | new, key=str):
        was, now = old.get(identity), new.get(identity)
        if was is None and now is not None:
            found.append(
                ObjectChange(
                    name, identity, "create", (), objects.without_secrets(now), rbac.between(None, now)
                )
            )
        elif now is None and was is not None and not objects.hooks_of(was):  # No sync prunes a hook.
            action = _fate(identity, was, app_goes=after is None, keeps_data=keeps_data, by_helm=by_helm)
            found.append(ObjectChange(name, identity, action))
        elif was and now and (changed := tuple(_differences(was, now))):
            found.append(ObjectChange(name, identity, "update", changed, access=rbac.between(was, now)))
    return found


def _release_target(app: App) -> tuple[str, str]:
    """The namespace, and the name that the chart gives itself."""
    (source,) = sources_of(app.application)
    chart = yaml.load((app.renderer.locate(source)[1] / "Chart.yaml").read_bytes(), yaml.BaseLoader)
    return namespace_of(app.application), chart["name"]


def _both(before: App | None, after: App | None) -> tuple[Objects, Objects]:
    if before is None or after is None:
        only = before or after
        assert only
        found = only.settled([only.documents(), only.documents()], None)
        return (found, {}) if before else ({}, found)
    new, old = after.documents(), _earlier(before)
    is_in_place = namespace_of(before.application) == namespace_of(after.application)
    if is_in_place and new == old and not unknown_values(after.application):
        return {}, {}
    again = after.documents()
    shared = set(old) & set(new) & set(again) if is_in_place else set()

    def settled(olds: list[list[str]], news: list[list[str]]) -> tuple[Objects, Objects]:
        return before.settled(olds, None, shared), after.settled(news, before, shared)

    if again == new and (pair := settled([old], [new]))[0].keys() <= pair[1].keys():
        return pair
    pair = settled([old, _earlier(before)], [new, again])
    old_objects, new_objects = ({str(key): each for key, each in side.items()} for side in pair)
    if GENERATED not in str(list(differences(old_objects, new_objects))):
        return pair
    time.sleep(1)  # A chart may print the time, and only one side's renders were in different seconds.
    return settled([old, _earlier(before)], [new, after.documents()])


def _earlier(before: App) -> list[str]:
    try:
        return before.documents()
    except NotRendered as error:
        raise Unavailable(
            f"there is nothing to compare with, since as it was last applied, {error}"
        ) from None


def _differences(was: Manifest, now: Manifest) -> Iterator[Difference]:
    for each in differences(was, now):
        if objects.is_secret_data(now, each.path) or (
            objects.is_secret(now) and objects.LAST_APPLIED in str(each)
        ):
            each = replace(each, before=objects.hidden(each.before), after=objects.hidden(each.after))
        yield each


def _fate(
    identity: Identity, manifest: Manifest, *, app_goes: bool, keeps_data: bool, by_helm: bool
) -> Action:
    annotations = annotations_of(manifest)
    options = str(annotations.get("argocd.argoproj.io/sync-options", ""))
    is_crd = identity.kind == "CustomResourceDefinition"
    helm_keeps = annotations.get("helm.sh/resource-policy") == "keep"
    if by_helm:
        stays = helm_keeps
    elif app_goes:
        stays = helm_keeps or is_crd or "Delete=false" in options
    else:
        stays = "Prune=false" in options
    is_kept_data = keeps_data and not by_helm and is_durable(identity.group, identity.kind)
    return "forget" if stays or is_kept_data else "delete"
