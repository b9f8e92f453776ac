"""The packaged addons, against what their projects document."""

import json
import re
from fnmatch import fnmatchcase

import pytest

from components.aws import AwsSettings
from components.aws.addon_checks import INLINE_POLICY_LIMIT, policy_size
from components.catalog import builtin, chart_addons
from components.catalog.checks import SettingsError
from components.catalog.reference import refreshed
from gitops.flat import AddonNames, flatten, snake_case
from tests.components.aws.harness import assembled, every_addon, planned
from tests.support.paths import ROOT

ARN = ["arn:aws:service:us-west-2:123456789012:thing/one"]
EVERY_OPTION = every_addon() | {
    "awsLoadBalancerController": {
        "globalAccelerator": True,
        "certificateZoneIds": ["Z1"],
        "certificateAuthorityArns": ARN,
    },
    "awsForFluentbit": {"objectArns": ARN},
    "certManager": {"zoneIds": ["Z1"]},
    "externalSecrets": {"pushSecretArns": ARN, "kmsKeyArns": ARN},
}
FACTS = {"cluster": {"name": "edge"}}


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "addon-facts.json").read_text())


@pytest.fixture(scope="module")
def by_chart():
    return {plan.addon.definition.chart: plan for plan in planned(EVERY_OPTION).values()}


def test_the_catalog_has_every_chart_at_its_version(reference, by_chart):
    assert by_chart.keys() == {*reference["addons"], "fargate-logging", "cluster-secret-store"}
    for chart, facts in reference["addons"].items():
        ours = by_chart[chart].addon.definition
        assert (ours.repo, ours.version) == (facts["helm"]["repo"], facts["helm"]["version"])
        assert ours.namespace == facts["namespace"]
        assert facts["blueprints_flag"] in (None, f"enable_{snake_case(by_chart[chart].addon.name)}")


def test_policies_cover_the_documented_actions(reference, by_chart):
    for chart, facts in reference["addons"].items():
        ours = [
            action for each in by_chart[chart].variables.get("statements", []) for action in each["actions"]
        ]
        documented = [action for group in facts["iam"].values() for action in group["actions"]]
        assert [each for each in documented if not any(fnmatchcase(each, own) for own in ours)] == [], chart


def test_queues_get_the_documented_events(reference, by_chart):
    for chart, facts in reference["addons"].items():
        rules = by_chart[chart].variables.get("queue", {}).get("rules", {}).values()
        assert [{key: rule[key] for key in ("source", "detail_type")} for rule in rules] == facts.get(
            "events", []
        )


def test_values_are_at_the_documented_paths(reference, by_chart):
    for chart, facts in reference["addons"].items():
        for path in [*facts["value_paths"].values(), *facts.get("fixed_values", {})]:
            found = assembled(by_chart[chart]).charts[0].values
            for key in re.split(r"(?<!\\)\.|\[", path):
                found = found[int(key[:-1])] if key.endswith("]") else found[key.replace("\\", "")]
            assert found not in (None, "")


def test_a_role_trusts_the_account_that_its_chart_renders_by_default(reference, by_chart):
    for chart, facts in reference["addons"].items():
        if default := facts["chart_default_service_account"]:
            assert by_chart[chart].variables["service_accounts"][0] == default


def test_the_flat_keys_include_all_of_gitops_bridges(reference, by_chart):
    addons = [assembled(plan) for plan in by_chart.values()]
    names = {each.name: AddonNames(each.flat_prefix, each.flat_keys) for each in addons}
    ours = flatten({"addons": {each.name: each.facts for each in addons}}, names)
    assert set(reference["blueprints"]["gitops_metadata_keys"]) - ours.keys() == set()


def test_every_policy_fits_with_the_longest_name_and_every_option():
    aws = AwsSettings.model_validate({"region": "us-gov-east-1", "eks": {}})
    sizes = {
        name: policy_size(plan.variables) for name, plan in planned(EVERY_OPTION, aws, "x" * 100).items()
    }
    assert 5_000 < sizes["karpenter"] <= max(sizes.values()) <= INLINE_POLICY_LIMIT


