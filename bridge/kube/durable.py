"""Keep Argo CD from deleting an app's volume claims, namespaces and CRDs, and list in the plan what goes.

Argo CD spares an object only if that object asks for it, so we annotate the live ones. It syncs between
our runs too, so an admission policy stands in for the annotations on those that we have yet to see.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from bridge.changes import Change
from bridge.kube import olm
from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.errors import KubeError
from bridge.kube.target import ARGO, HelmRelease, Target, Writing

_CRD = "CustomResourceDefinition"
_PLURALS = {
    ("", "PersistentVolumeClaim"): "persistentvolumeclaims",
    ("", "Namespace"): "namespaces",
    ("apiextensions.k8s.io", _CRD): "customresourcedefinitions",
}
_SYNC_OPTIONS, _SPARE = "argocd.argoproj.io/sync-options", "Prune=false,Delete=false"
_KEEPING = {
    _SYNC_OPTIONS: _SPARE,
    # Or the app would be out of sync for as long as the object is kept.
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    # Argo CD takes it for Delete=false, where the chart has sync options of its own.
    "helm.sh/resource-policy": "keep",
}
_MARK = "gitops-bridge/kept"
"""Lists the annotations that are ours to take back."""
_COVERED = "gitops-bridge/applications"
_ADMISSION = "admissionregistration.k8s.io/v1"
_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


def losses(
    module: str, api: Api, application: Manifest, before: HelmRelease, after: HelmRelease | None
) -> Iterator[Change]:
    """The live objects that an app gives up: all if it goes, and otherwise those that it leaves behind."""
    keeps = (after or before).keep_data
    for entry, ref in _objects(application):
        is_moved = after is not None and ref.namespace == before.namespace != after.namespace
        is_released = before.keep_data and not keeps and entry.get("requiresPruning")
        if not (after is None or is_moved or is_released):
            continue
        # An Application also lists what it has yet to make.
        if _is_durable(entry) and entry.get("status") != "Synced" and api.get(ref) is None:
            continue
        # Argo CD deletes no CRD together with an app.
        stays = (keeps and _is_durable(entry)) or (after is None and ref.kind == _CRD)
        yield Change(module=module, address=f"{before.address}/{ref}", action="forget" if stays else "delete")
    for _, version in olm.operators(api, objects_of(application) if after is None else ()):
        yield Change(module=module, address=f"{before.address}/{Ref.of(version)}", action="delete")


def objects_of(application: Manifest) -> list[Ref]:
    return [ref for _, ref in _objects(application)]


def left_behind(application: Manifest) -> list[Ref]:
    """What the app's chart no longer has, and is kept."""
    return [
        ref for entry, ref in _objects(application) if _is_durable(entry) and entry.get("requiresPruning")
    ]


def mark(api: WritingApi, application: Manifest, release: HelmRelease) -> None:
    """Have each of the app's durable objects ask to be kept, or no longer, as the release says."""
    is_going = "deletionTimestamp" in application["metadata"]
    for entry, ref in _objects(application):
        if _is_durable(entry) and (live := api.get(ref)):
            has = live["metadata"].get("annotations") or {}
            is_left = is_going or bool(entry.get("requiresPruning"))
            if patch := _keeping(has, is_left=is_left) if release.keep_data else _releasing(has):
                api.patch(ref, {"metadata": {"annotations": patch}})


def _keeping(has: Mapping[str, str], *, is_left: bool) -> Mapping[str, str | None]:
    patch = {key: value for key, value in _KEEPING.items() if key not in has}
    # While the chart has the object, Argo CD would put the chart's own options back.
    if is_left and _SYNC_OPTIONS in has and _SPARE not in has[_SYNC_OPTIONS]:
        patch[_SYNC_OPTIONS] = f"{has[_SYNC_OPTIONS]},{_SPARE}"
    return patch and {**patch, _MARK: ",".join(sorted({*_ours(has), *patch}))}


def _releasing(has: Mapping[str, str]) -> Mapping[str, str | None]:
    patch = {key: has[key].removesuffix(_KEEPING[key]).rstrip(",") or None for key in _ours(has)}
    return patch and {**patch, _MARK: None}


