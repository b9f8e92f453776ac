"""Generated values, rendered by Helm: with our own charts, and with the projects' where they are at hand."""

import json
import os

import pytest
import yaml

from bridge.toolchain import ARGOCD, require
from bridge.values import leaves
from components.aws.settings import AwsSettings
from components.catalog import builtin
from gitops import CHARTS
from stacks.sandbox import Sandbox
from tests.components.aws.harness import assembled, every_addon, planned, render
from tests.support.programs import run
from tests.support.sandbox import Kube

ROLE = "eks.amazonaws.com/role-arn"
PUBLIC = [name for name in every_addon() if not builtin()[name].packaged]
WITH_ROLE = [name for name, plan in planned(every_addon()).items() if "identity" in plan.variables]


def karpenter_nodes(**settings):
    _, chart = assembled(planned({"karpenter": settings})["karpenter"]).charts
    return {each["kind"]: each["spec"] for each in render(CHARTS / chart.chart, chart)}


def test_karpenter_gets_a_pinned_image_and_the_clusters_subnets_by_id():
    specs = karpenter_nodes()
    node_class = specs["EC2NodeClass"]
    assert node_class["role"] == "the-node_role_name"
    assert node_class["amiSelectorTerms"] == [{"alias": "al2023@v20260714"}]
    assert node_class["subnetSelectorTerms"] == [{"id": f"subnet-{digit * 17}"} for digit in "012"]
    assert node_class["securityGroupSelectorTerms"] == [{"id": f"sg-{'0' * 17}"}]
    assert specs["NodePool"]["template"]["spec"]["nodeClassRef"]["name"] == "default"


def test_the_default_node_pool_can_be_changed_piece_by_piece():
    requirements = {"karpenter.sh/capacity-type": {"values": ["spot"]}, "kubernetes.io/arch": False}
    specs = karpenter_nodes(nodes={"requirements": requirements, "nodeClass": {"userData": "a: {{ b }}\n"}})
    found = {each["key"]: each["values"] for each in specs["NodePool"]["template"]["spec"]["requirements"]}
    assert found["karpenter.sh/capacity-type"] == ["spot"]
    assert "kubernetes.io/arch" not in found
    assert "karpenter.k8s.aws/instance-category" in found
    assert specs["EC2NodeClass"]["userData"] == "a: {{ b }}\n"


def test_fargate_logging_is_where_fargate_looks_for_it():
    settings = {"fargateFluentbit": {"podExecutionRoleName": "pods"}}
    (chart,) = assembled(planned(settings)["fargateFluentbit"]).charts
    namespace, config = render(CHARTS / chart.chart, chart)
    assert namespace["metadata"] == {"name": "aws-observability", "labels": {"aws-observability": "enabled"}}
    assert config["metadata"] == {"name": "aws-logging", "namespace": "aws-observability"}
    assert "    log_group_name the-log_group_name\n" in config["data"]["output.conf"]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_real_chart_reads_every_generated_value(real_charts, name):
    for chart in assembled(planned(every_addon())[name]).charts:
        if chart.packaged:
            continue
        rendered = json.dumps(render(real_charts / chart.chart, chart))
        defaults = dict(leaves(yaml.safe_load((real_charts / chart.chart / "values.yaml").read_text())))
        for keys, value in leaves(chart.values):
            assert (
                str(value) in rendered if isinstance(value, str) else keys in defaults or keys[-1] in rendered
            )


@pytest.mark.parametrize("name", PUBLIC)
def test_all_that_differs_between_two_renders_of_a_real_chart_is_ignored(real_charts, name, tmp_path):
    """Argo CD's own normalizer says what its settings leave of each object."""
    for chart in (each for each in assembled(planned(every_addon())[name]).charts if not each.packaged):
        renders = zip(*(render(real_charts / chart.chart, chart) for _ in range(2)), strict=True)
        for pair in (each for each in renders if each[0] != each[1]):
            first, second = (without_the_ignored(each, chart.ignore_differences, tmp_path) for each in pair)
            assert first == second
            assert pair[0]["metadata"]["name"] in first


