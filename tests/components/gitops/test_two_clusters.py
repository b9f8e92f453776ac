"""What needs a second API server: spokes of a hub, and CRDs that the shared cluster must not get."""

import json
from dataclasses import replace

import pytest
import yaml

from bridge import Connection
from bridge.errors import BridgeError, Refused
from bridge.toolchain import HELM, Package, install, require
from components.gitops import AppSettings, Hub
from gitops import CHART_OF_CHARTS
from gitops.render import render
from gitops.spec import Generator, Spoke
from gitops.text import to_yaml
from tests.support.deployment import ROLE, Deployment, actions, plan
from tests.support.programs import run
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

FLUX = Package("flux", "2.8.8")


@pytest.fixture(scope="module")
def second(argocd):
    argocd.sandbox.up(kubernetes=["second"])
    return Kube(argocd.sandbox, "second")


@pytest.fixture
def third(argocd):
    """With an Argo CD of its own, which is stopped afterwards to spare the other tests its load."""
    argocd.sandbox.up(kubernetes=["third"])
    cluster = Kube(argocd.sandbox, "third")
    cluster.install_argocd()
    yield cluster
    cluster.helm("uninstall", "argocd", "--namespace=argocd")


def flux(kube, *arguments):
    return run(install(FLUX) / "bin" / "flux", f"--context={kube.context}", *arguments, env=kube.environ)


def install_crds(kube, documents):
    kube.apply(*(each for each in documents if each and each["kind"] == "CustomResourceDefinition"))

    def established(crd):
        return {each["type"]: each["status"] for each in crd["status"]["conditions"]}["Established"] == "True"

    wait_for(lambda: all(map(established, kube.list("crd"))), "the CRDs")


def as_hub(kube, name):
    return Hub(name=name, connection=Connection(kubeconfig=str(kube.kubeconfig), context=kube.context))


def test_a_context_that_leads_to_another_cluster_is_refused(deployment, second, tmp_path):
    kubeconfig, settings = tmp_path / "kubeconfig", deployment.settings(engine="none")
    document = yaml.safe_load(second.kubeconfig.read_text())

    def point_at(kube):
        (context,) = (each for each in document["contexts"] if each["name"] == kube.context)
        kubeconfig.write_text(yaml.safe_dump({**document, "contexts": [{**context, "name": "prod"}]}))

    deployment.connection = Connection(kubeconfig=str(kubeconfig), context="prod")
    point_at(deployment.kube)
    deployment.up(gitops=settings)
    point_at(second)
    both = f"{deployment.kube.endpoint} .* but this run reaches {second.endpoint} .*--accept-new-world"
    for attempt in (
        deployment.refresh,
        deployment.destroy,
        lambda: deployment.up(gitops=settings, custom={"a": 1}),
    ):
        with pytest.raises(Refused, match=both):
            attempt()

    deployment.up(gitops=settings, options={"accept_new_world": True})
    assert second.get("configmap", f"{deployment.name}-handoff", "gitops")
    assert deployment.refresh() == []


def test_a_spoke_is_deployed_by_its_hub_and_leaves_it_alone_when_destroyed(argocd, second):
    link = as_hub(argocd, "hub")
    hub, leaving, staying = (
        Deployment("hub", argocd),
        Deployment("leaving", second),
        Deployment("staying", second),
    )
    hub.up(addons=[hub.addon()])
    for spoke in (leaving, staying):
        spoke.up(addons=[spoke.addon()], hub=link)
    uids = [each.wait_for_role() for each in (hub, staying, leaving)]

    assert argocd.get("namespace", "leaving") is None
    assert second.get("namespace", "argocd") is None
    assert "bearerToken" not in repr(leaving.state)
    assert leaving.refresh() == []

    argocd.kubectl("delete", "secret", "leaving-cluster", "-n", "argocd")
    with pytest.raises(Refused, match="has lost the Secret leaving-cluster"):
        leaving.destroy()
    leaving.refresh()
    leaving.up(addons=[leaving.addon()], hub=link)
    leaving.destroy()

    assert leaving.account() is None
    ours = "-lgitops-bridge/cluster=leaving"
    assert argocd.kubectl("get", "configmap,secret,application,applicationset", "-A", ours) == ""
    assert second.kubectl("get", "secret,serviceaccount,clusterrolebinding", "-A", ours) == ""
    assert [each.wait_for_role() for each in (hub, staying)] == uids[:2]
    assert argocd.get("application", "staying-controller", "argocd")
    staying.destroy()
    hub.destroy()


