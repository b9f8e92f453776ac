"""What a plan says, and refuses, before Kubernetes is upgraded."""

from unittest import mock

import pytest

from bridge.errors import Refused
from bridge.gate.upgrades import refuse_a_leap
from stacks.config import load
from stacks.fleet.session import Session
from stacks.fleet.versions import readiness
from tests.stacks.fleet.harness import change
from tests.support.charts import chart_repository

EKS, AKS = "module.eks.aws_eks_cluster.this[0]", "azurerm_kubernetes_cluster.this"


def upgrade(before, after, address=EKS, action="update"):
    key = "version" if address == EKS else "kubernetes_version"
    return [change(action, {key: before}, {key: after}, address=address)]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (upgrade("1.32", "1.34"), "Go to 1.33 first"),
        (upgrade("1.34", "1.33"), "cannot go back"),
        (upgrade("1.9.2", "1.11", AKS), "Go to 1.10 first"),
    ],
)
def test_a_leap_or_a_step_back_is_refused(changes, said):
    with pytest.raises(Refused, match=said):
        refuse_a_leap(changes)


def test_one_step_a_patch_and_a_new_cluster_are_not():
    refuse_a_leap([*upgrade("1.33", "1.34"), *upgrade("1.33.5", "1.33", AKS)])
    refuse_a_leap(upgrade("1.30", "1.34", action="replace"))


@pytest.mark.slow
def test_helm_judges_each_chart_at_its_pinned_version(project, tmp_path, closed_port):
    charts = [
        {"name": "metrics-server", "version": "1.0.0", "kubeVersion": ">=1.25.0-0 <1.34.0-0"},
        {"name": "metrics-server", "version": "2.0.0", "kubeVersion": "1.30 - 1.34"},
        {"name": "vpa", "version": "1.0.0"},
    ]

    def warnings(pin):
        project.write("stacks.lock", f"charts: {{metricsServer: {pin}, vpa: 1.0.0, gatekeeper: 1.0.0}}")
        with Session(config := load(project.path), mock.Mock()) as session:
            return list(readiness.warnings(session, config.clusters["dev"], upgrade("1.33", "1.34")))

    with chart_repository(tmp_path / "charts", *charts) as url:
        addons = {"metricsServer": {"repo": url}, "vpa": {"repo": url}}
        addons["gatekeeper"] = {"repo": f"http://{closed_port}"}
        project.configure({"dev": {"addons": addons, "gitops": {"repo": "https://git.invalid/x.git"}}})
        unfit, unreachable, silent = warnings("1.0.0")
        assert unfit.startswith("metricsServer 1.0.0 does not support Kubernetes 1.34")
        assert unreachable.startswith("not checked against Kubernetes 1.34: gatekeeper 1.0.0, as the chart")
        assert silent.endswith("vpa 1.0.0, as the chart names no kubeVersion.")
        assert not [each for each in warnings("2.0.0") if "metricsServer" in each]
