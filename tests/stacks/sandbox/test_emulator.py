"""What the shim adds to ministack, seen through botocore."""

import json
import sys
from http.client import HTTPConnection

import pytest
from botocore.exceptions import ClientError

from bridge.toolchain import PULUMI, require
from tests.support.programs import run

pytestmark = pytest.mark.slow

ROLE = "arn:aws:iam::123456789012:role/eks"


def create_cluster(eks, name, **settings):
    return eks.create_cluster(name=name, roleArn=ROLE, resourcesVpcConfig={}, **settings)["cluster"]


def error_code(call, **arguments):
    with pytest.raises(ClientError) as caught:
        call(**arguments)
    return caught.value.response["Error"]["Code"]


@pytest.mark.parametrize(
    ("region", "partition", "domain"),
    [
        ("eu-west-1", "aws", "amazonaws.com"),
        ("cn-northwest-1", "aws-cn", "amazonaws.com.cn"),
        ("us-gov-east-1", "aws-us-gov", "amazonaws.com"),
    ],
)
def test_the_account_follows_the_credentials_and_the_partition_the_region(
    emulator, region, partition, domain
):
    sts, sqs, eks = (emulator.client(name, region, "012345678901") for name in ("sts", "sqs", "eks"))

    url = sqs.create_queue(QueueName="partitions")["QueueUrl"]
    attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]

    assert sts.get_caller_identity()["Arn"] == f"arn:{partition}:iam::012345678901:root"
    assert url == f"https://sqs.{region}.{domain}/012345678901/partitions"
    assert attributes["QueueArn"] == f"arn:{partition}:sqs:{region}:012345678901:partitions"
    assert (
        create_cluster(eks, "partitions")["arn"]
        == f"arn:{partition}:eks:{region}:012345678901:cluster/partitions"
    )
    assert "partitions" not in emulator.client("eks", region).list_clusters()["clusters"]


def test_a_named_profile_has_its_own_account(emulator):
    emulator.sandbox.up(profiles={"team": "555555555555"})
    script = (
        "from botocore.session import Session;"
        "print(Session(profile='team').create_client('sts').get_caller_identity()['Account'])"
    )

    assert run(sys.executable, "-c", script, env=emulator.environ) == "555555555555\n"


def test_objects_are_stored_as_they_are_and_can_serve_as_locks(emulator):
    s3 = emulator.client("s3", "cn-north-1")
    s3.create_bucket(Bucket="locks", CreateBucketConfiguration={"LocationConstraint": "cn-north-1"})
    lock = {"Bucket": "locks", "Key": "a b/state.tflock"}
    body = json.dumps(["arn:aws:iam::1:root", "arn:aws-cn:iam::1:root"]).encode()

    s3.put_object(**lock, Body=body, IfNoneMatch="*")

    assert error_code(s3.put_object, **lock, Body=b"second", IfNoneMatch="*") == "PreconditionFailed"
    assert s3.get_object(**lock)["Body"].read() == body
    assert s3.head_object(**lock)["ContentLength"] == len(body)


def test_pulumi_keeps_its_state_in_a_bucket(emulator, tmp_path):
    s3 = emulator.client("s3", "us-east-1")
    s3.create_bucket(Bucket="pulumi-state")
    endpoint = emulator.sandbox.aws_url.removeprefix("http://")
    url = f"s3://pulumi-state?endpoint={endpoint}&disableSSL=true&s3ForcePathStyle=true&region=us-east-1"
    (tmp_path / "Pulumi.yaml").write_text("name: remote\nruntime: python\n")
    environ = emulator.environ | {"PULUMI_BACKEND_URL": url, "PULUMI_HOME": str(tmp_path / "home")}

    for command in (("stack", "init", "dev"), ("destroy", "--yes")):
        run(require(PULUMI), *command, env=environ, cwd=tmp_path)

    keys = [each["Key"] for each in s3.list_objects_v2(Bucket="pulumi-state")["Contents"]]
    assert ".pulumi/stacks/remote/dev.json" in keys
    assert not [key for key in keys if key.startswith(".pulumi/locks/")]


def test_a_retry_after_a_lost_reply_succeeds_and_a_second_create_does_not(emulator):
    iam = emulator.client("iam", account="100000000005")
    sent = []
    iam.meta.events.register("before-send", lambda **_: sent.append(True))
    iam.meta.events.register_first("needs-retry.iam", lambda attempts, **_: 0 if attempts == 1 else None)

    assert iam.create_user(UserName="once")["User"]["UserName"] == "once"

    assert len(sent) == 2
    assert error_code(iam.create_user, UserName="once") == "EntityAlreadyExists"


