"""Delete Argo CD's Applications with or without their workloads, refresh them, and read their errors.

`drain`, `ownership` and `publisher` call this, so that a workload is deleted only on purpose.
"""

import re
from collections.abc import Iterator

from bridge.errors import Refused
from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.target import ARGO, Target

CASCADE = "resources-finalizer.argocd.argoproj.io"

_SETTINGS = {
    "policy": ("applicationsetcontroller.policy", "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY"),
    "enable-policy-override": (
        "applicationsetcontroller.enable.policy.override",
        "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE",
    ),
}


def require_create_update(api: Api, namespace: str) -> None:
    """Refuse a controller whose own policy beats an ApplicationSet's `applicationsSync`."""
    settings = _controller_settings(api, namespace)
    policy = settings.get("policy", "")
    overridable = settings.get("enable-policy-override", str(not policy)).lower() in ("true", "t", "1")
    if not overridable and policy != "create-update":
        raise Refused(
            f'the Argo CD in namespace {namespace} enforces the ApplicationSet policy "{policy or "sync"}", '
            "so it would ignore create-update, the guard against deleting apps when a Secret is lost. Set "
            f'{_SETTINGS["enable-policy-override"][0]}: "true" in argocd-cmd-params-cm, and restart its '
            "ApplicationSet controller."
        )


def _controller_settings(api: Api, namespace: str) -> dict[str, str]:
    """Flags beat the environment, which beats the ConfigMap."""
    params = (api.get(Ref("v1", "ConfigMap", namespace, "argocd-cmd-params-cm")) or {}).get("data") or {}
    found = {flag: params[key] for flag, (key, _) in _SETTINGS.items() if params.get(key)}
    for deployment in api.find("apps/v1", "Deployment", namespace):
        for container in deployment["spec"]["template"]["spec"]["containers"]:
            line = " ".join((*container.get("command", ()), *container.get("args", ())))
            if "applicationset-controller" not in line:
                continue
            environ = {each["name"]: each.get("value") for each in container.get("env", ())}
            for flag, (_, variable) in _SETTINGS.items():
                if given := re.search(rf"--{flag}(?:[= ]([^-\s]\S*))?(?!\S)", line):
                    found[flag] = given[1] or "true"
                elif environ.get(variable):
                    found[flag] = environ[variable]
    return found


def stop_root(api: WritingApi, target: Target) -> list[str]:
    """Remove the ApplicationSet, then its Application, and leave their children. Lists what remains."""
    generator = Ref(ARGO, "ApplicationSet", target.namespace, target.root)
    if live := target.own(api, generator):
        api.delete(generator, propagationPolicy="Orphan")
    elif live := target.own(api, generator._replace(kind="Application")):
        delete_alone(api, live)
    return [describe(live)] if live else []


def delete_alone(api: WritingApi, application: Manifest) -> None:
    """Delete an Application and none of its workloads. It runs no deletion hook either."""
    metadata, ref = application["metadata"], Ref.of(application)
    others = [each for each in metadata.get("finalizers", ()) if "finalizer.argocd.argoproj.io" not in each]
    patch = {"metadata": {"finalizers": others, "resourceVersion": metadata["resourceVersion"]}}
    # The precondition fails if the controller has put a finalizer back in between.
    if patched := api.patch(ref, patch):
        api.delete(ref, preconditions={"resourceVersion": patched["metadata"]["resourceVersion"]})


def delete_with_workloads(api: WritingApi, application: Manifest) -> None:
    metadata, ref = application["metadata"], Ref.of(application)
    if "deletionTimestamp" not in metadata:
        finalizers = list(dict.fromkeys((*metadata.get("finalizers", ()), CASCADE)))
        api.patch(
            ref, {"metadata": {"finalizers": finalizers, "resourceVersion": metadata["resourceVersion"]}}
        )
        api.delete(ref)


def held_by_root(api: Api, target: Target, application: str) -> list[str]:
    """Why the root Application would make this child again if it were deleted now."""
    root = api.get(Ref(ARGO, "Application", target.namespace, target.root))
    if root is None:
        return []
    if "operation" in root:
        return [f"Application {target.root} is still syncing"]
    for each in root.get("status", {}).get("resources", ()):
        if (each.get("kind"), each["name"]) == ("Application", application) and not each.get(
            "requiresPruning"
        ):
            return [f"{describe(root)} still renders {application}"]
    return []


def refresh(api: WritingApi, ref: Ref) -> None:
    """Have Argo CD look now, and not at its next poll."""
    key, value = ("refresh", "normal") if ref.kind == "Application" else ("application-set-refresh", "true")
    api.patch(ref, {"metadata": {"annotations": {f"argocd.argoproj.io/{key}": value}}})


def describe(live: Manifest) -> str:
    """An object, with whatever it says about why it is still there."""
    details = "; ".join(_details(live))
    return f"{live['kind']} {live['metadata']['name']}" + (f" ({details})" if details else "")


def _details(live: Manifest) -> Iterator[str]:
    metadata, status = live["metadata"], live.get("status") or {}
    if "deletionTimestamp" in metadata:
        yield f"held by {', '.join(metadata.get('finalizers', ()))}"
        if names := [f"{each.get('kind')}/{each['name']}" for each in status.get("resources", ())]:
            yield f"its objects: {', '.join(names[:10])}" + (", ..." if len(names) > 10 else "")
    yield from complaints(live)


def complaints(live: Manifest) -> list[str]:
    """The messages of an Application's, ApplicationSet's or HelmRelease's failed conditions."""
    failed = (
        each
        for each in (live.get("status") or {}).get("conditions", ())
        if each["type"].endswith("Error")
        or (each["type"], each.get("status")) == ("ErrorOccurred", "True")
        or each.get("reason", "").endswith("Failed")
    )
    return list(dict.fromkeys(each["message"] for each in failed if each.get("message")))
