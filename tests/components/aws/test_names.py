import re

import pytest

from components.aws import AwsSettings, names
from components.aws.cluster_vars import role_names
from tests.components.aws.harness import every_addon, planned

SHAPES = {
    "role": r"[\w-]{1,64}",
    "rule": r"[\w-]{1,64}",
    "queue": r"[\w-]{1,80}",
    "bucket": r"[a-z0-9-]{3,54}",
}


def derived(cluster_id):
    aws = AwsSettings.model_validate({"region": "us-west-2", "eks": {}})
    found = [("role", name) for name in role_names(cluster_id, aws.eks).values()]
    for plan in planned(every_addon(), aws, cluster_id).values():
        variables = plan.variables
        found += [("rule", rule["name"]) for rule in variables.get("queue", {}).get("rules", {}).values()]
        found += [("role", variables.get("role_name")), ("role", variables.get("node_role", {}).get("name"))]
        found += [("queue", variables.get("queue", {}).get("name"))]
        found += [("bucket", variables.get("new_bucket", {}).get("name_prefix"))]
    return [(kind, name) for kind, name in found if name]


@pytest.mark.parametrize("length", [3, 60, 100])
def test_clusters_that_differ_in_the_last_character_share_no_name(length):
    found = [each for last in "aAb_" for each in derived("c" * (length - 1) + last)]
    assert len(set(found)) == len(found) > 100
    assert [name for kind, name in found if not re.fullmatch(SHAPES[kind], name)] == []


def test_names_never_change():
    assert names.role_name("dev", "awsLoadBalancerController") == "dev-aws-load-balancer-controller"
    assert names.rule_name("c" * 60, "karpenter", "spot") == "c" * 55 + "-804bc0f2"
    assert names.queue_name("c" * 100, "karpenter") == "c" * 71 + "-b1a50110"
    assert names.bucket_prefix("Dev_1", "velero") == "dev-1-velero-855ca208"
