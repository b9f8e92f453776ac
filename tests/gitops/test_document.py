"""The handoff document and its renderings, with no engine."""

import json
import re

import pytest
from pydantic import ValidationError

from components.gitops import AppSettings, GitOpsSettings
from gitops import CHART_OF_CHARTS, HandoffError, json_schema, path_problem
from gitops.flat import AddonNames
from gitops.limits import own_name
from gitops.render import render
from gitops.schema import values_schema
from gitops.spec import Generator, Release, Spoke
from gitops.unknown import UNKNOWN
from tests.components.azure.harness import ACCOUNT
from tests.support.deployment import AWS, ROLE, plan


def objects(**changes):
    return {each["kind"]: each for each in render(plan(**changes)).engine}


def test_the_cluster_secret_has_gitops_bridges_keys_and_comes_last():
    names = {"karpenter": AddonNames(keys={"queueName": "sqs_queue_name"})}
    secret = render(plan(addon_names=names, labels={"tier": "edge"})).engine[-1]

    assert secret["metadata"]["labels"] == {
        "argocd.argoproj.io/secret-type": "cluster",
        "gitops-bridge/cluster": "dev",
        "cluster_name": "dev",
        "aws_cluster_name": "dev",
        "environment": "test",
        "enable_argocd": "false",
        "enable_karpenter": "true",
        "tier": "edge",
    }
    assert secret["metadata"]["annotations"].items() >= {
        ("aws_account_id", "012345678901"),
        ("aws_vpc_id", "vpc-0a1b"),
        ("karpenter_iam_role_arn", ROLE),
        ("karpenter_sqs_queue_name", "q"),
        ("addons_repo_basepath", "gitops/"),
    }


def test_a_release_that_terraform_owns_is_offered_to_no_one_else():
    owned = plan(
        releases=[Release(name="k", namespace="n", owner="terraform", version="1", addon="karpenter")]
    )

    assert owned.values["apps"] == {}
    assert render(owned).engine[-1]["metadata"]["labels"]["enable_karpenter"] == "false"


def test_keys_are_never_renamed_in_the_document_and_are_identifiers_when_flat():
    custom = {
        "my-name": 1,
        "tags": {"kubernetes.io/role": "elb"},
        "vpcId": "v",
        "zoneIDs": ["a"],
        "x" * 90: 0,
    }
    data = objects(facts={"custom": custom})["ConfigMap"]["data"]

    assert json.loads(data["handoff_json"])["custom"] == custom
    assert (data["custom_tags_kubernetes_io_role"], data["custom_zone_ids"]) == ("elb", '["a"]')
    assert all(re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", key) for key in data)


def test_a_null_is_left_out_unless_it_is_inside_a_value():
    document = plan(facts={"aws": {**AWS, "vpcId": None}, "custom": {"a": None, "b": {"c": None}}}).document

    assert "vpcId" not in document["aws"]
    assert document["custom"] == {"b": {"c": None}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"facts": {"custom": {"vpcId": 1, "vpc_id": 2}}},
            "custom.vpcId and custom.vpc_id are both the flat key",
        ),
        ({"facts": {"aws": {**AWS, "region": None}}}, "aws.region is required, but is null or missing"),
        (
            {"facts": {"aws": {**AWS, "accountId": 12345678901}}},
            "aws.accountId is 12345678901, of the wrong type",
        ),
        ({"facts": {"aws": {**AWS, "vpcId": "subnet-1"}}}, "aws.vpcId is 'subnet-1'"),
        (
            {"facts": {"addons": {"a": {"roleArn": "arn:aws:sqs:us-west-2:012345678901:q"}}}},
            "addons.a.roleArn",
        ),
        ({"facts": {"custom": {"q": "orders"}}, "custom_types": {"q": "queueUrl"}}, "custom.q is 'orders'"),
        ({"facts": {"custom": {"n": True}}, "custom_types": {"n": "integer"}}, "custom.n is True"),
        (
            {"facts": {"custom": {"q": None}}, "custom_types": {"q": "arn"}},
            "custom.q is declared as arn, but is null",
        ),
        ({"labels": {"team": "x" * 64}}, "Secret dev-cluster, label team"),
        (
            {"facts": {"custom": {"big": "x" * 300 * 1024}}},
            "annotations of Secret .* largest value is custom.big",
        ),
        (
            {"values": {"big": "x" * 1126 * 1024}},
            "data of ConfigMap .* largest value is apps.karpenter.values.big",
        ),
        ({"repo": None}, "gitops.repo is needed"),
    ],
)
def test_a_bad_handoff_is_refused_by_key(changes, message):
    with pytest.raises(HandoffError, match=message):
        render(plan(**changes))


