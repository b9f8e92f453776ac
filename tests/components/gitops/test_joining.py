"""Joining an Argo CD that a team runs already. The Argo CD is real, and so are its deletions."""

import base64
from itertools import count

import pytest

from bridge.errors import Refused
from stacks.contract.chain import Chain
from tests.support.deployment import ROLE, Deployment, actions, serve_charts
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

LOCAL = "https://kubernetes.default.svc"
CLUSTER_LABEL = {"argocd.argoproj.io/secret-type": "cluster"}
NAMES = (f"joining-{number}" for number in count())


@pytest.fixture(scope="module")
def teams_argocd(emulator):
    emulator.sandbox.up(kubernetes=["team"])
    kube = Kube(emulator.sandbox, "team")
    kube.install_argocd()
    serve_charts(kube)
    return kube


@pytest.fixture
def joining(teams_argocd):
    yield Deployment(next(NAMES), teams_argocd)
    kubectl = teams_argocd.kubectl
    kubectl("delete", "applicationset,application", "--all", "--namespace=argocd")
    kubectl("delete", "secret", "--namespace=argocd", "--selector=argocd.argoproj.io/secret-type=cluster")


def join(deployment, *, preview=False, role=ROLE, options=None, **settings):
    gitops = deployment.settings(**{"install": False, **settings})
    return deployment.up(
        preview=preview, options=options, gitops=gitops, addons=[deployment.addon(role=role)]
    )


def add_application_set(kube, clusters=None):
    """One that names its Applications after the cluster, as Argo CD's manual does."""
    source = {"repoURL": kube.sandbox.chart_repo_url, "chart": "controller", "targetRevision": "1.0.0"}
    destination = {"name": "{{name}}", "namespace": "default"}
    template = {
        "metadata": {"name": "{{name}}-shop"},
        "spec": {"project": "default", "source": source, "destination": destination},
    }
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": "shop", "namespace": "argocd"},
            "spec": {"generators": [{"clusters": clusters or {}}], "template": template},
        }
    )


def add_cluster_secret(kube, name):
    metadata = {"name": "theirs", "namespace": "argocd", "labels": CLUSTER_LABEL}
    data = {"name": name, "server": LOCAL}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
    return kube.get("secret", "theirs", "argocd")


def teams_apps(kube):
    metadata = (each["metadata"] for each in kube.list("application", "argocd"))
    return {each["name"]: each["uid"] for each in metadata if each["name"].endswith("-shop")}


def registered(kube):
    """By Secret, the name that it gives the cluster."""
    return {
        each["metadata"]["name"]: base64.b64decode(each["data"]["name"]).decode()
        for each in kube.list("secret", "argocd")
        if CLUSTER_LABEL.items() <= each["metadata"].get("labels", {}).items()
    }


def warnings(deployment):
    return " ".join(each.text for each in deployment.events if each.kind == "warning")


@pytest.mark.parametrize("install", [False, True], ids=["install false", "a Handoff with default settings"])
@pytest.mark.thorough
def test_the_built_in_name_is_kept_and_the_teams_applications_with_it(joining, install):
    kube = joining.kube
    add_application_set(kube)
    before = wait_for(lambda: teams_apps(kube))

    join(joining, install=install)
    joining.wait_for_role()

    assert registered(kube) == {f"{joining.name}-cluster": "in-cluster"}
    assert (warnings(joining), join(joining, install=install), joining.refresh()) == ("", [], [])
    joining.destroy()
    assert teams_apps(kube) == before
    assert list(before) == ["in-cluster-shop"]


def test_the_teams_own_secret_gets_no_second_and_our_apps_still_follow_the_handoff(joining):
    kube = joining.kube
    theirs = add_cluster_secret(kube, "prod-eu")
    add_application_set(kube)
    before = wait_for(lambda: teams_apps(kube))

    assert f"Secret/argocd/{joining.name}-cluster" not in actions(join(joining, preview=True))
    assert 'the Secret theirs registers this cluster already, as "prod-eu"' in warnings(joining)
    join(joining)
    joining.wait_for_role()
    changes = join(joining, role=f"{ROLE}-2")
    joining.wait_for_role(f"{ROLE}-2")

    assert [each.attributes for each in changes if each.address.startswith("ApplicationSet")] == [()]
    assert registered(kube) == {"theirs": "prod-eu"}
    assert joining.refresh() == []
    assert (teams_apps(kube), kube.get("secret", "theirs", "argocd")) == (before, theirs)
    kube.delete("secret", "theirs", "argocd")
    trails = Chain(joining.live()).trails()
    assert [each.path for each in trails if each.broken] == []


