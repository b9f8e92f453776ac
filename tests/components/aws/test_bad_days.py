"""Through the command line: a failed creation, a full quota, what a teardown leaves, an upgrade."""

import pytest
import yaml

from tests.support.sandbox import Emulator

pytestmark = [pytest.mark.slow, pytest.mark.long]

ADDONS = {"awsEbsCsiDriver": True, "awsGatewayApiController": True}
IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"


def entry(addons=None, **aws):
    network = {"cidr": "10.0.0.0/16", "natGateways": "none"}
    return {
        "sandbox": True,
        "gitops": {"engine": "none"},
        "aws": {"region": "us-west-2", "network": network, "eks": {"version": "1.34"}, **aws},
        "addons": addons or {},
    }


@pytest.fixture
def client(project):
    yield Emulator(project.sandbox).client
    project.sandbox.down()


def values(project, app):
    return yaml.safe_load((project.path / "gitops/values/dev.yaml").read_text())["apps"][app]["values"]


def test_a_failed_creation_is_retried_and_the_teardown_accounts_for_everything(project, client):
    project.configure({"dev": entry(ADDONS)})
    project.run("sandbox", "up")
    project.sandbox.fail_next("eks:CreateCluster")
    assert "'FAILED'" in project.run("up", "--yes", status=1).output
    assert "aws eks delete-cluster --name dev" in project.run("up", "--yes", status=1).output
    client("eks").delete_cluster(name="dev")
    project.sandbox.fail_next("eks:CreateNodegroup")
    assert "'CREATE_FAILED'" in project.run("up", "--yes", status=1).output
    project.run("up", "--yes")
    (storage,) = values(project, "aws-ebs-csi-driver")["storageClasses"]
    assert storage["annotations"] == {IS_DEFAULT: "true"}

    ec2, vpc = client("ec2"), client("eks").describe_cluster(name="dev")["cluster"]["resourcesVpcConfig"]
    ec2.create_network_interface(
        SubnetId=vpc["subnetIds"][0], Groups=[vpc["clusterSecurityGroupId"]], Description="aws-K8S-i-0123"
    )
    claim = {"kubernetes.io/created-for/pvc/namespace": "shop", "kubernetes.io/created-for/pvc/name": "data"}
    volumes = [volume(ec2, {f"kubernetes.io/cluster/{each}": "owned", **claim}) for each in ("dev", "other")]

    (warning,) = project.run("destroy", "--yes", "--json").cluster()["warnings"]
    assert warning.endswith(
        f"until you delete them:\n  - volume {volumes[0]} (8 GiB, for the claim shop/data)"
    )
    assert len(ec2.describe_volumes()["Volumes"]) == 2
    assert ec2.describe_network_interfaces()["NetworkInterfaces"] == []
    assert vpc["vpcId"] not in [each["VpcId"] for each in ec2.describe_vpcs()["Vpcs"]]


def test_a_failed_creation_can_be_destroyed(project, client):
    project.configure({"dev": entry()})
    project.run("sandbox", "up")
    project.sandbox.fail_next("eks:CreateCluster")
    project.run("up", "--yes", status=1)
    project.run("destroy", "--yes")
    assert (client("eks").list_clusters()["clusters"], client("iam").list_roles()["Roles"]) == ([], [])


def volume(ec2, tags):
    tagged = [{"ResourceType": "volume", "Tags": [{"Key": key, "Value": it} for key, it in tags.items()]}]
    return ec2.create_volume(AvailabilityZone="us-west-2a", Size=8, TagSpecifications=tagged)["VolumeId"]


def test_the_teardown_of_an_existing_cluster_names_the_load_balancers_that_stay(project, client):
    project.configure({"dev": entry(network=None, eks={"existing": "dev"}, identity="podIdentity")})
    project.run("sandbox", "up")
    subnets = [each["SubnetId"] for each in client("ec2").describe_subnets()["Subnets"]]
    role = "arn:aws:iam::123456789012:role/theirs"
    client("eks").create_cluster(name="dev", roleArn=role, resourcesVpcConfig={"subnetIds": subnets})
    project.run("up", "--yes")
    tags = [{"Key": "elbv2.k8s.aws/cluster", "Value": "dev"}]
    (balancer,) = client("elbv2").create_load_balancer(Name="theirs", Tags=tags)["LoadBalancers"]

    (warning,) = project.run("destroy", "--yes", "--json").cluster()["warnings"]
    assert warning.endswith(f"  - load balancer {balancer['LoadBalancerArn']}")


def test_a_plan_says_when_the_fleets_nat_gateways_need_more_addresses_than_there_are(project, client):
    def warnings(**networks):
        project.configure({name: entry(network=each, eks=None) for name, each in networks.items()})
        return project.run("preview", "dev", "--json").cluster().get("warnings", [])

    three, one = {"cidr": "10.0.0.0/16"}, {"cidr": "10.1.0.0/16", "natGateways": "single"}
    assert warnings(dev=three, other=one) == []
    assert "needs 6 Elastic IPs, and the account's quota is 5" in warnings(dev=three, other=three)[0]
    for _ in range(2):
        client("ec2").allocate_address(Domain="vpc")
    assert "needs 6 Elastic IPs" in warnings(dev=three, other=one)[0]


def test_a_cluster_of_the_first_release_gets_no_default_that_would_change_it(project, client, release):
    project.configure({"dev": entry({**ADDONS, "karpenter": True})})
    project.run("up", "--yes", environ=release)
    project.run("check")

    changes = [each[1:] for each in project.run("up", "--yes", "--json").changes()]
    assert {action for _, action in changes} <= {"create", "update"}
    assert not [address for address, action in changes if address.startswith("aws_") and action == "create"]
    (storage,) = values(project, "aws-ebs-csi-driver")["storageClasses"]
    assert storage["annotations"] == {IS_DEFAULT: "false"}
    assert values(project, "karpenter-nodes")["isolatedVPC"] is False