def without_the_ignored(manifest, ignored, folder):
    group, kind = manifest["apiVersion"].rpartition("/")[0], manifest["kind"]
    (rule,) = (
        each
        for each in ignored
        if (each.get("group", ""), each["kind"]) == (group, kind)
        and each.get("name") in (None, manifest["metadata"]["name"])
    )
    key = f"resource.customizations.ignoreDifferences.{group}_{kind}".replace("._", ".")
    settings = {"metadata": {"name": "argocd-cm", "namespace": "default"}, "data": {key: json.dumps(rule)}}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "object.json").write_text(json.dumps(manifest))
    words = ["admin", "settings", "resource-overrides", "ignore-differences", "object.json"]
    # It shows the object with and without them, by way of this program.
    environ = {"HOME": str(folder), "KUBECTL_EXTERNAL_DIFF": "tail -qn+1", "PATH": os.environ["PATH"]}
    shown = run(require(ARGOCD), *words, "--argocd-cm-path=settings.json", env=environ, cwd=folder)
    return shown.rpartition("apiVersion: " + manifest["apiVersion"])[2]


@pytest.mark.parametrize("name", PUBLIC)
def test_on_fargate_no_real_chart_listens_on_the_kubelets_port(real_charts, name):
    eks = {"fargateProfiles": {"all": {"selectors": [{"namespace": "*"}]}}}
    aws = AwsSettings.model_validate({"region": "us-west-2", "eks": eks})
    chart = assembled(planned(every_addon(), aws)[name]).charts[0]
    ports = {
        port for keys, port in leaves(render(real_charts / chart.chart, chart)) if keys[-1] == "containerPort"
    }
    assert "10250" not in ports


def test_a_port_moves_only_where_the_addon_runs_on_fargate():
    eks = {"nodeGroups": {"a": {}}, "fargateProfiles": {"a": {"selectors": [{"namespace": "cert-*"}]}}}
    aws = AwsSettings.model_validate({"region": "us-west-2", "eks": eks})
    addons = planned({"certManager": True, "metricsServer": True}, aws)
    values = {name: assembled(each).charts[0].values for name, each in addons.items()}
    assert (values["certManager"]["webhook"], values["metricsServer"]) == ({"securePort": 10260}, {})


def test_what_a_user_gives_is_not_ignored():
    own = {"kind": "Service", "jsonPointers": ["/spec/clusterIP"]}
    settings = {"values": {"grafana": {"adminPassword": "a"}}, "ignoreDifferences": [own]}
    default, given = (
        assembled(planned({"kubePrometheusStack": each})["kubePrometheusStack"]).charts[0]
        for each in (True, settings)
    )
    assert default.ignore_differences[0] == {"kind": "Secret", "jsonPointers": ["/data/admin-password"]}
    assert given.ignore_differences == [own]


@pytest.mark.parametrize("overrides", [{}, {"namespace": "elsewhere", "serviceAccount": "renamed"}])
@pytest.mark.parametrize("name", WITH_ROLE)
def test_a_role_trusts_exactly_the_accounts_that_the_real_chart_gives_it_to(real_charts, name, overrides):
    given = every_addon()[name]
    plan = planned(every_addon() | {name: overrides | ({} if given is True else given)})[name]
    chart = assembled(plan).charts[0]
    objects = render(real_charts / chart.chart, chart)

    accounts = [each["metadata"] for each in objects if each["kind"] == "ServiceAccount"]
    holders = {
        (each.get("namespace", chart.namespace), each["name"])
        for each in accounts
        # Velero copies the annotation to a hook that only updates CRDs, and needs no role.
        if ROLE in (each.get("annotations") or {}) and "helm.sh/hook" not in each["annotations"]
    }
    assert holders == {(plan.variables["namespace"], each) for each in plan.variables["service_accounts"]}
    in_use = {value for keys, value in leaves(objects) if keys[-1] == "serviceAccountName"}
    assert in_use >= set(plan.variables["service_accounts"])


@pytest.mark.slow
def test_karpenters_own_crds_accept_the_default_nodes(real_charts, tmp_path):
    taints = [{"key": "batch", "effect": "NoSchedule"}]
    nodes = {"tags": {"team": "a"}, "labels": {"pool": "default"}, "taints": taints}
    _, chart = assembled(planned({"karpenter": {"nodes": nodes}})["karpenter"]).charts
    sandbox = Sandbox(tmp_path)
    try:
        sandbox.up(kubernetes=["crds"])
        kube = Kube(sandbox, "crds")
        kube.kubectl("apply", "--server-side", "--filename", str(real_charts / "karpenter" / "crds"))
        kube.kubectl("wait", "crd", "--all", "--for=condition=Established")
        manifests = kube.helm(
            "template", str(CHARTS / chart.chart), "--values=-", stdin=json.dumps(chart.values)
        )
        made = kube.kubectl("create", "--validate=strict", "--output=name", "--filename=-", stdin=manifests)
    finally:
        sandbox.down()
    assert made.split() == ["ec2nodeclass.karpenter.k8s.aws/default", "nodepool.karpenter.sh/default"]
