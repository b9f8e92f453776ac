"""The projects' own charts, at the catalog's versions, rendered by Helm with the values that we generate."""

import json
import os
from dataclasses import replace

import pytest

from bridge.toolchain import ARGOCD, require
from bridge.values import dotted, leaves
from components.catalog import builtin
from components.catalog.charts import IDENTITY_ANNOTATION
from tests.charts.harness import FOR_OPENSHIFT, KINDS, charts_on, pod_templates
from tests.charts.pull import pinned, version_in
from tests.components.aws.harness import assembled, every_addon, planned, render
from tests.support.programs import run

ROLE = "eks.amazonaws.com/role-arn"
PUBLIC = [name for name in every_addon() if not builtin()[name].packaged]
WITH_ROLE = [name for name, plan in planned(every_addon()).items() if "identity" in plan.variables]
OPTIONAL_PARTS = {"velero": {"deployNodeAgent": True}}
"""We set values for these too, so that they work once a user switches them on."""


def test_the_charts_are_at_the_catalogs_versions(real_charts):
    found = {chart: version_in(real_charts / chart) for chart in pinned()}
    assert found == {chart: version.removeprefix("v") for chart, (_, version) in pinned().items()}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_chart_reads_every_value_that_we_set_on_any_kind_of_cluster(real_charts, name):
    tried = set()
    for chart in (each for kind in KINDS for each in charts_on(kind).get(name, [])):
        paths = {keys for keys, value in leaves(chart.values) if keys and value not in ({}, [])}
        assert unread(real_charts, chart, {each for each in paths if (chart.chart, each) not in tried}) == []
        tried |= {(chart.chart, each) for each in paths}


def test_a_misspelt_value_is_found_even_in_a_chart_that_renders_at_random(real_charts):
    (chart,) = charts_on("eks")["awsLoadBalancerController"]
    misspelt = replace(chart, values=chart.values | {"vpcID": "vpc-1"})
    assert unread(real_charts, misspelt, {("vpcID",), ("vpcId",)}) == ["vpcID"]


def unread(real_charts, chart, paths):
    """Those of the values of which Helm says that another would make no difference."""

    def rendered(values):
        whole = replace(chart, values=values | OPTIONAL_PARTS.get(chart.chart, {}))
        return dict(leaves(render(real_charts / chart.chart, whole)))

    first = rendered(chart.values)
    if not paths:
        return []
    at_random = {keys for keys, value in rendered(chart.values).items() if first[keys] != value}

    def is_read(path):
        try:
            other = rendered(with_another(chart.values, path))
        except AssertionError as error:  # A schema that lists the choices.
            return "must be one of" in str(error)
        return any(first.get(keys) != other.get(keys) for keys in (first.keys() | other.keys()) - at_random)

    return sorted(dotted(each) for each in paths if not is_read(each))


def with_another(values, path):
    copy = parent = json.loads(json.dumps(values))
    for key in path[:-1]:
        parent = parent[key]
    match parent[path[-1]]:
        case None:
            del parent[path[-1]]
        case bool(flag):
            parent[path[-1]] = not flag
        case int(number):
            parent[path[-1]] = number + 1
        case text:
            parent[path[-1]] = f"{text}x"
    return copy


@pytest.mark.parametrize("name", PUBLIC)
def test_all_that_differs_between_two_renders_of_a_real_chart_is_ignored(real_charts, name, tmp_path):
    """Argo CD's own normalizer says what its settings leave of each object."""
    for chart in charts_on("eks")[name]:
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
def test_on_fargate_a_chart_keeps_off_the_kubelets_port_or_is_known_to_need_nodes(real_charts, name):
    chart, needs = charts_on("fargate")[name][0], builtin()[name].aws
    objects = render(real_charts / chart.chart, chart)
    assert "10250" not in {port for keys, port in leaves(objects) if keys[-1] == "containerPort"}
    # Prometheus is of use without its node exporter.
    if any(each["kind"] == "DaemonSet" for each in objects) and name != "kubePrometheusStack":
        assert needs.needs_nodes


@pytest.mark.parametrize("name", FOR_OPENSHIFT)
def test_on_openshift_no_pod_asks_for_what_restricted_v2_refuses(real_charts, name):
    (chart,) = charts_on("aro")[name]
    refused = {"runAsUser", "fsGroup", "hostPath", "hostPort", "hostNetwork", "hostPID", "privileged"}
    found = {
        f"{each['metadata']['name']}: {dotted(keys)}"
        for each in render(real_charts / chart.chart, chart)
        if each["kind"] in ("Deployment", "DaemonSet", "StatefulSet", "Job")
        for keys, value in leaves(each["spec"])
        if refused.intersection(keys) and value != "false"
    }
    # OpenShift applies no constraints in kube-system.
    assert not found or chart.namespace == "kube-system"


# The CloudWatch agent's chart has no way to annotate its pods.
@pytest.mark.parametrize("name", sorted({*WITH_ROLE} - {"awsCloudwatchMetrics"}))
def test_every_pod_that_has_the_role_starts_again_with_a_new_one(real_charts, name):
    chart, accounts = charts_on("eks")[name][0], planned(every_addon())[name].variables["service_accounts"]
    pods = pod_templates(render(real_charts / chart.chart, chart))
    holders = [each["metadata"] for each in pods if each["spec"].get("serviceAccountName") in accounts]
    assert {each["annotations"][IDENTITY_ANNOTATION] for each in holders} == {
        f"irsa arn:aws:iam::012345678901:role/{name}"
    }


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