def test_no_policy_may_change_everything_unless_its_service_has_no_tags(by_chart):
    reads = ("Describe", "List", "Get", "BatchGet")
    unlimited = {
        action.partition(":")[0]
        for plan in by_chart.values()
        for each in plan.variables.get("statements", [])
        if each["resources"] == ["*"] and not each["conditions"]
        for action in each["actions"]
        if not action.partition(":")[2].startswith(reads) and not action.endswith("SetWebAcl")
    }
    assert unlimited == {"shield", "waf-regional", "wafv2"}


def test_chart_only_addons_have_no_module():
    bare = {name for name, plan in planned(every_addon()).items() if not plan.variables}
    assert {"argoRollouts", "certManager", "ingressNginx", "metricsServer"} <= bare
    assert not {"karpenter", "velero"} & bare


def test_cloud_neutral_addons_work_on_any_cluster():
    neutral = {name: True for name, definition in builtin().items() if not definition.clouds}
    addons = {each.name: each for each in chart_addons(neutral, cluster_facts=FACTS)}
    assert len(addons) == 15
    assert addons["externalSecrets"].facts == {
        "namespace": "external-secrets",
        "serviceAccount": "external-secrets",
    }
    assert addons["externalDns"].charts[0].values == {
        "policy": "upsert-only",
        "serviceAccount": {"name": "external-dns"},
    }
    with pytest.raises(SettingsError, match="karpenter needs an EKS cluster"):
        chart_addons({"karpenter": True}, cluster_facts=FACTS)


def test_a_users_values_win_and_stay_text():
    values = {"settings": {"clusterName": None, "note": "<<aws.region>> {{ x }}"}, "replicas": 1}
    found = assembled(planned({"karpenter": {"values": values}})["karpenter"]).charts[0].values
    assert found["settings"] == {
        "clusterName": None,
        "clusterEndpoint": "https://eks.invalid",
        "interruptionQueue": "the-queue_name",
        "note": "<<aws.region>> {{ x }}",
    }
    alone = assembled(planned({"karpenter": {"values": values, "replaceValues": True}})["karpenter"])
    assert alone.charts[0].values == values


def test_pod_identity_leaves_the_service_account_without_an_annotation():
    addon = assembled(planned({"karpenter": {"identity": "podIdentity"}})["karpenter"])
    assert addon.charts[0].values["serviceAccount"] == {"name": "karpenter"}
    assert "roleArn" in addon.facts


def test_the_secrets_store_driver_is_installed_once():
    name = "secretsStoreCsiDriverProviderAws"
    alone = assembled(planned({name: True})[name]).charts[0].values
    both = assembled(planned({name: True, "secretsStoreCsiDriver": True})[name]).charts[0].values
    assert both == alone | {"secrets-store-csi-driver": {"install": False}} != alone


@pytest.mark.parametrize(
    ("settings", "locked", "expected"),
    [
        ({}, {}, "3.13.1"),
        ({}, {"metricsServer": "3.0.0"}, "3.0.0"),
        ({"version": "2.0.0"}, {"metricsServer": "3.0.0"}, "2.0.0"),
    ],
)
def test_a_written_version_beats_the_lock_which_beats_the_catalog(settings, locked, expected):
    (addon,) = chart_addons({"metricsServer": settings}, cluster_facts=FACTS, chart_versions=locked)
    assert addon.charts[0].version == expected


def test_a_users_own_addon_is_data_too():
    definition = {
        "repo": "https://charts.example.com",
        "chart": "agent",
        "version": "1.0.0",
        "namespace": "agents",
        "options": {"tier": {"default": "edge"}},
        "values": {"site": "<<cluster.name>>-<<options.tier>>"},
        "handoff": {"tier": "<<options.tier>>"},
    }
    (addon,) = chart_addons(
        {"agent": {"tier": "core", "repo": "oci://mirror.example.com", "createRelease": True}},
        catalog={"agent": definition},
        cluster_facts=FACTS,
        chart_versions={"agent": "0.1.0"},
    )
    (chart,) = addon.charts
    assert (chart.repo, chart.version, chart.values) == (
        "oci://mirror.example.com",
        "1.0.0",
        {"site": "edge-core"},
    )
    assert (addon.facts, addon.create_release) == ({"namespace": "agents", "tier": "core"}, True)


def test_the_reference_in_the_docs_is_current():
    page = (ROOT / "docs" / "addons.md").read_text()
    assert page == refreshed(page), "run: python -m components.catalog.reference docs/addons.md"
