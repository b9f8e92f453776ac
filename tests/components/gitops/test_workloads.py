"""When workloads are deleted and when they are not, under the real Argo CD."""

import json
import socket

import pytest

from bridge import Connection
from bridge.errors import Refused
from bridge.kube.errors import Blocked, KubeError, Unreachable
from components.gitops import SecretSettings
from components.parts import Addon, Chart
from tests.support.deployment import ROLE, actions
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.slow

NEW_ROLE = f"{ROLE}-2"


def hold(deployment, name, finalizers):
    patch = json.dumps({"metadata": {"finalizers": finalizers}})
    deployment.kube.kubectl(
        "patch", "serviceaccount", name, "-n", deployment.name, "--type=merge", "-p", patch
    )


def conditions(kube, kind, name):
    return " ".join(each["message"] for each in kube.get(kind, name, "argocd")["status"]["conditions"])


def test_no_accident_deletes_a_workload(deployment):
    name, kube, addons = deployment.name, deployment.kube, [deployment.addon()]
    deployment.up(addons=addons)
    uid = deployment.wait_for_role()
    secret = ("secret", f"{name}-cluster", "-n", "argocd")

    def unharmed():
        assert "deletionTimestamp" not in deployment.application()["metadata"]
        assert deployment.wait_for_role() == uid

    # A failed run, which was also to switch the addon off.
    broken = SecretSettings(namespace=name, type="kubernetes.io/tls", data={"a": "b"})
    with pytest.raises(KubeError):
        deployment.up(addons=[], secrets={"broken": broken})
    unharmed()

    # A document without its apps.
    values = json.loads(
        kube.get("secret", f"{name}-cluster", "argocd")["metadata"]["annotations"]["handoff_values"]
    )
    kube.kubectl("annotate", *secret, "--overwrite", f"handoff_values={json.dumps({**values, 'apps': {}})}")
    wait_for(lambda: deployment.application("root")["status"]["resources"][0]["requiresPruning"])
    unharmed()

    # A missing key.
    kube.kubectl("annotate", *secret, "handoff_values-")
    wait_for(lambda: "no entry for key" in conditions(kube, "applicationset", f"{name}-root"))
    unharmed()

    # A lost Secret.
    kube.kubectl("delete", *secret)
    wait_for(lambda: "no entry for key" not in conditions(kube, "applicationset", f"{name}-root"))
    assert deployment.application("root")
    unharmed()

    # A deleted ApplicationSet, which takes the root Application with it.
    kube.kubectl("delete", "applicationset", f"{name}-root", "-n", "argocd")
    wait_for(lambda: deployment.application("root") is None)
    unharmed()

    deployment.refresh()
    deployment.up(addons=[deployment.addon(role=NEW_ROLE)], cluster_name="renamed")
    assert deployment.wait_for_role(NEW_ROLE) == uid
    assert kube.get("configmap", f"{name}-handoff", "argocd") is None


@pytest.mark.thorough
def test_switching_off_drains_an_addon_but_app_false_does_not(deployment):
    first, second, third = (deployment.addon(name) for name in ("first", "second", "third"))
    deployment.up(addons=[first, second, third])
    uids = [deployment.wait_for_role(name=name) for name in ("first", "second", "third")]

    changes = actions(deployment.up(addons=[deployment.addon("second", app=False), third]))

    assert (changes["app.first"], changes["app.second"]) == ("delete", "forget")
    assert deployment.account("first") is None
    assert (deployment.application("first"), deployment.application("second")) == (None, None)

    deployment.up(addons=[second, third], gitops=deployment.settings(root_app=False))

    assert deployment.kube.get("applicationset", f"{deployment.name}-root", "argocd") is None
    assert (deployment.application("root"), deployment.application("third")) == (None, None)
    deployment.destroy()
    assert [deployment.wait_for_role(name=name) for name in ("second", "third")] == uids[1:]