@pytest.mark.thorough
def test_a_spoke_keeps_its_workloads_as_it_moves_to_another_hub(argocd, second, third):
    spoke, ours = Deployment("moving", second), "-lgitops-bridge/cluster=moving"
    spoke.up(addons=[spoke.addon()], hub=as_hub(argocd, "old"))
    uid = spoke.wait_for_role()

    changes = spoke.up(addons=[spoke.addon(role=f"{ROLE}-2")], hub=as_hub(third, "new"))

    assert actions(changes)["app.controller"] == "update"
    assert spoke.wait_for_role(f"{ROLE}-2") == uid
    assert argocd.kubectl("get", "configmap,secret,application,applicationset", "-A", ours) == ""
    assert spoke.refresh() == []
    spoke.destroy()
    assert spoke.account() is None
    assert third.kubectl("get", "configmap,secret,application,applicationset", "-A", ours) == ""


def test_flux_accepts_its_objects_and_resolves_their_values(second):
    install_crds(second, yaml.safe_load_all(flux(second, "install", "--export")))
    deployment = Deployment("flux", second)
    gitops = deployment.settings(engine="flux", repositories={"git": {"url": second.sandbox.git_url}})
    values = {"account": "012345678901", "flag": "no", "port": 443}
    addon = deployment.addon(values=values)
    apps = {"shop": AppSettings(path="apps/shop")}

    deployment.up(gitops=gitops, addons=[addon], apps=apps)

    resolved = flux(second, "debug", "helmrelease", "flux-controller", "--show-values")
    assert yaml.safe_load(resolved).items() >= values.items()
    assert second.get("helmrelease", "flux-shop", "flux-system")["spec"]["dependsOn"] == [
        {"name": "flux-controller"}
    ]
    assert second.get("gitrepository", "flux-shop", "flux-system")["spec"]["secretRef"] == {
        "name": "flux-repo-git"
    }
    assert deployment.refresh() == []

    # No controller runs, so a finalizer of the test's shows the state in which Flux would meet the deletion.
    held = ("helmrelease", "flux-controller", "-n", "flux-system", "--type=merge", "-p")
    second.kubectl("patch", *held, json.dumps({"metadata": {"finalizers": ["example.com/hold"]}}))
    with pytest.raises(BridgeError, match="to let go of controller"):
        deployment.up(
            gitops=gitops, addons=[replace(addon, app=False)], apps=apps, options={"drain_timeout": 0.5}
        )
    assert second.get("helmrelease", "flux-controller", "flux-system")["spec"]["suspend"] is True
    second.kubectl("patch", *held, json.dumps({"metadata": {"finalizers": None}}))

    assert actions(deployment.up(gitops=gitops, addons=[replace(addon, app=False)]))["app.shop"] == "delete"
    assert second.kubectl("get", "helmrelease,gitrepository,helmrepository", "-A") == ""


@pytest.mark.thorough
def test_argo_cds_real_crds_accept_everything_that_we_render(second, shared):
    install_crds(
        second, (yaml.safe_load(path.read_text()) for path in (shared / "crds" / "argocd").iterdir())
    )
    generator = Generator(image="python", script="", interval=30)
    plans = [
        plan(namespace="default", **each)
        for each in ({}, {"route": "git", "spoke": Spoke()}, {"route": "configMap", "generator": generator})
    ]

    for each in plans:
        children = run(
            require(HELM),
            "template",
            CHART_OF_CHARTS,
            "--values=-",
            env=second.environ,
            stdin=to_yaml(each.values),
        )
        manifests = "---\n".join([*map(to_yaml, render(each).engine), children])
        accepted = second.kubectl(
            "apply", "--server-side", "--dry-run=server", "--validate=strict", "-f-", stdin=manifests
        )
        assert "applicationset.argoproj.io/dev-root" in accepted
        assert "application.argoproj.io/dev-karpenter" in accepted