def test_an_unknown_value_has_any_type():
    facts = {"aws": {**AWS, "vpcId": UNKNOWN, "privateSubnetIds": UNKNOWN}, "custom": {"n": UNKNOWN}}

    assert objects(facts=facts, custom_types={"n": "integer"})["ConfigMap"]["data"]["aws_vpc_id"] == UNKNOWN


def test_long_names_are_shortened_and_stay_distinct():
    names = [f"{'a' * 59}{last}" for last in "12"]
    rendered = [render(plan(id=name, facts={"cluster": {"name": name}})).engine for name in names]
    first, second = ({each["metadata"]["name"] for each in engine} for engine in rendered)

    assert not first & second
    assert max(map(len, first | second)) == 63
    assert own_name("Prod_EU") != own_name("prod-eu") == "prod-eu"


def test_the_root_application_set_has_every_guard_and_keeps_users_text_as_text():
    spec = objects(revision="{{ .name }}")["ApplicationSet"]["spec"]

    assert spec["goTemplateOptions"] == ["missingkey=error"]
    assert spec["syncPolicy"] == {"applicationsSync": "create-update", "preserveResourcesOnDeletion": True}
    assert spec["template"]["spec"]["source"]["targetRevision"] == '{{"{{"}} .name }}'


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("aws.vpcId", None),
        ("addons.karpenter.roleArn", None),
        ("custom.url.anything", None),
        ("aws.vpcid", 'aws has no key "vpcid". Did you mean "vpcId"?'),
        ("addons.karpentr.roleArn", 'addons has no key "karpentr". Did you mean "karpenter"?'),
        ("addons.velero.roleArn", 'addons.velero has no key "roleArn".'),
        ("clustr.name", 'the handoff has no key "clustr". Did you mean "cluster"?'),
    ],
)
def test_paths(path, problem):
    assert path_problem(path, addons={"karpenter": None, "velero": ["namespace"]}, custom=["url"]) == problem


def test_the_charts_schema_is_the_models():
    """To renew it: python -m gitops.schema > gitops/chart-of-charts/values.schema.json"""
    assert json.loads((CHART_OF_CHARTS / "values.schema.json").read_text()) == values_schema()


def test_declared_types_are_in_the_schema():
    custom = json_schema({"port": "integer"})["properties"]["custom"]

    assert (custom["properties"], custom["required"]) == ({"port": {"type": "integer"}}, ["port"])


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (GitOpsSettings, {"repo": "https://ci:t0ken@git.example.com/a"}, "may hold no credentials"),
        (GitOpsSettings, {"repositories": {"a": {"url": "u", "password": "p"}}}, "secretEnv"),
        (GitOpsSettings, {"engine": "flux", "hub": "a"}, "hub needs engine: argocd"),
        (GitOpsSettings, {"labels": {"a": "x" * 64}}, "not a label value"),
        (AppSettings, {}, "either chart"),
        (AppSettings, {"chart": "a"}, "chart needs repo and version"),
    ],
)
def test_bad_settings(model, settings, message):
    with pytest.raises(ValidationError, match=message):
        model.model_validate(settings)


def test_new_values_make_a_new_generation_of_a_helm_release():
    specs = [render(plan(engine="flux", values={"size": each})).engine[-1]["spec"] for each in (1, 1, 2)]
    assert specs[0] == specs[1] != specs[2]


ARO = {"azure": {**ACCOUNT, "consoleUrl": "https://console.invalid/"}}


@pytest.mark.parametrize(
    ("changes", "user"),
    [
        ({}, 65532),
        ({"facts": ARO}, None),
        ({"namespace": "openshift-gitops"}, None),
        ({"facts": ARO, "spoke": Spoke()}, 65532),
    ],
)
def test_the_generator_leaves_its_user_to_openshift(changes, user):
    generator = Generator(image="python", script="", interval=30)
    pod = objects(route="configMap", generator=generator, **changes)["Deployment"]["spec"]["template"]["spec"]
    assert (pod["securityContext"].get("runAsUser"), pod["securityContext"]["runAsNonRoot"]) == (user, True)
