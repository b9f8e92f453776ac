"""One run over two accounts and a shared network, through the command line. The tests share it, in order."""

import pytest
import yaml

from tests.support.project import Project
from tests.support.proxy import http_proxy
from tests.support.sandbox import Emulator, Kube

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

BLUE, GREEN = "111111111111", "222222222222"

STACKS = """
    project: test
    defaults:
      sandbox: true
      approvePlan: auto
      gitops: {engine: none}
    profiles:
      blue-account:
        aws:
          region: us-west-2
          assumeRole: {arn: "arn:aws:iam::111111111111:role/deploy"}
    clusters:
      net:
        extends: [blue-account]
        aws:
          network: {cidr: 10.0.0.0/16, natGateways: single}
      blue:
        extends: [blue-account]
        aws:
          network:
            vpcId: ${{ clusters.net.aws.vpcId }}
            privateSubnetIds: ${{ clusters.net.aws.privateSubnetIds }}
          eks: {version: "1.34"}
        addons:
          externalDns: {zones: [blue.example.com]}
          certManager:
            zoneIds: ${{ addons.externalDns.zoneIds }}
            replaceValues: true
            values:
              role: ${{ addons.certManager.roleArn }}
      green:
        aws:
          region: cn-north-1
          accountId: "222222222222"
          profile: green
          identity: podIdentity
          network: {cidr: 10.0.0.0/16, natGateways: none}
          eks: {}
        catalog:
          agent:
            repo: https://charts.invalid
            chart: agent
            version: 1.0.0
            namespace: agents
            serviceAccounts: [{name: agent}]
            values: {logs: <<addon.logGroupName>>}
            aws:
              logGroup: {name: /agents/<<aws.clusterName>>}
              statements: [{actions: [logs:PutLogEvents], resources: [logGroup]}]
        addons: {agent: true}
        access:
          proxyUrl: ${{ env.PROXY }}
          caFile: of-the-real-cluster.pem
"""


@pytest.fixture(scope="module")
def proxy():
    with http_proxy() as server:
        yield server


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, proxy):
    project = Project(tmp_path_factory.mktemp("fleet"), {"PROXY": f"http://{proxy.address}"})
    project.write("stacks.yaml", STACKS)
    try:
        project.run("up")
        yield project
    finally:
        project.sandbox.down()


def values(fleet, cluster):
    return yaml.safe_load((fleet.path / "gitops" / "values" / f"{cluster}.yaml").read_text())


def ours(fleet, account, region):
    """The account's roles, clusters and VPCs."""
    iam, eks, ec2 = (Emulator(fleet.sandbox).client(each, region, account) for each in ("iam", "eks", "ec2"))
    vpcs = ec2.describe_vpcs(Filters=[{"Name": "tag-key", "Values": ["gitops-bridge/stack"]}])["Vpcs"]
    roles = {each["RoleName"] for each in iam.list_roles()["Roles"]}
    return roles, eks.list_clusters()["clusters"], [each["VpcId"] for each in vpcs]


def test_each_cluster_is_made_in_its_own_account(fleet):
    blue, green = values(fleet, "blue")["aws"], values(fleet, "green")["aws"]
    assert (blue["accountId"], green["accountId"], green["partition"]) == (BLUE, GREEN, "aws-cn")
    assert ours(fleet, BLUE, "us-west-2") == (
        {"blue-eks-cluster", "blue-eks-nodes", "blue-external-dns", "blue-cert-manager"},
        ["blue"],
        [blue["vpcId"]],
    )
    assert ours(fleet, GREEN, "cn-north-1") == (
        {"green-eks-cluster", "green-eks-nodes", "green-agent"},
        ["green"],
        [green["vpcId"]],
    )


def test_references_reach_an_addons_options_and_values(fleet):
    blue = values(fleet, "blue")
    assert blue["aws"]["privateSubnetIds"] == values(fleet, "net")["aws"]["privateSubnetIds"]
    assert blue["addons"]["certManager"]["zoneIds"] == blue["addons"]["externalDns"]["zoneIds"] != []
    assert blue["apps"]["cert-manager"]["values"] == {"role": f"arn:aws:iam::{BLUE}:role/blue-cert-manager"}


def test_an_addon_from_stacks_yaml_gets_its_role_and_values(fleet):
    green = values(fleet, "green")
    assert green["addons"]["agent"]["roleArn"] == f"arn:aws-cn:iam::{GREEN}:role/green-agent"
    assert green["apps"]["agent"]["values"] == {"logs": "/agents/green", "serviceAccount": {"name": "agent"}}


def test_a_size_that_an_autoscaler_chose_is_no_drift(fleet):
    eks = Emulator(fleet.sandbox).client("eks", account=BLUE)
    (group,) = eks.list_nodegroups(clusterName="blue")["nodegroups"]
    size = {"minSize": 2, "maxSize": 4, "desiredSize": 3}
    eks.update_nodegroup_config(clusterName="blue", nodegroupName=group, scalingConfig=size)
    assert fleet.run("drift", "blue", "--json").cluster()["status"] == "unchanged"


def test_a_rehearsal_does_not_dial_the_real_clusters_proxy(fleet, proxy):
    assert "green-handoff" in Kube(fleet.sandbox, "green").kubectl("get", "configmap", "--all-namespaces")
    assert proxy.tunnels == []


def test_a_role_of_ours_that_is_then_given_as_ones_own_is_kept(fleet):
    own = f"addons: {{agent: {{role: {{arn: 'arn:aws-cn:iam::{GREEN}:role/green-agent'}}}}}}"
    fleet.write("stacks.yaml", STACKS.replace("addons: {agent: true}", own))
    changes = fleet.run("up", "green", "--json").changes(module="agent")
    assert sorted(changes) == [("aws_iam_role.this[0]", "forget"), ("aws_iam_role_policy.this[0]", "forget")]
    assert "green-agent" in ours(fleet, GREEN, "cn-north-1")[0]


def test_a_shared_network_outlives_its_clusters(fleet):
    vpc = values(fleet, "net")["aws"]["vpcId"]
    assert "blue" in fleet.run("destroy", "net", "--yes", status=1).output
    fleet.run("destroy", "blue", "--yes")
    assert ours(fleet, BLUE, "us-west-2") == (set(), [], [vpc])
    assert ours(fleet, GREEN, "cn-north-1")[1] == ["green"]
