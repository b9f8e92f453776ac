"""Waves, `--wait` and hand edits, on a real API server with Argo CD."""

import json

import pytest

from tests.support.sandbox import Kube

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

# With no kubelet, a Deployment syncs and never becomes healthy.
TEMPLATE = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: shop}]}
"""


def test_a_wave_waits_for_healthy_apps_and_hand_edits_are_drift(project):
    canary = {
        "sandbox": True,
        "kubernetes": {},
        "apps": {"shop": {"path": "charts/shop", "values": {"replicas": 1}}},
        "secrets": {"db": {"namespace": "default", "data": {"password": "${{ secretEnv.PASSWORD }}"}}},
    }
    project.configure({"canary": canary, "prod": {"sandbox": True, "wave": 1}})
    project.write("charts/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    project.write("charts/shop/templates/shop.yaml", TEMPLATE)
    project.environ["PASSWORD"] = "correct-horse"
    project.run("up", "canary", "--wait")
    kube = Kube(project.sandbox, "canary")
    assert kube.get("deployment", "shop", "shop")["spec"]["replicas"] == 1

    held = project.run("up", "--json", "--wait-timeout", 1, status=1)
    assert "canary-shop" in held.cluster("canary")["error"]
    assert held.cluster("prod")["status"] == "skipped"

    for kind, namespace, name, patch in [
        ("configmap", "argocd", "canary-handoff", {"data": {"cluster_name": "edited"}}),
        ("secret", "argocd", "canary-cluster", {"metadata": {"annotations": {"cluster_name": "edited"}}}),
        ("secret", "default", "db", {"stringData": {"password": "battery-staple"}}),
    ]:
        kube.kubectl("patch", kind, name, "--namespace", namespace, "--patch", json.dumps(patch))
    found = project.run("drift", "canary", status=2).stdout
    assert 'data.cluster_name: is "edited", should be "canary"' in found
    assert 'metadata.annotations.cluster_name: is "edited", should be "canary"' in found
    assert "stringData.password: (sensitive)" in found
    project.run("drift", "canary", "--cloud-only")

    rotations = (
        project.run("preview", "canary", "--json", environ={"PASSWORD": each}) for each in ("one-1", "two-2")
    )
    assert len({each.cluster()["planId"] for each in rotations}) == 2

    project.run("reconcile", "canary")
    assert kube.get("configmap", "canary-handoff", "argocd")["data"]["cluster_name"] == "canary"

    # The sandbox has no Deployment controller either, so the test reports for it.
    generation = kube.get("deployment", "shop", "shop")["metadata"]["generation"]
    ready = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    status = json.dumps({"status": {"observedGeneration": generation, **ready}})
    kube.kubectl("patch", "deployment", "shop", "--namespace=shop", "--subresource=status", "--patch", status)
    assert project.run("up", "--json").cluster("prod")["status"] == "changed"
