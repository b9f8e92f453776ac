"""The team's own module as the cluster, under `sandbox: true`."""

import shutil
from pathlib import Path

import pytest

from tests.support.sandbox import Kube

pytestmark = pytest.mark.slow


def test_the_sandbox_serves_a_cluster_under_whatever_name_its_module_gives_it(project):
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
    project.configure({"dev": cluster})

    project.run("up", "--wait")

    kube = Kube(project.sandbox, "named-by-the-module")
    assert kube.get("serviceaccount", "aws-load-balancer-controller", "kube-system")
    assert project.handoff()["cluster"]["endpoint"] == kube.endpoint
    for command in (["check"], ["values", "--check"], ["status"]):
        project.run(*command)
