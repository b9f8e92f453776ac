"""The manual's policies on single calls to the sandbox. `test_deploy_run.py` has whole runs."""

import json

import pytest
from botocore.exceptions import ClientError

from tests.components.aws.iam.documented import (
    ACCOUNT,
    BOUNDARY,
    deploy_policy,
    narrowed_policy,
    read_only_policy,
)
from tests.components.aws.iam.enforced import actions, enforcing
from tests.components.aws.iam.reference import actions_matching
from tests.components.aws.iam.replay import Calls, decisions

TRUST = json.dumps({"Statement": []})
ISSUER = "https://oidc.eks.us-west-2.amazonaws.com/id/ONE"
ADMIN = f"arn:aws:iam::{ACCOUNT}:role/admin"


@pytest.fixture(scope="module")
def client(emulator):
    iam = emulator.client("iam", account=ACCOUNT)
    iam.create_role(RoleName="admin", AssumeRolePolicyDocument=TRUST)
    iam.create_role(RoleName="prod-unbounded", AssumeRolePolicyDocument=TRUST)
    iam.create_role(RoleName="prod-bounded", AssumeRolePolicyDocument=TRUST, PermissionsBoundary=BOUNDARY)
    iam.create_instance_profile(InstanceProfileName="prod-nodes")
    return lambda service: iam if service == "iam" else emulator.client(service, account=ACCOUNT)


def test_the_deploy_policy_covers_the_sweep_and_rules_for_prefix_lists():
    reads = [
        "DescribeAddresses",
        "DescribeManagedPrefixLists",
        "DescribeNetworkInterfaces",
        "DescribeVolumes",
    ]
    reads += ["DescribeSecurityGroupRules", "GetManagedPrefixListEntries"]
    writes = ["AuthorizeSecurityGroupIngress", "ModifySecurityGroupRules", "RevokeSecurityGroupIngress"]
    writes += ["DeleteNetworkInterface"]
    calls = [Calls(what="", actions=[f"ec2:{name}" for name in reads + writes])]
    assert [call for call, allowed in decisions(deploy_policy(), calls) if not allowed] == []
    allowed = [allowed for _, allowed in decisions(read_only_policy(), calls)]
    assert allowed == [True] * len(reads) + [False] * len(writes)


def test_the_read_only_policy_changes_nothing():
    (statement,) = read_only_policy()["Statement"]
    assert {each.level for pattern in statement["Action"] for each in actions_matching(pattern)} == {
        "List",
        "Read",
    }


@pytest.mark.slow
def test_the_narrowed_policy_allows_what_is_not_a_role_named_for_the_cluster(emulator, client):
    iam, spoke = client("iam"), {"RoleName": "prod-gitops-spoke"}
    with enforcing(emulator.sandbox, narrowed_policy()) as decided:
        iam.create_open_id_connect_provider(Url=ISSUER, Tags=[{"Key": "team", "Value": "one"}])
        iam.create_instance_profile(InstanceProfileName="prod-karpenter-node")
        iam.add_role_to_instance_profile(InstanceProfileName="prod-karpenter-node", RoleName="prod-bounded")
        iam.create_role(
            **spoke, Path="/gitops-spokes/", AssumeRolePolicyDocument=TRUST, PermissionsBoundary=BOUNDARY
        )
        iam.update_assume_role_policy(**spoke, PolicyDocument=TRUST)
    assert [(action, resource.rpartition(f"{ACCOUNT}:")[2]) for _, action, resource in decided] == [
        ("iam:CreateOpenIDConnectProvider", "oidc-provider/oidc.eks.us-west-2.amazonaws.com/id/ONE"),
        ("iam:TagOpenIDConnectProvider", "oidc-provider/oidc.eks.us-west-2.amazonaws.com/id/ONE"),
        ("iam:CreateInstanceProfile", "instance-profile/prod-karpenter-node"),
        ("iam:AddRoleToInstanceProfile", "instance-profile/prod-karpenter-node"),
        ("iam:PassRole", "role/prod-bounded"),
        ("iam:CreateRole", "role/gitops-spokes/prod-gitops-spoke"),
        ("iam:UpdateAssumeRolePolicy", "role/gitops-spokes/prod-gitops-spoke"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("denied", "call", "arguments"),
    [
        ("CreateRole", "iam.create_role", {"RoleName": "prod-new", "AssumeRolePolicyDocument": TRUST}),
        (
            "CreateRole",
            "iam.create_role",
            {"RoleName": "other", "AssumeRolePolicyDocument": TRUST, "PermissionsBoundary": BOUNDARY},
        ),
        (
            "DeleteRolePermissionsBoundary",
            "iam.delete_role_permissions_boundary",
            {"RoleName": "prod-bounded"},
        ),
        (
            "PutRolePermissionsBoundary",
            "iam.put_role_permissions_boundary",
            {"RoleName": "prod-bounded", "PermissionsBoundary": f"{BOUNDARY}-wider"},
        ),
        (
            "UpdateAssumeRolePolicy",
            "iam.update_assume_role_policy",
            {"RoleName": "prod-unbounded", "PolicyDocument": TRUST},
        ),
        ("DeleteRole", "iam.delete_role", {"RoleName": "admin"}),
        (
            "PassRole",
            "iam.add_role_to_instance_profile",
            {"InstanceProfileName": "prod-nodes", "RoleName": "admin"},
        ),
        (
            "PassRole",
            "eks.create_pod_identity_association",
            {"clusterName": "prod", "namespace": "a", "serviceAccount": "a", "roleArn": ADMIN},
        ),
        ("CreateOpenIDConnectProvider", "iam.create_open_id_connect_provider", {"Url": "https://ci.invalid"}),
    ],
)
def test_the_narrowed_policy_denies_other_names_and_other_boundaries(
    emulator, client, denied, call, arguments
):
    service, method = call.split(".")
    with enforcing(emulator.sandbox, narrowed_policy()) as decided, pytest.raises(ClientError) as error:
        getattr(client(service), method)(**arguments)
    assert error.value.response["Error"]["Code"].startswith("AccessDenied")
    assert actions(decided, "denied") == {f"iam:{denied}"}


@pytest.mark.slow
def test_a_denied_call_does_nothing_and_passes_once_the_file_is_gone(emulator, client):
    sqs = client("sqs")
    with enforcing(emulator.sandbox, read_only_policy()), pytest.raises(ClientError, match="sqs:CreateQueue"):
        sqs.create_queue(QueueName="denied")
    assert sqs.list_queues(QueueNamePrefix="denied").get("QueueUrls", []) == []
    sqs.create_queue(QueueName="denied")


@pytest.mark.slow
def test_a_file_that_is_no_policy_allows_only_signing_in(emulator, client):
    with enforcing(emulator.sandbox, "no policy"):
        assert client("sts").get_caller_identity()["Account"] == ACCOUNT
        with pytest.raises(ClientError, match="iam:ListRoles"):
            client("iam").list_roles()
