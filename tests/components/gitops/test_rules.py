"""The rules of state in a cluster, under the real Argo CD."""

from dataclasses import replace

import pytest

from bridge.errors import Refused
from bridge.gate.record import Place, World
from bridge.plugin.handler import Stored
from stacks.contract.syncing import wait_for_apps
from tests.support.deployment import Deployment, actions
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

CHART = """
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: "{{ .Values.claim }}"
  {{- if eq .Values.claim "second" }}
  annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}
  {{- end }}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""


def remarks(deployment):
    return " ".join(deployment.live().remarks())


def test_a_claim_outlives_an_edit_and_its_app_unless_the_user_says_otherwise(deployment):
    kube, name = deployment.kube, deployment.name
    chart = {"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/all.yaml": CHART}
    push(kube.sandbox.git_url, {f"apps/{name}/{file}": text for file, text in chart.items()})

    def up(claim, preview=False, **settings):
        shop = {"path": f"apps/{name}", "namespace": name, "values": {"claim": claim}, **settings}
        return actions(deployment.up(apps={"shop": shop}, preview=preview))

    def is_there(claim):
        live = kube.get("persistentvolumeclaim", claim, name)
        return live is not None and "deletionTimestamp" not in live["metadata"]

    def wait_until_listed(claim):
        wait_for(lambda: is_there(claim))
        wait_for(lambda: claim in [e["name"] for e in deployment.application("shop")["status"]["resources"]])

    up("first")
    wait_until_listed("first")
    # As Argo CD prunes. No run has seen this claim yet, so only the admission policy stands in the way.
    with pytest.raises(AssertionError, match="outlives its app's chart"):
        kube.kubectl("delete", "pvc", "first", "-n", name, "--cascade=foreground", "--dry-run=server")
    kube.kubectl("delete", "pvc", "first", "-n", name, "--dry-run=server")

    up("second")
    wait_until_listed("second")
    wait_for(lambda: f"no longer has PersistentVolumeClaim/{name}/first" in remarks(deployment))
    assert is_there("first")
    moved = up("second", preview=True, namespace="typo")
    assert moved[f"app.shop/ConfigMap/{name}/settings"] == "delete"
    assert moved[f"app.shop/PersistentVolumeClaim/{name}/second"] == "forget"
    assert (
        up("second", preview=True, keepData=False)[f"app.shop/PersistentVolumeClaim/{name}/first"] == "delete"
    )

    # The chart gave this one sync options of its own, so its prune is refused until a run has seen that.
    up("third")
    wait_for(lambda: "outlives" in str(deployment.application("shop")["status"]["operationState"]))
    wait_for_apps(deployment.live(), timeout=180)
    assert actions(deployment.up())[f"app.shop/PersistentVolumeClaim/{name}/second"] == "forget"
    assert kube.get("configmap", "settings", name) is None
    assert is_there("first")
    assert is_there("second")

    up("fourth", keepData=False)
    wait_until_listed("fourth")
    assert actions(deployment.up())[f"app.shop/PersistentVolumeClaim/{name}/fourth"] == "delete"
    assert not is_there("fourth")


def test_another_projects_objects_are_refused_and_outlive_its_teardown(deployment):
    addons = [deployment.addon()]
    deployment.up(addons=addons)
    uid = deployment.wait_for_role()
    stranger = Deployment(deployment.name, deployment.kube, project="other")

    with pytest.raises(Refused, match=r'belongs to the project "test".*--take-over'):
        stranger.up(addons=addons)
    assert actions(stranger.destroy()) == {"app.controller": "forget"}

    renamed = Deployment(f"{deployment.name}-2", deployment.kube)
    with pytest.raises(Refused, match=f"already, for the cluster .* say `id: {deployment.name}`"):
        renamed.up(addons=addons)

    stranger.up(addons=addons, options={"take_over": True})
    deployment.destroy()
    assert deployment.wait_for_role() == uid
    assert deployment.application("root")


def test_what_release_1_published_gains_its_records_and_nothing_else(deployment):
    settings, anchor = deployment.settings(root_app=False), ("configmap", f"{deployment.name}-handoff")
    deployment.up(gitops=settings)
    deployment.kube.kubectl("annotate", *anchor, "-n", "argocd", "gitops-bridge/project-")
    for name, (kind, old) in deployment.state.items():
        deployment.state[name] = (
            kind,
            Stored(old.inputs, {k: v for k, v in old.outputs.items() if k != "world"}),
        )

    with pytest.raises(Refused, match="belongs to another state"):
        replace(deployment, state={}, project="other").up(gitops=settings)
    assert deployment.up(gitops=settings) == []
    assert (
        deployment.kube.get(*anchor, "argocd")["metadata"]["annotations"]["gitops-bridge/project"] == "test"
    )
    assert all("world" in old.outputs for _, old in deployment.state.values())


def test_a_command_writes_to_no_other_cluster_than_the_recorded_one(deployment):
    deployment.up(gitops=deployment.settings(root_app=False))
    deployment.live().keep_data()

    elsewhere = World(places={"cluster": Place(id="another-uid", name="https://prod.example.com")})
    deployment.state[f"{deployment.name}.handoff"][1].outputs["world"] = elsewhere.model_dump_json()
    with pytest.raises(Refused, match=r"prod\.example\.com"):
        deployment.live().keep_data()


def test_a_repair_makes_nothing_again_whose_loss_is_ignored(deployment):
    settings, kube = deployment.settings(root_app=False), deployment.kube
    deployment.up(gitops=settings)
    kube.kubectl(
        "delete", "configmap,secret", "-n", "argocd", "-l", f"gitops-bridge/cluster={deployment.name}"
    )
    assert deployment.refresh()

    deployment.ignore_drift = ("handoff",)
    assert deployment.up(gitops=settings) == []
    assert kube.get("configmap", f"{deployment.name}-handoff", "argocd") is None


def test_an_application_that_the_configuration_lacks_is_reported(deployment):
    deployment.up(gitops=deployment.settings(root_app=False))
    assert remarks(deployment) == ""
    labels = {"gitops-bridge/cluster": deployment.name}
    metadata = {"name": f"{deployment.name}-old", "namespace": "argocd", "labels": labels}
    spec = {"project": "none-such", "destination": {}}
    deployment.kube.apply(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
    )
    assert f"the Application {deployment.name}-old is this cluster's" in remarks(deployment)