@pytest.mark.thorough
def test_a_blocked_teardown_stops_in_order_and_resumes(deployment, tmp_path):
    leftovers = tmp_path / "leftovers"
    leftovers.write_text("load balancer k8s-shop-1a2b\n")
    deployment.leftovers = ["cat", str(leftovers)]
    deployment.up(addons=[deployment.addon(wave=-1), deployment.addon("shop", wave=1)])
    deployment.wait_for_role()
    deployment.wait_for_role(name="shop")
    hold(deployment, "shop", ["example.com/hold"])
    before = set(deployment.state)

    with pytest.raises(Blocked, match=rf"(?s)Application {deployment.name}-shop \(held by .*IAM included"):
        deployment.destroy(drain_timeout=6)
    assert deployment.account("shop")["metadata"]["finalizers"][0] == "example.com/hold"

    hold(deployment, "shop", [])
    wait_for(lambda: deployment.application("shop") is None)
    with pytest.raises(Blocked, match="- load balancer k8s-shop-1a2b"):
        deployment.destroy(drain_timeout=1)
    assert deployment.account("shop") is None
    assert "deletionTimestamp" not in deployment.application()["metadata"]
    assert set(deployment.state) == before

    leftovers.write_text("")
    deployment.destroy()
    assert deployment.account() is None
    kinds = "configmap,secret,application,applicationset"
    assert deployment.kube.kubectl("get", kinds, "-A", f"-lgitops-bridge/cluster={deployment.name}") == ""


def test_an_addon_that_is_switched_off_outlives_what_its_controller_made(deployment, tmp_path):
    leftovers = tmp_path / "leftovers"
    leftovers.write_text("node i-0a1b\n")
    deployment.up(addons=[deployment.addon(wave=-1, leftovers_command=["cat", str(leftovers)])])
    uid = deployment.wait_for_role()
    with pytest.raises(Blocked, match="- node i-0a1b"):
        deployment.up(options={"drain_timeout": 5})
    assert deployment.account()["metadata"]["uid"] == uid

    leftovers.write_text("")
    deployment.up()
    assert deployment.account() is None


def test_an_unreachable_cluster_needs_a_flag(deployment, tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(deployment.kube.kubeconfig.read_text())
    deployment.connection = Connection(kubeconfig=str(kubeconfig), context=deployment.kube.context)
    deployment.up(gitops=deployment.settings(root_app=False))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"https://127.0.0.1:{closed.getsockname()[1]}"
        kubeconfig.write_text(kubeconfig.read_text().replace(deployment.kube.endpoint, nowhere))

        with pytest.raises(Unreachable, match=r"(?s)cannot reach the cluster at .*--skip-unreachable"):
            deployment.destroy()
        deployment.destroy(skip_unreachable=True)

    assert deployment.state == {}


def test_an_application_of_someone_else_is_not_taken_over(deployment):
    metadata = {"name": f"{deployment.name}-controller", "namespace": "argocd"}
    spec = {"project": "default", "destination": {}}
    deployment.kube.apply(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
    )

    with pytest.raises(Refused, match="-controller exists and is not this cluster's"):
        deployment.up(addons=[deployment.addon()])
    deployment.destroy()

    assert deployment.application()
    deployment.kube.delete("application", metadata["name"], "argocd")


def test_an_engine_that_manages_itself_is_let_go_and_not_drained(deployment):
    chart = Chart("argo-cd", "argocd", deployment.kube.sandbox.chart_repo_url, "argo-cd", "0.0.1", {})
    deployment.up(addons=[Addon("argocd", {}, [chart])], gitops=deployment.settings(project="none-such"))
    labels = {"gitops-bridge/cluster": deployment.name}
    metadata = {"name": f"{deployment.name}-argo-cd", "namespace": "argocd", "labels": labels}
    # In a project that does not exist nothing syncs, so the shared Argo CD is safe whatever happens.
    spec = {"project": "none-such", "destination": {}}
    held = {**metadata, "finalizers": ["example.com/hold"]}
    deployment.kube.apply(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": held, "spec": spec}
    )

    with pytest.raises(Blocked, match="to let go of argo-cd"):
        deployment.destroy(drain_timeout=10)

    assert deployment.application("argo-cd")["metadata"]["finalizers"] == ["example.com/hold"]
