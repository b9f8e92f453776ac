"""The plugin generator of the `configMap` route: a small server that may read one ConfigMap."""

import hashlib
from typing import Any

from gitops.spec import Generator, HandoffSpec, Manifest

PORT = 4355
TOKEN_KEY = "token"

_RBAC = "rbac.authorization.k8s.io"
_PART_OF_ARGO = {"labels": {"app.kubernetes.io/part-of": "argocd"}}


def name_of(handoff: HandoffSpec) -> str:
    name = handoff.object_name("generator")
    # A Service's name, unlike the others, must start with a letter.
    return name if name[0].isalpha() else f"x{name}"[:63].rstrip("-")


def reference(handoff: HandoffSpec) -> dict[str, Any]:
    """Its entry in an ApplicationSet's generators."""
    assert handoff.generator
    return {
        "plugin": {
            "configMapRef": {"name": name_of(handoff)},
            "requeueAfterSeconds": handoff.generator.interval,
        }
    }


def objects(handoff: HandoffSpec) -> list[Manifest]:
    """The Secret's token is filled in when it is published, so that no state holds it."""
    if handoff.generator is None:
        return []
    name = name_of(handoff)
    pod_labels = {"app.kubernetes.io/name": "handoff-generator", "app.kubernetes.io/instance": name}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [handoff.config_map_name]}
    settings = {
        "baseUrl": handoff.generator.url or f"http://{name}.{handoff.namespace}.svc:{PORT}",
        "token": f"${name}:{TOKEN_KEY}",
        "server.py": handoff.generator.script,
    }
    template = {
        "metadata": {
            "labels": pod_labels,
            "annotations": {"checksum/script": hashlib.sha256(handoff.generator.script.encode()).hexdigest()},
        },
        "spec": _pod(handoff, handoff.generator, name),
    }
    return [
        handoff.manifest("v1", "ServiceAccount", name),
        handoff.manifest(f"{_RBAC}/v1", "Role", name, rules=[{**rule, "verbs": ["get"]}]),
        handoff.manifest(
            f"{_RBAC}/v1",
            "RoleBinding",
            name,
            roleRef={"apiGroup": _RBAC, "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": handoff.namespace}],
        ),
        handoff.manifest("v1", "Secret", name, _PART_OF_ARGO, stringData={}),
        handoff.manifest("v1", "ConfigMap", name, _PART_OF_ARGO, data=settings),
        handoff.manifest("v1", "Service", name, spec={"selector": pod_labels, "ports": [{"port": PORT}]}),
        handoff.manifest(
            "apps/v1",
            "Deployment",
            name,
            spec={"selector": {"matchLabels": pod_labels}, "template": template},
        ),
    ]


def _runs_on_openshift(handoff: HandoffSpec) -> bool:
    """It runs beside Argo CD, so a spoke's own kind says nothing. Only OpenShift has such namespaces."""
    is_aro = "consoleUrl" in handoff.facts.get("azure", {})
    return (is_aro and not handoff.spoke) or handoff.namespace.startswith("openshift-")


def _pod(handoff: HandoffSpec, generator: Generator, name: str) -> dict[str, Any]:
    container = {
        "name": "generator",
        "image": generator.image,
        "command": ["python", "/app/server.py"],
        "args": [
            handoff.namespace,
            handoff.config_map_name,
            f"--port={PORT}",
            f"--token-file=/token/{TOKEN_KEY}",
        ],
        "readinessProbe": {"tcpSocket": {"port": PORT}},
        "resources": {"requests": {"cpu": "5m", "memory": "24Mi"}, "limits": {"memory": "96Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": each, "mountPath": f"/{each}", "readOnly": True} for each in ("app", "token")
        ],
    }
    return {
        "serviceAccountName": name,
        "securityContext": {
            "runAsNonRoot": True,
            # OpenShift assigns a user, and refuses any other. Elsewhere the image's own would be root.
            **({} if _runs_on_openshift(handoff) else {"runAsUser": 65532}),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [
            {"name": "app", "configMap": {"name": name}},
            {"name": "token", "secret": {"secretName": name}},
        ],
    }
