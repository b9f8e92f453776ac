"""The sandbox's Argo CD syncs the projects' own charts, one after the other, into one cluster."""

import json
from dataclasses import replace

import pytest

from components.catalog.templates import overlay
from gitops import CHART_OF_CHARTS, CHARTS
from stacks.sandbox import Sandbox
from tests.components.aws.harness import assembled, every_addon, planned
from tests.support.programs import helm_template
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

ISSUERS = {"public": {"email": "a@example.com", "ingressClass": "alb"}}
OPTIONS = {
    "certManager": {"zoneIds": ["Z1"], "clusterIssuers": ISSUERS},
    "karpenter": {"nodePools": {"gpu": {}}},
}
ADDONS = {name: assembled(each).charts for name, each in planned(every_addon() | OPTIONS).items()}
IN_ORDER = sorted(ADDONS, key=lambda name: (ADDONS[name][0].wave, name))
ALL_IS_HEALTHY = json.dumps({"*": {"health.lua": 'return {status = "Healthy"}'}})
"""No pod runs, and a sync would wait for its hooks' Jobs, and for what comes before those."""


@pytest.fixture(scope="module")
def running_cluster(real_charts, tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("charts"))
    try:
        folders = {each.name: each for each in (*real_charts.iterdir(), *CHARTS.iterdir()) if each.is_dir()}
        sandbox.up(kubernetes=["charts"], charts=folders)
        kube = Kube(sandbox, "charts")
        kube.install_argocd("engine", {"configs": {"cm": {"resource.customizations": ALL_IS_HEALTHY}}})
        yield kube
    finally:
        sandbox.down()


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    let_go(running_cluster)


@pytest.mark.parametrize("name", IN_ORDER)
def test_an_addon_syncs_and_stays_so_when_it_is_rendered_again(cluster, name):
    for chart in sorted(ADDONS[name], key=lambda each: each.wave):
        last = synced(cluster, chart)
        cluster.kubectl("annotate", *application(chart), "argocd.argoproj.io/refresh=hard")
        status = wait_for(lambda chart=chart: once_refreshed(cluster, chart), "a refresh")
        assert (out_of_sync(status), status["operationState"]["startedAt"]) == ([], last["startedAt"])
        let_go(cluster)


def test_an_ingress_that_runs_keeps_its_load_balancer_and_a_new_one_gets_the_controllers(cluster):
    (chart,) = ADDONS["ingressNginx"]
    new = replace(chart, release="newer", namespace="newer")
    marked = overlay(chart.values, {"controller": {"service": {"annotations": {"synced": "again"}}}})
    running = replace(chart, release="older", namespace="older", values=marked)
    synced(cluster, replace(running, values={}, ignore_differences=[]))
    before = cluster.get("service", "older-ingress-nginx-controller", "older")
    for each in (running, new):
        synced(cluster, each)
        let_go(cluster)

    kept, made = (cluster.get("service", f"{e}-ingress-nginx-controller", e) for e in ("older", "newer"))
    assert kept["metadata"]["annotations"]["synced"] == "again"
    assert (kept["metadata"]["uid"], kept["spec"]) == (before["metadata"]["uid"], before["spec"])
    assert made["spec"]["loadBalancerClass"] == "service.k8s.aws/nlb"


def application(chart):
    return "applications.argoproj.io", chart.release, "--namespace=engine"


def synced(cluster, chart):
    """By way of the chart-of-charts, so with the options that users get. Returns the last operation."""
    app = {
        "application": chart.release,
        "namespace": chart.namespace,
        "repo": cluster.sandbox.git_url,
        "path": chart.chart,
        "version": "main",
        "values": chart.values,
        "ignoreDifferences": chart.ignore_differences,
    }
    gitops = {
        "enabled": [chart.release],
        "namespace": "engine",
        "clusterId": "charts",
        "project": "default",
        "destination": {"server": "https://kubernetes.default.svc"},
    }
    values = {"apps": {chart.release: app}, "gitops": gitops}
    (manifest,) = helm_template("root", CHART_OF_CHARTS, values, "--skip-schema-validation")
    cluster.apply(manifest)

    def has_ended():
        state = cluster.get(*application(chart)[:2], "engine")["status"]
        errors = [each["message"] for each in state.get("conditions", []) if each["type"].endswith("Error")]
        if errors:  # As while Argo CD has yet to learn the schema of a new CRD.
            raise LookupError(errors)
        operation = state["operationState"]
        assert operation.get("retryCount", 0) < 3, operation["message"]
        is_current = operation["syncResult"]["source"] == manifest["spec"]["source"]
        if not (is_current and operation["phase"] == "Succeeded"):
            raise LookupError(operation["message"])
        if differing := out_of_sync(state):
            raise LookupError(differing)
        return operation

    return wait_for(has_ended, f"{chart.release} to sync", seconds=600)


def out_of_sync(status):
    return [each["name"] for each in status["resources"] if each.get("status") == "OutOfSync"]


def once_refreshed(cluster, chart):
    found = cluster.get(*application(chart)[:2], "engine")
    return "argocd.argoproj.io/refresh" not in found["metadata"]["annotations"] and found["status"]


def let_go(cluster):
    """Their objects stay, but for those that would send requests to pods that do not run."""
    cluster.kubectl("delete", "applications.argoproj.io", "--namespace=engine", "--all")
    cluster.kubectl("delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--all")
    cluster.kubectl("delete", "apiservices", "--selector=!kube-aggregator.kubernetes.io/automanaged")
