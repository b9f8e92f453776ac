"""From a cluster's settings to the charts and folders that the sandbox serves."""

import pytest

import gitops
from components.catalog import builtin
from components.gitops.engines import ENGINES
from stacks.config import ClusterConfig
from stacks.sandbox import ServiceAccount, fleet


def cluster(**settings):
    return ClusterConfig.model_validate({"name": "dev", "id": "dev", "sandbox": True, **settings})


def versions(stand_ins, chart):
    return {each.version for each in stand_ins if each.chart == chart}


def test_every_version_that_a_run_may_ask_for_has_a_stand_in():
    settings = cluster(
        addons={"karpenter": {"version": "1.0.1"}, "awsLoadBalancerController": {"enabled": False}},
        apps={"orders": {"repo": "https://charts.example.com", "chart": "orders", "version": "2.0.0"}},
        gitops={"bootstrap": {"version": "9.0.1"}},
    )

    served = list(fleet.stand_ins(settings, {"karpenter": "1.0.2", "gitops.argocd": "9.0.2"}))

    assert {each.chart for each in served} == {"argo-cd", "karpenter", "orders"}
    assert versions(served, "karpenter") == {"1.0.1", "1.0.2", builtin()["karpenter"].version}
    assert versions(served, "argo-cd") == {"9.0.1", "9.0.2", ENGINES["argocd"].version}


@pytest.mark.parametrize(
    ("cloud", "name"),
    [
        ({"kubernetes": {}}, "dev"),
        ({"aws": {"eks": {}}}, "dev"),
        ({"aws": {"eks": {"name": "blue"}}}, "blue"),
        ({"aws": {"eks": {"existing": "old"}}}, "old"),
        ({"azure": {"aro": {"name": "blue"}}}, "blue"),
        ({"azure": {"aro": {"existing": "old"}}}, "old"),
    ],
)
def test_an_api_server_has_the_name_that_its_cloud_knows_the_cluster_by(cloud, name):
    assert fleet.api_server_name(cluster(**cloud)) == name


def test_a_users_own_addon_reads_its_own_value_paths():
    definition = {
        "chart": "mine",
        "repo": "https://charts.example.com",
        "version": "1.0.0",
        "namespace": "mine",
        "serviceAccounts": [{"name": "mine", "path": "agent.sa"}],
    }
    settings = cluster(catalog={"mine": definition}, addons={"mine": {}}, gitops={"engine": "none"})

    [stand_in] = fleet.stand_ins(settings, {})

    assert stand_in.service_accounts == (
        ServiceAccount(("agent", "sa", "name"), ("agent", "sa", "annotations")),
    )


def test_the_projects_charts_beat_the_packaged_ones(tmp_path):
    settings = cluster(gitops={"path": "deploy", "route": "git"}, apps={"web": {"path": "apps/web"}})
    assert dict(fleet.folders(tmp_path, settings))["gitops/chart-of-charts"] == gitops.CHART_OF_CHARTS
    for folder in ("deploy/chart-of-charts", "deploy/values", "apps/web"):
        (tmp_path / folder).mkdir(parents=True)

    served = dict(fleet.folders(tmp_path, settings))

    assert served["gitops/chart-of-charts"] == tmp_path / "deploy" / "chart-of-charts"
    assert served["gitops/values"] == tmp_path / "deploy" / "values"
    assert served["gitops/charts/karpenter-nodes"] == gitops.CHARTS / "karpenter-nodes"
    assert served["apps/web"] == tmp_path / "apps" / "web"
