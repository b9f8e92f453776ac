"""A hub and a spoke from `up` to `destroy`, with the manual's policies enforced. The tests run in order."""

import json

import pytest

from tests.components.aws.harness import every_addon
from tests.components.aws.iam.documented import (
    ACCOUNT,
    BOUNDARY,
    deploy_policy,
    narrowed_policy,
    read_only_policy,
)
from tests.components.aws.iam.enforced import actions, enforcing
from tests.components.aws.iam.lint import problems
from tests.components.aws.iam.reference import actions_matching
from tests.support.project import Project
from tests.support.sandbox import Emulator

pytestmark = [pytest.mark.slow, pytest.mark.long]

# Between them, these have every kind of resource that the addon module makes.
HUB_ADDONS = {
    "karpenter": True,
    "velero": True,
    "awsCloudwatchMetrics": True,
    "fargateFluentbit": True,
    "externalDns": every_addon()["externalDns"],
}
SPOKE_ADDONS = {"awsNodeTerminationHandler": {"autoScalingGroups": ["own"], "identity": "podIdentity"}}


def configure(project, tags, version="1.33", **external_dns):
    aws = {"region": "us-west-2", "accountId": ACCOUNT, "permissionsBoundary": BOUNDARY, "tags": tags}
    eks = {"version": version, "publicAccessCidrs": ["203.0.113.0/24"]}
    more = {
        "nodeGroups": {"system": {}},
        "fargateProfiles": {"batch": {"selectors": [{"namespace": "batch"}]}},
        "accessEntries": {"all": {"principalArn": f"arn:aws:iam::{ACCOUNT}:role/all", "policy": "view"}},
    }
    hub = {
        "aws": aws | {"network": {"cidr": "10.0.0.0/16", "natGateways": "single"}, "eks": eks | more},
        "addons": HUB_ADDONS | {"externalDns": HUB_ADDONS["externalDns"] | external_dns},
    }
    spoke = {
        "aws": aws | {"network": {"cidr": "10.1.0.0/16", "natGateways": "single"}, "eks": eks},
        "addons": SPOKE_ADDONS,
    }
    defaults = {"sandbox": True, "approvePlan": "auto", "gitops": {"hub": "prod"}}
    project.configure({"prod": hub, "prod-edge": spoke}, defaults=defaults)


@pytest.fixture(scope="module", params=[deploy_policy, narrowed_policy], ids=["whole", "narrowed"])
def policy(request):
    return request.param()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, policy):
    """A new one for each form of the policy."""
    project = Project(tmp_path_factory.mktemp("enforced"))
    configure(project, {"team": "one", "old": "yes"})
    try:
        project.run("sandbox", "up")
        groups = Emulator(project.sandbox).client("autoscaling", account=ACCOUNT)
        groups.create_auto_scaling_group(AutoScalingGroupName="own", MinSize=0, MaxSize=1)
        yield project
    finally:
        project.sandbox.down()


def allowed_in(fleet, policy, *command):
    """The actions of a run that succeeds. A provider gets over some denials, so there must be none."""
    with enforcing(fleet.sandbox, policy) as decisions:
        ran = fleet.run(*command, status=None)
    assert (actions(decisions, "denied"), ran.status) == (set(), 0), ran.output
    allowed = actions(decisions, "allowed")
    assert [each for each in allowed if not actions_matching(each)] == [], "the sandbox misread a request"
    print(f"{command[0]}: {len(decisions)} checks of {len(allowed)} actions")
    return allowed


def test_up_fails_without_one_action(fleet, policy):
    lacking = json.loads(json.dumps(policy).replace('"ec2:CreateVpc", ', ""))
    with enforcing(fleet.sandbox, lacking) as decisions:
        ran = fleet.run("up", "prod", status=1)
    assert actions(decisions, "denied") == {"ec2:CreateVpc"}
    assert "UnauthorizedOperation" in ran.output


def test_up(fleet, policy):
    assert allowed_in(fleet, policy, "up") >= {
        "autoscaling:PutLifecycleHook",
        "ec2:CreateNatGateway",
        "eks:CreateFargateProfile",
        "eks:CreateNodegroup",
        "eks:CreatePodIdentityAssociation",
        "iam:CreateInstanceProfile",
        "iam:CreateOpenIDConnectProvider",
        "iam:CreateServiceLinkedRole",
        "iam:PassRole",
        "route53:CreateHostedZone",
        "s3:CreateBucket",
        "sqs:CreateQueue",
    }


def test_every_policy_that_was_made_passes_the_lint(fleet):
    iam, sqs, s3 = (Emulator(fleet.sandbox).client(each, account=ACCOUNT) for each in ("iam", "sqs", "s3"))
    made = {}
    for role in iam.list_roles()["Roles"]:
        name = role["RoleName"]
        made[name] = role["AssumeRolePolicyDocument"]
        for inline in iam.list_role_policies(RoleName=name)["PolicyNames"]:
            made[f"{name} {inline}"] = iam.get_role_policy(RoleName=name, PolicyName=inline)["PolicyDocument"]
    for url in sqs.list_queues()["QueueUrls"]:
        attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["Policy"])["Attributes"]
        made[url] = json.loads(attributes["Policy"])
    (bucket,) = s3.list_buckets()["Buckets"]
    made["bucket"] = json.loads(s3.get_bucket_policy(Bucket=bucket["Name"])["Policy"])
    print(f"{len(made)} policies: {sorted(made)}")
    assert made.keys() >= {
        "prod-edge-gitops-spoke",
        "prod-eks-cluster secrets",
        "prod-eks-fargate",
        "prod-eks-nodes",
        "prod-gitops-hub spokes",
        "prod-karpenter-node",
    }
    assert {name: found for name, policy in made.items() if (found := problems(policy))} == {}


def test_drift_needs_only_to_read(fleet):
    assert "eks:DescribeCluster" in allowed_in(fleet, read_only_policy(), "drift")


def test_preview_needs_only_to_read(fleet):
    configure(fleet, {"team": "two"}, "1.34", serviceAccount="renamed")
    assert "eks:DescribeCluster" in allowed_in(fleet, read_only_policy(), "preview")


def test_an_upgrade_with_other_tags_and_another_service_account(fleet, policy):
    changed = {"eks:UpdateClusterVersion", "iam:UntagRole", "iam:UpdateAssumeRolePolicy"}
    assert allowed_in(fleet, policy, "up") >= changed


def test_destroy(fleet, policy):
    deleted = {"ec2:DeleteVpc", "eks:DeleteCluster", "elasticloadbalancing:DescribeLoadBalancers"}
    assert allowed_in(fleet, policy, "destroy", "--yes") >= deleted
    assert Emulator(fleet.sandbox).client("iam", account=ACCOUNT).list_roles()["Roles"] == []
