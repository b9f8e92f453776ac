"""Argo CD's cluster Secret, and the ApplicationSet that makes the cluster's root Application from it."""

import posixpath
from collections.abc import Mapping
from typing import Any

from gitops import limits
from gitops.errors import HandoffError
from gitops.flat import addon_prefix
from gitops.plan import IN_CLUSTER, OWNER_LABEL, Manifest, Plan, Repository
from gitops.render import generator
from gitops.render.config_maps import VALUES_KEY
from gitops.text import as_text, to_json

VALUES_ANNOTATION = "handoff_values"
SECRET_TYPE = "argocd.argoproj.io/secret-type"

_ALSO_LABELS = ("cluster_name", "environment", "kubernetes_version", "aws_cluster_name")


def cluster_secret(plan: Plan) -> Manifest:
    data = {"name": plan.registered_name or "in-cluster"}
    if plan.spoke is None:
        data |= {"server": IN_CLUSTER, "config": to_json({"tlsClientConfig": {"insecure": False}})}
    elif plan.spoke.server:
        data |= {"server": plan.spoke.server, "config": to_json(plan.spoke.config)}
    metadata = {"labels": _labels(plan), "annotations": _annotations(plan)}
    return plan.manifest("v1", "Secret", plan.object_name("cluster"), metadata, stringData=data)


def _labels(plan: Plan) -> dict[str, str]:
    # A release that Terraform owns must not also be selected by the team's ApplicationSets.
    terraform_owns = {each.addon for each in plan.releases if each.owner == "terraform"}
    flags = {
        limits.shorten(f"enable_{addon_prefix(addon, plan.addon_names)}"): as_text(
            addon not in terraform_owns
        )
        for addon in plan.document["addons"]
    }
    facts = {key: plan.flat[key].text for key in _ALSO_LABELS if key in plan.flat}
    names = {key: limits.shorten(text) for key, text in facts.items() if key.endswith("cluster_name")}
    return {"enable_argocd": "false", **facts, **names, **flags, **plan.labels, SECRET_TYPE: "cluster"}


def _annotations(plan: Plan) -> dict[str, str]:
    annotations = {key: each.text for key, each in plan.flat.items()}
    annotations.setdefault("argocd_namespace", plan.namespace)
    if plan.repo:
        for prefix, path in (("addons", "bootstrap/control-plane/addons"), ("workload", "workloads")):
            annotations |= {
                f"{prefix}_repo_url": plan.repo,
                f"{prefix}_repo_basepath": "" if plan.in_repo() == "." else f"{plan.in_repo()}/",
                f"{prefix}_repo_path": path,
                f"{prefix}_repo_revision": plan.revision,
            }
    extra = {key: as_text(value) for key, value in plan.annotations.items() if value is not None}
    # Annotations hold a quarter of what a ConfigMap does, but every route keeps this one for others to read.
    return {**annotations, **extra, VALUES_ANNOTATION: to_json(plan.values)}


def root_application_set(plan: Plan) -> Manifest:
    """Neither it nor its Application has a finalizer, so deleting either deletes no workload."""
    if not plan.repo:
        raise HandoffError("gitops.repo is needed: the Git repository that holds the chart-of-charts")
    name = plan.object_name("root")
    source = {
        "repoURL": _literal(plan.repo),
        "targetRevision": _literal(plan.revision),
        "path": _literal(plan.in_repo("chart-of-charts")),
        "helm": {"releaseName": "root", **_root_values(plan)},
    }
    selector = {"clusters": {"selector": {"matchLabels": {OWNER_LABEL: plan.label}}}}
    spec = {
        "goTemplate": True,
        "goTemplateOptions": ["missingkey=error"],
        "generators": [generator.reference(plan) if plan.route == "configMap" else selector],
        "syncPolicy": {"applicationsSync": "create-update", "preserveResourcesOnDeletion": True},
        "template": {
            "metadata": {"name": name, "labels": {OWNER_LABEL: plan.label}},
            "spec": {
                "project": _literal(plan.project),
                "source": source,
                "destination": {"server": IN_CLUSTER, "namespace": plan.namespace},
                "syncPolicy": {"automated": {"selfHeal": True}, "syncOptions": ["ServerSideApply=true"]},
            },
        },
    }
    return plan.manifest("argoproj.io/v1alpha1", "ApplicationSet", name, spec=spec)


def _root_values(plan: Plan) -> dict[str, Any]:
    # Dotted access, because `index` would skip the check for a missing key.
    if plan.route == "secret":
        return {"values": f"{{{{ .metadata.annotations.{VALUES_ANNOTATION} }}}}"}
    if plan.route == "configMap":
        return {"values": f"{{{{ .{VALUES_KEY} }}}}"}
    # Which apps exist is not left to Git: an app must be able to drain before its file is pushed.
    return {
        "valueFiles": [_literal(posixpath.join("..", "values", f"{plan.name}.yaml"))],
        "values": to_json({"gitops": {"enabled": plan.values["gitops"]["enabled"]}}),
    }


def repository_secret(plan: Plan, repository: Repository, credentials: Mapping[str, str]) -> Manifest:
    data = {
        "name": repository.name,
        "type": repository.type,
        "url": repository.url.removeprefix("oci://"),
        **({"enableOCI": "true"} if repository.url.startswith("oci://") else {}),
        **{key: credentials[key] for key in ("username", "password", "sshPrivateKey") if key in credentials},
    }
    name = plan.object_name(f"repo-{repository.name}")
    return plan.manifest("v1", "Secret", name, {"labels": {SECRET_TYPE: "repository"}}, stringData=data)


def _literal(text: str) -> str:
    """The text, as a Go template that prints it."""
    return text.replace("{{", '{{"{{"}}')