def _ours(has: Mapping[str, str]) -> list[str]:
    return [each for each in has.get(_MARK, "").split(",") if each in _KEEPING and each in has]


def guard(clusters: Writing, releases: Sequence[HelmRelease], earlier: Sequence[HelmRelease]) -> str | None:
    """Make the admission policy cover these releases, and removed ones that are not yet drained.

    Returns the reason if it cannot.
    """
    api, target = clusters.cluster, clusters.target
    applications = _keepers(releases)
    try:
        policy = api.get(_ref(_POLICY, target)) or {"metadata": {}}
        covered = {
            *(policy["metadata"].get("annotations") or {}).get(_COVERED, "").split(),
            *_keepers(earlier),
        }
        for name in covered - {each.application for each in releases if each.owner == "argocd"}:
            if clusters.engine.get(Ref(ARGO, "Application", target.namespace, name)):
                applications.add(name)
        if not applications:
            unguard(api, target)
        elif not api.serves(_ADMISSION, _POLICY):
            return f"this Kubernetes has no {_POLICY}"
        else:
            _write_policy(api, target, sorted(applications))
    except KubeError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return f"these credentials may not write a {_POLICY}" if applications else None
    return None


def unguard(api: WritingApi, target: Target) -> None:
    try:
        for kind in (_BINDING, _POLICY):
            api.delete(_ref(kind, target))
    except KubeError as error:
        if error.status != HTTPStatus.FORBIDDEN:  # Then we could not have made it.
            raise


def _keepers(releases: Sequence[HelmRelease]) -> set[str]:
    return {each.application for each in releases if each.owner == "argocd" and each.keep_data}


def _ref(kind: str, target: Target) -> Ref:
    return Ref(_ADMISSION, kind, None, f"gitops-bridge-keep-data-{target.label[1]}")


def _write_policy(api: WritingApi, target: Target, applications: Sequence[str]) -> None:
    name = _ref(_POLICY, target).name
    metadata = {
        "name": name,
        "labels": dict([target.label]),
        "annotations": {_COVERED: " ".join(applications)},
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    for kind, spec in ((_POLICY, _policy(applications)), (_BINDING, binding)):
        api.apply({"apiVersion": _ADMISSION, "kind": kind, "metadata": metadata, "spec": spec})


def _objects(application: Manifest) -> Iterator[tuple[dict[str, Any], Ref]]:
    for each in (application.get("status") or {}).get("resources") or ():
        if not each.get("hook"):
            api_version = "/".join(filter(None, (each.get("group"), each.get("version"))))
            yield each, Ref(api_version, each["kind"], each.get("namespace"), each["name"])


def is_durable(group: str, kind: str) -> bool:
    return (group, kind) in _PLURALS


def _is_durable(entry: dict[str, Any]) -> bool:
    return is_durable(entry.get("group", ""), entry["kind"])


def _policy(applications: Sequence[str]) -> dict[str, Any]:
    """Deny foreground deletions, which are Argo CD's. Those of kubectl and Kubernetes' controllers pass."""
    metadata = "oldObject.metadata"
    tracker = (
        f"{metadata}.?annotations[?'argocd.argoproj.io/tracking-id']"
        f".or({metadata}.?labels[?'app.kubernetes.io/instance']).orValue('').split(':')[0]"
    )
    conditions = {
        "in-the-foreground": "request.?options.?propagationPolicy.orValue('') == 'Foreground'",
        "of-our-apps": f"{tracker} in {json.dumps(applications)}",
        "no-hook": f"!{metadata}.?annotations.orValue({{}}).exists(key, key.endsWith('/hook'))",
    }
    rules = [
        {"apiGroups": [group], "apiVersions": ["*"], "operations": ["DELETE"], "resources": [plural]}
        for (group, _), plural in _PLURALS.items()
    ]
    message = "it outlives its app's chart. Run `stacks up` to keep it, or set keepData: false to let it go"
    return {
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": rules},
        "matchConditions": [{"name": name, "expression": each} for name, each in conditions.items()],
        "validations": [{"expression": "false", "message": message}],
    }
