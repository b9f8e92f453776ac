"""Argo CD's cluster Secret, and the ApplicationSet that makes the cluster's root Application from it."""

import posixpath
from collections.abc import Mapping
from typing import Any

from gitops import limits
from gitops.errors import HandoffError
from gitops.flat import addon_prefix
from gitops.render import generator
from gitops.render.config_maps import VALUES_KEY
from gitops.spec import IN_CLUSTER, OWNER_LABEL, HandoffSpec, Manifest, Repository
from gitops.text import as_text, to_json

VALUES_ANNOTATION = "handoff_values"
SECRET_TYPE = "argocd.argoproj.io/secret-type"

_ALSO_LABELS = ("cluster_name", "environment", "kubernetes_version", "aws_cluster_name")


def cluster_secret(handoff: HandoffSpec) -> Manifest:
    data = {"name": handoff.registered_name or "in-cluster"}
    if handoff.spoke is None:
        data |= {"server": IN_CLUSTER, "config": to_json({"tlsClientConfig": {"insecure": False}})}
    elif handoff.spoke.server:
        data |= {"server": handoff.spoke.server, "config": to_json(handoff.spoke.config)}
    metadata = {"labels": _labels(handoff), "annotations": _annotations(handoff)}
    return handoff.manifest("v1", "Secret", handoff.secret_name, metadata, stringData=data)


def _labels(handoff: HandoffSpec) -> dict[str, str]:
    # A release that Terraform owns must not also be selected by the team's ApplicationSets.
    terraform_owns = {each.addon for each in handoff.releases if each.owner == "terraform"}
    flags = {
        limits.shorten(f"enable_{addon_prefix(addon, handoff.addon_names)}"): as_text(
            addon not in terraform_owns
        )
        for addon in handoff.document["addons"]
    }
    facts = {key: handoff.flat[key].text for key in _ALSO_LABELS if key in handoff.flat}
    names = {key: limits.shorten(text) for key, text in facts.items() if key.endswith("cluster_name")}
    return {"enable_argocd": "false", **facts, **names, **flags, **handoff.labels, SECRET_TYPE: "cluster"}


def _annotations(handoff: HandoffSpec) -> dict[str, str]:
    annotations = {key: each.text for key, each in handoff.flat.items()}
    annotations.setdefault("argocd_namespace", handoff.namespace)
    if handoff.repo:
        for prefix, path in (("addons", "bootstrap/control-plane/addons"), ("workload", "workloads")):
            annotations |= {
                f"{prefix}_repo_url": handoff.repo,
                f"{prefix}_repo_basepath": "" if handoff.in_repo() == "." else f"{handoff.in_repo()}/",
                f"{prefix}_repo_path": path,
                f"{prefix}_repo_revision": handoff.revision,
            }
    extra = {key: as_text(value) for key, value in handoff.annotations.items() if value is not None}
    # Annotations hold a quarter of what a ConfigMap does, but every route keeps this one for others to read.
    return {**annotations, **extra, VALUES_ANNOTATION: to_json(handoff.values)}


def root_application_set(handoff: HandoffSpec) -> Manifest:
    """Neither it nor its Application has a finalizer, so deleting either deletes no workload."""
    if not handoff.repo:
        raise HandoffError("gitops.repo is needed: the Git repository that holds the chart-of-charts")
    name = handoff.object_name("root")
    source = {
        "repoURL": _literal(handoff.repo),
        "targetRevision": _literal(handoff.revision),
        "path": _literal(handoff.in_repo("chart-of-charts")),
        "helm": {"releaseName": "root", **_root_values(handoff)},
    }
    selector = {"clusters": {"selector": {"matchLabels": {OWNER_LABEL: handoff.label}}}}
    spec = {
        "goTemplate": True,
        "goTemplateOptions": ["missingkey=error"],
        "generators": [generator.reference(handoff) if handoff.route == "configMap" else selector],
        "syncPolicy": {"applicationsSync": "create-update", "preserveResourcesOnDeletion": True},
        "template": {
            "metadata": {"name": name, "labels": {OWNER_LABEL: handoff.label}},
            "spec": {
                "project": _literal(handoff.project),
                "source": source,
                "destination": {"server": IN_CLUSTER, "namespace": handoff.namespace},
                "syncPolicy": {"automated": {"selfHeal": True}, "syncOptions": ["ServerSideApply=true"]},
            },
        },
    }
    return handoff.manifest("argoproj.io/v1alpha1", "ApplicationSet", name, spec=spec)


def _root_values(handoff: HandoffSpec) -> dict[str, Any]:
    # Dotted access, because `index` would skip the check for a missing key.
    if handoff.route == "secret":
        return {"values": f"{{{{ .metadata.annotations.{VALUES_ANNOTATION} }}}}"}
    if handoff.route == "configMap":
        return {"values": f"{{{{ .{VALUES_KEY} }}}}"}
    # Which apps exist is not left to Git: an app must be able to drain before its file is pushed.
    return {
        "valueFiles": [_literal(posixpath.join("..", "values", f"{handoff.name}.yaml"))],
        "values": to_json({"gitops": {"enabled": handoff.values["gitops"]["enabled"]}}),
    }


def repository_secret(
    handoff: HandoffSpec, repository: Repository, credentials: Mapping[str, str]
) -> Manifest:
    data = {
        "name": repository.name,
        "type": repository.type,
        "url": repository.url.removeprefix("oci://"),
        **({"enableOCI": "true"} if repository.url.startswith("oci://") else {}),
        **{key: credentials[key] for key in ("username", "password", "sshPrivateKey") if key in credentials},
    }
    name = handoff.object_name(f"repo-{repository.name}")
    return handoff.manifest("v1", "Secret", name, {"labels": {SECRET_TYPE: "repository"}}, stringData=data)


def _literal(text: str) -> str:
    """The text, as a Go template that prints it."""
    return text.replace("{{", '{{"{{"}}')
