"""Choose the name in our Argo CD cluster Secret, or leave the Secret out, where others use that Argo CD.

ApplicationSets put a cluster's name into their Applications' names. When that name changes they delete
those Applications, and by default the workloads. So the cluster keeps the name that it has.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bridge.kube import selectors
from bridge.kube.api import Api, Manifest, Ref
from bridge.kube.objects import data_of
from bridge.kube.revision import Entry, PublishedRevision
from bridge.kube.target import ARGO, Looking, Target
from bridge.plugin.call import Call

BUILT_IN_NAME = "in-cluster"
_LOCAL_SERVER = "https://kubernetes.default.svc"
_CLUSTER_LABEL = {"argocd.argoproj.io/secret-type": "cluster"}


def fitted(
    call: Call, revision: PublishedRevision, earlier: Sequence[PublishedRevision], clusters: Looking | None
) -> PublishedRevision:
    """The revision with its Secret renamed, or left out. With no `clusters`, as it was last time."""
    secret = local_secret(revision)
    if secret is None or revision.local_name == "given":
        return revision
    recorded = next(filter(None, map(local_secret, earlier)), None)
    if recorded and recorded.ref != secret.ref:
        recorded = None
    if clusters is None:
        if any(each.local_name == "unregistered" for each in earlier[:1]):
            return _unregistered(revision, secret)
        return _named(revision, secret, _name(recorded or secret))
    api = clusters.engine
    if live := api.get(secret.ref):  # Even if it has lost our label. The publisher refuses a stranger's.
        return _named(revision, secret, data_of(live).get("name") or _name(recorded or secret))
    rivals = _local_secrets(api, revision.target)
    shared = revision.local_name == "kept" or _is_used_by_others(api, revision.target, rivals)
    if shared and (obstacle := _obstacle(api, revision.target, rivals, is_new=not recorded)):
        call.warn(
            f"{obstacle}, so there is no cluster Secret of ours. Our apps do without it, and your "
            "ApplicationSets can read the handoff's ConfigMap. To have the Secret, set gitops.registerAs."
        )
        return _unregistered(revision, secret)
    return _named(revision, secret, BUILT_IN_NAME if shared and not recorded else _name(recorded or secret))


def is_left_out(api: Api, target: Target) -> bool:
    """Whether the Secret is missing on purpose. Where there is a root ApplicationSet, that tells."""
    if target.hub or api.get(_secret_ref(target)):
        return False
    if root := target.own(api, Ref(ARGO, "ApplicationSet", target.namespace, target.root)):
        generator = root["spec"]["generators"][0]
        if "plugin" not in generator:
            return "list" in generator
    return _obstacle(api, target, _local_secrets(api, target), is_new=True) is not None


def aliases(revision: PublishedRevision, clusters: Looking) -> list[dict[str, str]]:
    """Each `destination` by which an Application may mean this cluster."""
    target = revision.target
    server = clusters.cluster.server if target.hub else _LOCAL_SERVER
    names = [data_of(each).get("name", "") for each in _secrets_for(clusters.engine, target, server)]
    return [{"server": server}, *({"name": each} for each in [*names, *[BUILT_IN_NAME] * (not target.hub)])]


def local_secret(revision: PublishedRevision) -> Entry | None:
    ref = None if revision.target.hub else _secret_ref(revision.target)
    return next((each for each in revision.entries if each.ref == ref), None)


def warn_of_bystanders(call: Call, api: Api, target: Target, secret: Manifest | None) -> None:
    """Name the team's ApplicationSets whose Applications come or go once `secret` is our cluster Secret."""
    live = api.get(_secret_ref(target))
    before, after = ([] if each is None else [_Registered.of(each)] for each in (live, secret))
    if before == after:
        return
    theirs = [
        _Registered.of(each) for each in _local_secrets(api, target) if Ref.of(each) != _secret_ref(target)
    ]
    for name, selector in _cluster_selectors(api, target):
        was, will_be = (_names_seen(selector, [*theirs, *ours]) for ours in (before, after))
        lost, gained = (
            ", ".join(f'"{each}"' for each in sorted(it)) for it in (was - will_be, will_be - was)
        )
        if lost:
            fate = f"will see {lost} renamed to {gained}" if gained else f"will no longer see {lost}"
            call.warn(f"the ApplicationSet {name} {fate}, and may delete its Applications and workloads.")
        elif gained:
            call.warn(f"the ApplicationSet {name} selects the cluster Secret, and will deploy to {gained}.")


