"""Rule 5 on Argo CD's side: volume claims, namespaces and CRDs outlive their app, and an edit to its chart.

Argo CD spares an object only if that object asks for it, so we annotate the live ones. It syncs between
our runs too, so an admission policy stands in for the annotations on those that we have yet to see.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from bridge.changes import Change
from bridge.kube.api import Manifest, Ref, WritingApi
from bridge.kube.errors import KubeError
from bridge.kube.target import HelmRelease, Target

_CRD = "CustomResourceDefinition"
_PLURALS = {
    ("", "PersistentVolumeClaim"): "persistentvolumeclaims",
    ("", "Namespace"): "namespaces",
    ("apiextensions.k8s.io", _CRD): "customresourcedefinitions",
}
_KEEPING = {
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    # Or the app would be out of sync for as long as the object is kept.
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    # For a chart with sync options of its own, which Argo CD would put back.
    "helm.sh/resource-policy": "keep",
}
_MARK = "gitops-bridge/kept"
"""Lists the annotations that are ours to take back."""
_ADMISSION = "admissionregistration.k8s.io/v1"
_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


def losses(
    module: str, application: Manifest, before: HelmRelease, after: HelmRelease | None
) -> Iterator[Change]:
    """The live objects that an app gives up: all if it goes, and otherwise those that it leaves behind."""
    keeps = (after or before).keep_data
    for entry, ref in _objects(application):
        is_moved = after is not None and ref.namespace == before.namespace != after.namespace
        is_released = before.keep_data and not keeps and entry.get("requiresPruning")
        if after is None or is_moved or is_released:
            # Argo CD deletes no CRD together with an app.
            stays = (keeps and _is_durable(entry)) or (after is None and ref.kind == _CRD)
            yield Change(
                module=module, address=f"{before.address}/{ref}", action="forget" if stays else "delete"
            )


def left_behind(application: Manifest) -> list[Ref]:
    """What the app's chart no longer has, and is kept."""
    return [
        ref for entry, ref in _objects(application) if _is_durable(entry) and entry.get("requiresPruning")
    ]


def mark(api: WritingApi, application: Manifest, release: HelmRelease) -> None:
    """Have each of the app's durable objects ask to be kept, or no longer, as the release says."""
    for entry, ref in _objects(application):
        if _is_durable(entry) and (live := api.get(ref)):
            has = live["metadata"].get("annotations") or {}
            ours = [each for each in has.get(_MARK, "").split(",") if each in _KEEPING]
            patch: dict[str, str | None] = {}
            if not release.keep_data:
                patch = dict.fromkeys([*ours, _MARK] if ours else [])
            elif lacking := {key: value for key, value in _KEEPING.items() if key not in has}:
                patch = {**lacking, _MARK: ",".join(sorted({*ours, *lacking}))}
            if patch:
                api.patch(ref, {"metadata": {"annotations": patch}})


def guard(api: WritingApi, target: Target, releases: Sequence[HelmRelease]) -> str | None:
    """Make the admission policy cover just these releases. Says why it cannot, if so."""
    applications = sorted(each.application for each in releases if each.owner == "argocd" and each.keep_data)
    name = f"gitops-bridge-keep-data-{target.label[1]}"
    try:
        for kind, spec in ((_POLICY, _policy(applications)), (_BINDING, _binding(name))):
            ref = Ref(_ADMISSION, kind, None, name)
            if not applications:
                api.delete(ref)
            elif api.serves(_ADMISSION, kind):
                metadata = {"name": name, "labels": dict([target.label])}
                api.apply({"apiVersion": _ADMISSION, "kind": kind, "metadata": metadata, "spec": spec})
            else:
                return f"this Kubernetes has no {kind}"
    except KubeError as error:
        if error.status != 403:
            raise
        return f"these credentials may not write a {_POLICY}" if applications else None
    return None


def _objects(application: Manifest) -> Iterator[tuple[dict[str, Any], Ref]]:
    for each in (application.get("status") or {}).get("resources") or ():
        if not each.get("hook") and (each.get("health") or {}).get("status") != "Missing":
            api_version = "/".join(filter(None, (each.get("group"), each.get("version"))))
            yield each, Ref(api_version, each["kind"], each.get("namespace"), each["name"])


def _is_durable(entry: dict[str, Any]) -> bool:
    return (entry.get("group", ""), entry["kind"]) in _PLURALS


def _policy(applications: Sequence[str]) -> dict[str, Any]:
    """Argo CD deletes in the foreground. kubectl and Kubernetes' own controllers do not, and so may."""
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


def _binding(name: str) -> dict[str, Any]:
    return {"policyName": name, "validationActions": ["Deny"]}