def test_eks_keeps_a_clusters_zones_key_and_creator(emulator):
    eks, ec2 = (emulator.client(each, account="100000000006") for each in ("eks", "ec2"))
    a, b, c = (each["SubnetId"] for each in ec2.describe_subnets()["Subnets"][:3])
    key = [{"resources": ["secrets"], "provider": {"keyArn": "arn:aws:kms:us-west-2:100000000006:key/1"}}]
    asked = {"roleArn": ROLE, "accessConfig": {"authenticationMode": "API"}, "encryptionConfig": key}
    eks.create_cluster(name="fixed", version="1.34", resourcesVpcConfig={"subnetIds": [a, b]}, **asked)
    create_cluster(eks, "aws-auth")
    creator = {"principalArn": "arn:aws:iam::100000000006:root"}
    nodes = {"clusterName": "fixed", "nodegroupName": "n", "subnets": [a], "nodeRole": ROLE}

    assert error_code(eks.create_access_entry, clusterName="fixed", **creator) == "ResourceInUseException"
    assert error_code(eks.create_access_entry, clusterName="aws-auth", **creator) == "InvalidRequestException"
    assert {
        error_code(eks.create_cluster, name="narrow", resourcesVpcConfig={"subnetIds": [a]}, **asked),
        error_code(eks.update_cluster_config, name="fixed", resourcesVpcConfig={"subnetIds": [a, b, c]}),
        error_code(
            eks.update_cluster_config, name="fixed", accessConfig={"authenticationMode": "CONFIG_MAP"}
        ),
        error_code(eks.associate_encryption_config, clusterName="fixed", encryptionConfig=key),
        error_code(eks.create_nodegroup, **nodes, releaseVersion="1.33.5-20251108"),
    } == {"InvalidParameterException"}
    assert eks.create_nodegroup(**nodes, releaseVersion="1.34.1-20251108")["nodegroup"]["status"] == "ACTIVE"


def test_eks_refuses_what_the_real_one_refuses(emulator):
    eks = emulator.client("eks", account="100000000001")
    create_cluster(eks, "strict", version="1.32")
    nodes = {"clusterName": "strict", "nodegroupName": "nodes"}
    eks.create_nodegroup(**nodes, subnets=["subnet-1"], nodeRole=ROLE)

    assert (
        error_code(eks.update_cluster_version, name="strict", version="1.34") == "InvalidParameterException"
    )
    assert error_code(eks.update_nodegroup_version, **nodes, version="1.33") == "InvalidParameterException"
    assert error_code(eks.delete_cluster, name="strict") == "ResourceInUseException"
    assert error_code(create_cluster, eks=eks, name="strict") == "ResourceInUseException"
    assert error_code(eks.describe_cluster, name="absent") == "ResourceNotFoundException"


def test_tags_changed_behind_terraforms_back_are_described(emulator):
    eks = emulator.client("eks", account="100000000002")
    arn = create_cluster(eks, "tagged", tags={"a": "1", "b": "2"})["arn"]

    eks.tag_resource(resourceArn=arn, tags={"c": "3"})
    eks.untag_resource(resourceArn=arn, tagKeys=["a"])

    assert eks.describe_cluster(name="tagged")["cluster"]["tags"] == {"b": "2", "c": "3"}


def test_both_kinds_of_load_balancer_are_found_by_tag(emulator):
    classic, modern = (emulator.client(name, account="100000000003") for name in ("elb", "elbv2"))
    tags = [{"Key": "kubernetes.io/cluster/dev", "Value": "owned"}]
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
    classic.create_load_balancer(LoadBalancerName="old", Listeners=[listener], Tags=tags)
    modern.create_load_balancer(Name="new", Tags=tags)

    [old] = classic.describe_load_balancers()["LoadBalancerDescriptions"]
    [new] = modern.describe_load_balancers()["LoadBalancers"]

    assert (
        classic.describe_tags(LoadBalancerNames=[old["LoadBalancerName"]])["TagDescriptions"][0]["Tags"]
        == tags
    )
    assert modern.describe_tags(ResourceArns=[new["LoadBalancerArn"]])["TagDescriptions"][0]["Tags"] == tags
    classic.delete_load_balancer(LoadBalancerName="old")
    assert classic.describe_load_balancers()["LoadBalancerDescriptions"] == []


def test_instances_are_found_by_tag(emulator):
    ec2 = emulator.client("ec2", account="100000000004")
    for cluster in ("dev", "prod"):
        tags = [{"ResourceType": "instance", "Tags": [{"Key": "eks:eks-cluster-name", "Value": cluster}]}]
        ec2.run_instances(ImageId="ami-12345678", MinCount=1, MaxCount=1, TagSpecifications=tags)

    found = ec2.describe_instances(Filters=[{"Name": "tag:eks:eks-cluster-name", "Values": ["dev"]}])

    assert [each["Tags"][0]["Value"] for group in found["Reservations"] for each in group["Instances"]] == [
        "dev"
    ]


def test_as_a_proxy_it_forwards_nothing(emulator):
    connection = HTTPConnection(emulator.sandbox.aws_url.removeprefix("http://"))

    connection.request("GET", "http://elsewhere.invalid/")

    assert connection.getresponse().status == 403