def test_an_application_set_for_every_other_cluster_does_not_gain_this_one(joining):
    add_application_set(joining.kube, {"selector": {"matchLabels": CLUSTER_LABEL}})

    join(joining)
    joining.wait_for_role()

    assert "the ApplicationSet shop would deploy to this cluster" in warnings(joining)
    assert (registered(joining.kube), teams_apps(joining.kube)) == ({}, {})


def test_an_application_set_that_selects_our_labels_is_named_in_the_plan(joining):
    add_application_set(joining.kube, {"selector": {"matchLabels": {"enable_controller": "true"}}})

    join(joining, preview=True)

    assert "the ApplicationSet shop selects the cluster Secret" in warnings(joining)


def test_a_cluster_that_was_registered_under_its_id_keeps_that_name(joining):
    kube, ours = joining.kube, {f"{joining.name}-cluster": joining.name}
    join(joining, install=True, root_app=False)
    add_application_set(kube)
    before = wait_for(lambda: teams_apps(kube))

    assert join(joining, root_app=False, preview=True, options={"cloud_only": True}) == []
    assert join(joining, root_app=False) == []
    assert (registered(kube), teams_apps(kube)) == (ours, before)

    join(joining, root_app=False, preview=True, register_as="other")
    assert f'shop will see "{joining.name}" renamed to "other"' in warnings(joining)

    kube.delete("secret", f"{joining.name}-cluster", "argocd")
    assert actions(joining.refresh()) == {f"Secret/argocd/{joining.name}-cluster": "create"}
    join(joining, root_app=False)
    assert registered(kube) == ours

    joining.destroy()
    assert f'shop will see "{joining.name}" renamed to "in-cluster"' in warnings(joining)


def test_a_namespace_without_the_teams_argo_cd_is_refused(joining):
    with pytest.raises(Refused, match=r"no Argo CD in the namespace argo\. For the one in argocd"):
        join(joining, preview=True, namespace="argo")


def test_our_secret_is_written_beside_the_teams_when_that_is_asked_for(joining):
    add_cluster_secret(joining.kube, "prod-eu")
    add_application_set(joining.kube)
    before = wait_for(lambda: teams_apps(joining.kube))
    join(joining)

    join(joining, register_as="prod-eu")

    assert (warnings(joining), teams_apps(joining.kube)) == ("", before)
    assert registered(joining.kube) == {"theirs": "prod-eu", f"{joining.name}-cluster": "prod-eu"}
    root = joining.kube.get("applicationset", f"{joining.name}-root", "argocd")
    assert [list(each) for each in root["spec"]["generators"]] == [["clusters"]]


@pytest.mark.thorough
def test_an_engine_that_is_there_is_not_installed_over(project, teams_argocd):
    kube = teams_argocd
    project.environ = kube.environ
    before = kube.get("configmap", "argocd-cm", "argocd")

    def configure(**gitops):
        bootstrap = {"repo": kube.sandbox.chart_repo_url, "version": "0.0.1"}
        access = {"kubeconfig": str(kube.kubeconfig), "context": kube.context}
        gitops = {"rootApp": False, "bootstrap": bootstrap, **gitops}
        project.configure({"dev": {"kubernetes": access, "gitops": gitops}})

    configure()
    for command in ("preview", "up"):
        assert "set `gitops: {install: false, namespace: argocd}`" in project.run(command, status=1).stderr
    assert kube.get("configmap", "argocd-cm", "argocd") == before
    assert kube.get("configmap", "dev-handoff", "argocd") is None

    configure(namespace="platform")
    assert "a second Argo CD, beside the one in the namespace argocd" in project.run("preview").stderr


@pytest.mark.long
def test_our_own_failed_install_is_finished_by_the_next_run(project):
    def configure(*extra):
        gitops = {"rootApp": False, "bootstrap": {"values": {"extraObjects": list(extra)}}}
        project.configure({"dev": {"sandbox": True, "kubernetes": {}, "gitops": gitops}})

    metadata = {"name": "more", "namespace": "not-there"}
    configure({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    assert "not-there" in project.run("up", status=1).stderr
    kube = Kube(project.sandbox, "dev")
    half_made = kube.get("configmap", "argocd-cm", "argocd")["metadata"]["uid"]

    configure()
    project.run("up")

    assert kube.get("configmap", "argocd-cm", "argocd")["metadata"]["uid"] == half_made
    assert '"status":"deployed"' in kube.helm("list", "--namespace=argocd", "--output=json")
