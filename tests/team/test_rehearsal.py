"""The team's own module as the cluster, under `sandbox: true`."""

import shutil
from pathlib import Path

import pytest

from tests.support.sandbox import Kube

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_a_cluster_of_any_name_is_served_and_one_approval_covers_its_replacement(project):
    shutil.copytree(Path(__file__).with_name("eks"), project.path / "eks")
    variables = {
        "name": "named-by-the-module",
        "kubernetes_version": "1.34",
        "vpc_id": "vpc-00000001",
        "subnet_ids": ["subnet-00000001", "subnet-00000002"],
        "include_oidc_root_ca_thumbprint": False,
    }
    cluster = {
        "sandbox": True,
        "modules": {"eks": {"source": "./eks", "vars": variables}},
        "aws": {"region": "us-east-1", "eks": {"existing": "${{ modules.eks.cluster_name }}"}},
        "addons": {"awsLoadBalancerController": True},
    }
    by_name = {"aws": {"region": "us-east-1", "eks": {"existing": variables["name"]}}}
    project.configure({"dev": cluster | by_name})
    assert "set aws.eks.existing to its output" in project.run("preview", status=1).stderr
    project.configure({"dev": cluster})

    project.run("up", "--wait")

    kube = Kube(project.sandbox, "named-by-the-module")
    assert kube.get("serviceaccount", "aws-load-balancer-controller", "kube-system")
    assert project.handoff()["cluster"]["endpoint"] == kube.endpoint
    for command in (["check"], ["values", "--check"], ["status"]):
        project.run(*command)

    project.configure({"dev": cluster | by_name})
    assert "does not wait for its load balancers" in project.run("preview").stderr

    variables["name"] = "renamed"
    project.configure({"dev": cluster | {"approvePlan": None}})
    plan = project.run("preview", "--json").cluster()
    assert "replacing the cluster ends every workload" in " ".join(plan["warnings"])
    project.run("up", "--wait", "--approve", plan["planId"])
    assert Kube(project.sandbox, "renamed").get(
        "serviceaccount", "aws-load-balancer-controller", "kube-system"
    )