class _Registered(NamedTuple):
    """What a cluster generator goes by."""

    name: str
    server: str
    labels: Mapping[str, str]

    @classmethod
    def of(cls, secret: Manifest) -> "_Registered":
        data = secret.get("stringData") or data_of(secret)
        return cls(data.get("name", ""), data.get("server", ""), secret["metadata"].get("labels", {}))


def _secret_ref(target: Target) -> Ref:
    return Ref("v1", "Secret", target.namespace, target.registration)


def _names_seen(selector: Sequence[selectors.Requirement], secrets: Sequence[_Registered]) -> set[str]:
    """An empty selector also gets the built-in name, unless a Secret has that very server."""
    built_in = not selector and all(each.server != _LOCAL_SERVER for each in secrets)
    selected = {each.name for each in secrets if _selects(selector, each.labels)}
    return selected | {BUILT_IN_NAME} if built_in else selected


def _obstacle(api: Api, target: Target, rivals: Sequence[Manifest], *, is_new: bool) -> str | None:
    if rivals:
        known_as = data_of(rivals[0]).get("name")
        return f'the Secret {rivals[0]["metadata"]["name"]} registers this cluster already, as "{known_as}"'
    for name, selector in _cluster_selectors(api, target) if is_new else ():
        # Argo CD's manual gives this as the way to deploy to every cluster but its own.
        if selector and _selects(selector, _CLUSTER_LABEL):
            return f"the ApplicationSet {name} would deploy to this cluster once any Secret registered it"
    return None


def _local_secrets(api: Api, target: Target) -> list[Manifest]:
    return _secrets_for(api, target, _LOCAL_SERVER)


def _secrets_for(api: Api, target: Target, server: str) -> list[Manifest]:
    selector = ",".join(f"{key}={value}" for key, value in _CLUSTER_LABEL.items())
    found = api.find("v1", "Secret", target.namespace, selector)
    return [each for each in found if data_of(each).get("server", "").rstrip("/") == server]


def _is_used_by_others(api: Api, target: Target, local_secrets: Sequence[Manifest]) -> bool:
    owner = target.label[0]
    theirs = any(owner not in each["metadata"]["labels"] for each in local_secrets)
    return theirs or bool(api.find(ARGO, "Application", target.namespace, f"!{owner}"))


def _cluster_selectors(api: Api, target: Target) -> Iterator[tuple[str, list[selectors.Requirement]]]:
    """Those of every ApplicationSet that is not ours, each with the set's name."""

    def within(generators: Sequence[Mapping[str, Any]]) -> Iterator[list[selectors.Requirement]]:
        for each in generators:
            if "clusters" in each:
                yield selectors.requirements((each["clusters"] or {}).get("selector") or {})
            for kind in ("matrix", "merge"):
                yield from within((each.get(kind) or {}).get("generators") or ())

    for live in api.find(ARGO, "ApplicationSet", target.namespace, f"!{target.label[0]}"):
        for selector in within(live["spec"].get("generators") or ()):
            yield live["metadata"]["name"], selector


def _selects(selector: Sequence[selectors.Requirement], labels: Mapping[str, str]) -> bool:
    return all(selectors.holds(each, labels.get(each["key"])) for each in selector)


def _name(secret: Entry) -> str:
    return str(secret.manifest["stringData"]["name"])


def _named(revision: PublishedRevision, secret: Entry, name: str) -> PublishedRevision:
    manifest = {**secret.manifest, "stringData": {**secret.manifest["stringData"], "name": name}}
    renamed = secret.model_copy(update={"manifest": manifest})
    return revision.model_copy(
        update={"entries": tuple(renamed if e is secret else e for e in revision.entries)}
    )


def _unregistered(revision: PublishedRevision, secret: Entry) -> PublishedRevision:
    """The root ApplicationSet gets, from a list generator, what its cluster generator would have given."""
    element = {"metadata": {"annotations": secret.manifest["metadata"]["annotations"]}}

    def without_the_secret(entry: Entry) -> Entry:
        spec = entry.manifest.get("spec", {})
        if entry.ref.kind != "ApplicationSet" or "clusters" not in spec["generators"][0]:
            return entry
        spec = {**spec, "generators": [{"list": {"elements": [element]}}]}
        return entry.model_copy(update={"manifest": {**entry.manifest, "spec": spec}})

    moved = (each for each in revision.derived if each.startswith("metadata.annotations."))
    return revision.model_copy(
        update={
            "entries": tuple(without_the_secret(each) for each in revision.entries if each is not secret),
            "derived": (
                *revision.derived,
                *(f"spec.generators[0].list.elements[0].{each}" for each in moved),
            ),
            "local_name": "unregistered",
        }
    )
