"""Build the Job manifest for a run, and read the run's result from its pod, for `reconciler` and `runs`."""

from functools import reduce
from hashlib import sha256
from typing import Any

from pydantic import ValidationError

from gitops.limits import shorten
from stacks.operator.controller.api import Manifest
from stacks.operator.controller.cache import Job
from stacks.operator.git import Credentials
from stacks.operator.policy import Policy
from stacks.operator.protocol import CONTAINER, Order, PodFiles, Report
from stacks.operator.resource import GROUP, STACK_LABEL, ClusterStack, Run, duration

ORDER_ANNOTATION = f"{GROUP}/order"
_DURABLE_VOLUMES = {"persistentVolumeClaim", "nfs"}
_FILES = PodFiles()


def job_for(stack: ClusterStack, run: Run, policy: Policy) -> Manifest:
    """It has no owner, since the garbage collector would stop an apply when its ClusterStack is deleted."""
    grant, spec, last = policy.namespaces[stack.metadata.namespace], stack.spec, stack.status.last_run
    patches = [grant.pod_template, *(grant.pod_template_patches[name] for name in spec.pod_template_patches)]
    template = reduce(patched, patches, _template(stack, run, policy))
    order = Order(
        namespace=stack.metadata.namespace,
        name=stack.metadata.name,
        uid=stack.metadata.uid,
        spec=spec,
        revision=run.revision,
        state=grant.state,
        toolchain=grant.toolchain,
        deployed_at=stack.status.state,
        durable_mounts=_durable_mounts(template["spec"]),
        grace_seconds=template["spec"]["terminationGracePeriodSeconds"],
        after_failure=bool(last and last.failures),
    )
    # Not in a variable, where the kubelet would expand every $(NAME) in the user's text.
    given = {ORDER_ANNOTATION: order.model_dump_json(by_alias=True, exclude_defaults=True)}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": run.job, "labels": _labels(stack)},
        "spec": {
            # Retries are the controller's, which knows of newer commits.
            "backoffLimit": 0,
            "podReplacementPolicy": "Failed",
            "activeDeadlineSeconds": int(duration(policy.job_timeout).total_seconds()),
            "template": patched(template, {"metadata": {"annotations": given}}),
        },
    }


def order_of(job: Manifest) -> Order:
    return Order.model_validate_json(job["spec"]["template"]["metadata"]["annotations"][ORDER_ANNOTATION])


def credentials_secret(job: Job, credentials: Credentials) -> Manifest:
    """The Secret with the Job's Git credentials. The Job owns it, so they are deleted together."""
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job.name, "uid": job.uid}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": job.name, "ownerReferences": [owner]},
        "immutable": True,
        "stringData": {"credentials.json": credentials.model_dump_json(by_alias=True)},
    }


def patched(base: Any, patch: Any) -> Any:
    """Like a strategic merge: maps merge, null removes, and lists of named things merge by name."""
    if isinstance(base, dict) and isinstance(patch, dict):
        merged = {**base, **{key: patched(base.get(key), value) for key, value in patch.items()}}
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(base, list) and isinstance(patch, list) and all(map(_identity, base + patch)):
        by_name = ({_identity(each): each for each in side} for side in (base, patch))
        return list(patched(*by_name).values())
    return patch


def report_of(job: Job | None, pods: list[Manifest]) -> Report:
    ended = [state["terminated"] for pod in pods if "terminated" in (state := _state(pod))]
    for each in ended:
        try:
            return Report.model_validate_json(each.get("message", ""))
        except ValidationError:
            continue
    if job and job.failure == "DeadlineExceeded":
        why = "it ran for longer than jobTimeout"
    elif ended:
        why = f"{ended[0].get('reason', 'Error')}, exit status {ended[0]['exitCode']}"
    else:
        why = "its pod is gone" if job else "it is gone"
    return Report(result="failed", message=f"the Job left no report: {why}.")


def why_not_started(pods: list[Manifest]) -> str | None:
    if not pods:
        return "it has no pod. Check its service account and the namespace's quota."
    status = pods[0].get("status", {})
    if status.get("phase") != "Pending":
        return None
    unmet = (each for each in status.get("conditions", ()) if each["status"] == "False")
    cause: Manifest = _state(pods[0]).get("waiting") or next(unmet, {})
    return ": ".join(filter(None, (cause.get("reason"), cause.get("message")))) or "its pod is pending."


def _state(pod: Manifest) -> Manifest:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((each["state"] for each in statuses if each["name"] == CONTAINER), {})


def _identity(item: Any) -> Any:
    return isinstance(item, dict) and (item.get("mountPath") or item.get("name"))


def _labels(stack: ClusterStack) -> dict[str, str]:
    return {STACK_LABEL: stack.metadata.name, "app.kubernetes.io/managed-by": "stacks-operator"}


def _template(stack: ClusterStack, run: Run, policy: Policy) -> Manifest:
    spec, grant = stack.spec, policy.namespaces[stack.metadata.namespace]
    volumes = _volumes(stack, run)
    container = {
        "name": CONTAINER,
        "image": spec.image or policy.image,
        "command": ["stacks", "operator", "job", run.action, str(_FILES.root)],
        "env": [{"name": "HOME", "value": str(_FILES.work / "home")}],
        "volumeMounts": [{"name": each["name"], "mountPath": path} for path, each in volumes.items()],
        "terminationMessagePath": str(_FILES.report),
        "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    undisturbed = {
        "karpenter.sh/do-not-disrupt": "true",
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    }
    return {
        "metadata": {"labels": _labels(stack), "annotations": undisturbed},
        "spec": {
            "restartPolicy": "Never",
            "serviceAccountName": spec.service_account_name or grant.service_accounts[0],
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            # Locks name their host, so by this a run knows those that an earlier one left.
            "hostname": shorten(
                f"{stack.metadata.name}-{sha256(stack.metadata.uid.encode()).hexdigest()[:8]}"
            ),
            # The pause container then reaps the processes that tofu and Pulumi leave.
            "shareProcessNamespace": True,
            "terminationGracePeriodSeconds": int(duration(policy.grace_period).total_seconds()),
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": list(volumes.values()),
        },
    }


def _volumes(stack: ClusterStack, run: Run) -> dict[str, Manifest]:
    """By mount path."""
    order = {"path": "order.json", "fieldRef": {"fieldPath": f"metadata.annotations['{ORDER_ANNOTATION}']"}}
    given: list[Manifest] = [
        {"downwardAPI": {"items": [order]}},
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt"}},
        *([{"secret": {"name": run.job}}] if stack.spec.source else []),
    ]
    volumes: dict[str, Manifest] = {
        "/tmp": {"name": "tmp", "emptyDir": {}},
        str(_FILES.work): {"name": "work", "emptyDir": {}},
        str(_FILES.given): {"name": "given", "projected": {"sources": given}},
    }
    for index, source in enumerate(stack.spec.vars_from):
        # Always optional: the Job says what is missing, where the kubelet would wait in silence.
        kind, name = ("secret", source.secret) if source.secret else ("configMap", source.config_map)
        projected = {"sources": [{kind: {"name": name, "optional": True}}]}
        volumes[str(_FILES.vars_from(index))] = {"name": f"vars-{index}", "projected": projected}
    return volumes


def _durable_mounts(pod: Manifest) -> list[str]:
    durable = {each["name"] for each in pod["volumes"] if each.keys() & _DURABLE_VOLUMES}
    container = next(each for each in pod["containers"] if each["name"] == CONTAINER)
    return [each["mountPath"] for each in container["volumeMounts"] if each["name"] in durable]
