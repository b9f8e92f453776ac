"""Apps that are not charts, and a pause, under the real Argo CD."""

import json

import pytest

from bridge.kube import pauses
from components.parts import AppIdentity
from stacks.contract.chain import Chain
from stacks.contract.syncing import SyncFailed, wait_for_apps
from tests.support.deployment import ROLE, ROLE_ANNOTATION, actions
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

ACCOUNT = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: overlay, annotations: {team: shop}}}"
SETTINGS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: b}}"


def identity(name, namespace):
    facts = {"namespace": namespace, "serviceAccount": name, "identity": "irsa", "roleArn": ROLE}
    return AppIdentity(name, facts, {ROLE_ANNOTATION: ROLE})


def test_identities_and_values_reach_a_kustomization_and_plain_manifests(deployment):
    kube, name = deployment.kube, deployment.name
    files = {
        "kinds/base/kustomization.yaml": "resources: [account.yaml, settings.yaml]",
        "kinds/base/account.yaml": ACCOUNT,
        "kinds/base/settings.yaml": SETTINGS % "overlay",
        "kinds/overlay/kustomization.yaml": "resources: [../base]",
        "kinds/plain/settings.yaml": SETTINGS % "plain",
    }
    push(kube.sandbox.git_url, files)
    running = {
        "overlay": {"path": "kinds/overlay", "type": "kustomize", "namespace": name},
        "plain": {"path": "kinds/plain", "type": "directory", "namespace": name},
    }
    deployment.up(apps=running)
    wait_for_apps(deployment.live(), timeout=180)
    uid = deployment.account("overlay")["metadata"]["uid"]

    apps = {key: app | {"aws": {}, "values": {"ROLE": ROLE, "PORTS": [80]}} for key, app in running.items()}
    apps["overlay"]["kustomize"] = {"commonAnnotations": {"role": ROLE}}
    deployment.up(apps=apps, identities=[identity(each, name) for each in apps])
    wait_for_apps(deployment.live(), timeout=180)
    assert deployment.wait_for_role(name="overlay") == uid
    assert deployment.account("overlay")["metadata"]["annotations"]["team"] == "shop"
    assert deployment.wait_for_role(name="plain")
    assert kube.get("configmap", "plain-handoff", name)["data"] == {"ROLE": ROLE, "PORTS": "[80]"}
    assert kube.get("configmap", "overlay", name)["metadata"]["annotations"]["role"] == ROLE
    assert deployment.application("root")["status"]["sync"]["status"] == "Synced"
    assert deployment.refresh() == []
    assert [each.path for each in Chain(deployment.live()).trails() if each.broken] == []

    kube.kubectl("patch", "configmap", "plain-handoff", "-n", name, "-p", '{"data": {"ROLE": "edited"}}')
    assert {e.broken.object for e in Chain(deployment.live()).trails() if e.broken} == {
        f"{name}/plain-handoff"
    }

    kube.delete("configmap", "plain-handoff", name)
    assert Chain(deployment.live()).app_problems() == [f"ConfigMap/{name}/plain-handoff does not exist"]

    # The manifests drop the account, and then the app its role. Its pods may still run as that account.
    push(kube.sandbox.git_url, {"kinds/base/kustomization.yaml": "resources: [settings.yaml]"})
    assert actions(deployment.up(apps=running))[f"ServiceAccount/{name}/plain"] == "forget"
    wait_for_apps(deployment.live(), timeout=180)
    for each in running:
        assert ROLE_ANNOTATION not in deployment.account(each)["metadata"].get("annotations", {})
    assert deployment.account("overlay")["metadata"]["uid"] == uid


def test_a_fix_by_hand_outlasts_a_commit_and_an_up_while_its_app_is_paused(deployment):
    kube, new_role = deployment.kube, f"{ROLE}-2"
    deployment.up(addons=[deployment.addon()])
    wait_for_apps(published := deployment.live(), timeout=180)
    engine = published.gate.enter(published.where).engine
    pauses.pause(engine, deployment.application(), "INC-1")
    patch = json.dumps({"metadata": {"annotations": {ROLE_ANNOTATION: "by-hand"}}})
    kube.kubectl("patch", "serviceaccount", "controller", "-n", deployment.name, "-p", patch)
    wait_for(lambda: deployment.application()["status"]["sync"]["status"] == "OutOfSync")

    push(kube.sandbox.git_url, {"unrelated.txt": "a"})
    deployment.up(addons=[deployment.addon(role=new_role)])
    with pytest.raises(SyncFailed, match="controller is paused"):
        wait_for_apps(deployment.live(), timeout=180)
    assert deployment.account()["metadata"]["annotations"][ROLE_ANNOTATION] == "by-hand"
    assert deployment.application("root")["status"]["sync"]["status"] == "Synced"
    assert deployment.live().paused()["controller"]["reason"] == "INC-1"
    assert "controller is paused since 20" in next(deployment.live().remarks())
    assert Chain(deployment.live()).app_problems() == []

    pauses.resume(engine, deployment.application())
    assert deployment.wait_for_role(new_role)
    assert deployment.live().paused() == {}


def test_a_value_that_only_go_reads_bare_counts_as_synced(deployment):
    deployment.up(addons=[deployment.addon(values={"sign": "=", "time": "1:30", "merge": "a << b"})])
    wait_for_apps(deployment.live(), timeout=60)
    assert Chain(deployment.live()).app_problems() == []
