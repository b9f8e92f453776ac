"""Render the service account with which a hub's Argo CD logs in to a spoke, where IAM cannot be used."""

from gitops.spec import HandoffSpec, Manifest

NAMESPACE = "kube-system"

_RBAC = "rbac.authorization.k8s.io"


def name_of(handoff: HandoffSpec) -> str:
    return handoff.object_name("argocd-manager")


def access(handoff: HandoffSpec) -> list[Manifest]:
    if handoff.spoke is None or handoff.spoke.server:
        return []
    name = name_of(handoff)
    token = {"namespace": NAMESPACE, "annotations": {"kubernetes.io/service-account.name": name}}
    return [
        handoff.manifest("v1", "ServiceAccount", name, {"namespace": NAMESPACE}),
        handoff.manifest(
            f"{_RBAC}/v1",
            "ClusterRoleBinding",
            name,
            {"namespace": None},
            roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}],
        ),
        handoff.manifest("v1", "Secret", name, token, type="kubernetes.io/service-account-token"),
    ]
