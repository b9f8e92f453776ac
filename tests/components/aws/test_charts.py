"""The values that addons get on EKS, and our own charts under Helm. `tests/charts` has the others."""

import pytest

from components.aws.addon_vars import defaults_for
from components.aws.preflight import sample_facts
from components.aws.settings import AwsSettings
from gitops import CHARTS
from tests.components.aws.harness import assembled, planned, render

IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"
SCHEME = "service.beta.kubernetes.io/aws-load-balancer-scheme"


def chart_of(name, settings=True, **others):
    return assembled(planned({name: settings, **others})[name]).charts[0]


def on_a_cluster(addons, *, from_scratch, **network):
    aws = AwsSettings.model_validate({"region": "us-west-2", "network": network, "eks": {}})
    facts = sample_facts("dev", aws, aws.eks)
    facts["aws"] |= defaults_for(aws, from_scratch)
    return planned(addons, aws, facts=facts)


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


def test_another_role_or_kind_of_identity_changes_the_pods():
    irsa, associated = (chart_of("karpenter", {"identity": each}).values for each in ("irsa", "podIdentity"))
    role = irsa["serviceAccount"]["annotations"]["eks.amazonaws.com/role-arn"]
    assert irsa["podAnnotations"] == {"gitops-bridge/identity": f"irsa {role}"}
    assert associated["podAnnotations"] == {"gitops-bridge/identity": f"podIdentity {role}"}
    assert "podAnnotations" not in chart_of("certManager").values


