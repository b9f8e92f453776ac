"""What is found in the VPC of a cluster that was built elsewhere, and what is said about it."""

import pytest

from tests.support.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.long]

ACCOUNT = "707070707070"
PUBLIC = {"kubernetes.io/role/elb": "1"}


def test_tags_beat_routes_and_every_gap_is_named_before_applying(kube, tmp_path):
    ec2, eks = (kube.client(each, account=ACCOUNT) for each in ("ec2", "eks"))
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    def tagged(resource, tags):
        ec2.create_tags(Resources=[resource], Tags=[{"Key": key, "Value": tags[key]} for key in tags])
        return resource

    def subnet(number, zone, tags):
        made = ec2.create_subnet(
            VpcId=vpc, CidrBlock=f"10.0.{number}.0/24", AvailabilityZone=f"us-west-2{zone}"
        )
        return tagged(made["Subnet"]["SubnetId"], {"Name": str(number), **tags})

    private, public = [subnet(0, "a", {}), subnet(1, "b", {})], subnet(2, "a", PUBLIC)
    subnet(3, "b", {**PUBLIC, "kubernetes.io/cluster/another": "shared"})
    groups = {
        name: ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc)["GroupId"]
        for name in ("nodes", "k8s-elb-a1")
    }
    for each in groups.values():
        tagged(each, {f"kubernetes.io/cluster/{kube.context}": "owned"})
    eks.create_cluster(
        name=kube.context, roleArn="arn:aws:iam::1:role/eks", resourcesVpcConfig={"subnetIds": private}
    )
    project = Project(tmp_path, kube.sandbox.environ({}, ACCOUNT))

    def preview(**more):
        aws = {"region": "us-west-2", "eks": {"existing": kube.context, "createOidcProvider": True, **more}}
        addons = {"karpenter": True, "awsLoadBalancerController": True}
        project.configure({"guest": {"aws": aws, "addons": addons, "gitops": {"engine": "none"}}})
        return project.run("preview", "--json").cluster()

    plan = preview()

    said = "\n".join(plan["warnings"])
    assert "subnets in one zone only for internet-facing load balancers" in said
    assert "for internal load balancers" not in said
    assert f"seem to have {groups['nodes']}, so" in said
    assert "API_AND_CONFIG_MAP" in said
    assert f"{', '.join(sorted(private))} are public or have no default route" in said
    assert {"path": "aws.publicSubnetIds[0]", "before": None, "after": public} in [
        attribute for each in plan["diffs"] for attribute in each["attributes"]
    ]
    untagged = ec2.create_security_group(GroupName="more", Description="more", VpcId=vpc)["GroupId"]
    said = "\n".join(preview(nodeSecurityGroupIds=[untagged, "sg-0a"])["warnings"])
    assert "seem to have" not in said
    assert "needs exactly one of the nodes' security groups" in said