@pytest.mark.parametrize(
    ("from_scratch", "given", "is_on"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_what_would_change_a_running_cluster_is_a_default_for_new_ones_alone(from_scratch, given, is_on):
    options = {
        "awsEbsCsiDriver": {"defaultStorageClass": given},
        "awsGatewayApiController": {"admitLattice": given},
        "karpenter": {"isolatedVpc": given},
    }
    addons = on_a_cluster(options, from_scratch=from_scratch, natGateways="none")
    (storage,) = assembled(addons["awsEbsCsiDriver"]).charts[0].values["storageClasses"]
    assert storage["annotations"] == {IS_DEFAULT: "true" if is_on else "false"}
    assert addons["awsGatewayApiController"].variables["node_ingress"]["enabled"] is is_on
    controller, nodes = assembled(addons["karpenter"]).charts
    node_class = render(CHARTS / nodes.chart, nodes)[0]["spec"]
    assert controller.values["settings"]["isolatedVPC"] is is_on
    assert node_class.keys() & {"role", "instanceProfile"} == {"instanceProfile" if is_on else "role"}


def test_karpenter_is_not_isolated_behind_a_nat_gateway():
    karpenter = on_a_cluster({"karpenter": True}, from_scratch=True, natGateways="single")["karpenter"]
    assert "isolatedVPC" not in assembled(karpenter).charts[0].values["settings"]


@pytest.mark.parametrize(
    ("more", "arguments"),
    [
        ({}, {"zone-id-filter": ["Z1"]}),
        ({"version": "1.16.1"}, None),
        ({"version": "^1.17"}, {"zone-id-filter": ["Z1"]}),
        ({"role": {"arn": "arn:aws:iam::012345678901:role/wider"}}, None),
        ({"role": {"policyArns": ["arn:aws:iam::012345678901:policy/more-zones"]}}, None),
    ],
)
def test_external_dns_is_limited_to_the_zones_of_our_policy_if_its_chart_can_say_so(more, arguments):
    values = chart_of("externalDns", {"zoneIds": ["Z1"], **more}).values
    assert (values.get("extraArgs"), values["policy"]) == (arguments, "upsert-only")


def test_velero_is_told_its_cluster_in_the_form_that_its_chart_takes():
    newer, older = (chart_of("velero", {"version": each}).values for each in ("10.0.0", "9.1.2"))
    assert newer["configuration"]["extraEnvVars"] == [{"name": "AWS_CLUSTER_NAME", "value": "dev"}]
    assert "extraEnvVars" not in older["configuration"]


def test_ingress_asks_for_the_controllers_balancer_and_is_public_only_on_request():
    alone = chart_of("ingressNginx")
    default, public = (
        chart_of("ingressNginx", each, awsLoadBalancerController=True).values["controller"]["service"]
        for each in (True, {"scheme": "internet-facing"})
    )
    assert (alone.values, alone.ignore_differences) == ({}, [])
    assert default == {"loadBalancerClass": "service.k8s.aws/nlb", "annotations": {}}
    assert public["annotations"] == {SCHEME: "internet-facing"}


def test_an_ingress_gets_no_class_without_a_balancer_and_its_class_is_enforced_under_a_scheme():
    node_port = {"controller": {"service": {"type": "NodePort"}}}
    default, internal, behind_an_alb = (
        chart_of("ingressNginx", each, awsLoadBalancerController=True)
        for each in (True, {"scheme": "internal"}, {"values": node_port})
    )
    assert default.ignore_differences == [{"kind": "Service", "jsonPointers": ["/spec/loadBalancerClass"]}]
    assert internal.ignore_differences == []
    assert (behind_an_alb.values, behind_an_alb.ignore_differences) == (node_port, [])


def objects_of(name, **addons):
    """Those of the addon's packaged charts, by kind and name."""
    charts = [each for each in assembled(planned(addons)[name]).charts if each.packaged]
    objects = (each for chart in charts for each in render(CHARTS / chart.chart, chart))
    return {(each["kind"], each["metadata"]["name"]): each["spec"] for each in objects}


def test_each_node_pool_has_a_node_class_of_its_own_with_the_clusters_role():
    pools = {"gpu": {"taints": [{"key": "gpu", "effect": "NoSchedule"}], "diskSize": "200Gi"}, "spot": {}}
    found = objects_of("karpenter", karpenter={"nodePools": pools})
    assert sorted(found) == [
        (kind, name) for kind in ("EC2NodeClass", "NodePool") for name in ("default", *pools)
    ]
    gpu = found["NodePool", "gpu"]["template"]["spec"]
    assert (gpu["nodeClassRef"]["name"], gpu["taints"]) == ("gpu", pools["gpu"]["taints"])
    assert found["EC2NodeClass", "spot"] == found["EC2NodeClass", "default"] != found["EC2NodeClass", "gpu"]


def test_the_secret_stores_read_the_clusters_region_as_the_controller():
    found = objects_of(
        "clusterSecretStore", externalSecrets=True, clusterSecretStore={"namespaces": ["shop"]}
    )
    assert {name: each["provider"]["aws"] for (_, name), each in found.items()} == {
        "default": {"service": "SecretsManager", "region": "us-west-2"},
        "parameters": {"service": "ParameterStore", "region": "us-west-2"},
    }
    assert all(each["conditions"] == [{"namespaces": ["shop"]}] for each in found.values())


def test_an_issuer_answers_dns_challenges_in_the_zones_and_http_ones_elsewhere():
    issuers = {
        "public": {"email": "a@example.com", "ingressClass": "alb"},
        "own": {"spec": {"selfSigned": {}}},
    }
    found = objects_of("certManager", certManager={"zoneIds": ["Z1"], "clusterIssuers": issuers})
    dns, http = found["ClusterIssuer", "public"]["acme"]["solvers"]
    assert dns == {
        "selector": {"dnsZones": ["dev.example.com"]},
        "dns01": {"route53": {"region": "us-west-2"}},
    }
    assert http == {"http01": {"ingress": {"ingressClassName": "alb"}}}
    assert found["ClusterIssuer", "own"] == {"selfSigned": {}}
    with pytest.raises(AssertionError, match="has no way to answer a challenge"):
        objects_of("certManager", certManager={"clusterIssuers": {"public": {}}})
