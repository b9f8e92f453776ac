"""The two commands whose lines are kept in state, run as a connection would run them."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from bridge.errors import BridgeError
from components.aws import AwsSettings
from components.aws.credentials import command
from components.aws.identity import caller

ACCOUNT = "777788889999"
ROLE = {"arn": f"arn:aws:iam::{ACCOUNT}:role/deploy", "externalId": "-starts-with-a-hyphen"}


@pytest.fixture
def run(emulator):
    def run(program, cluster="shop", *flags, region="us-west-2", environ=None, **aws):
        words = command(program, cluster, region, AwsSettings.model_validate(aws))
        words[0] = Path(sys.executable).with_name(program)
        env = emulator.environ | (environ or {})
        return subprocess.run([*words, *flags], env=env, capture_output=True, text=True, check=False)

    return run


def signed_url(done):
    token = json.loads(done.stdout)["status"]["token"]
    return urlsplit(base64.urlsafe_b64decode(token.removeprefix("k8s-aws-v1.") + "=="))


def test_the_stored_command_line_never_changes():
    aws = AwsSettings.model_validate({"accountId": ACCOUNT, "profile": "ci", "assumeRole": ROLE})
    assert command("stacks-eks-token", "shop", "us-west-2", aws) == [
        "stacks-eks-token",
        "--cluster=shop",
        "--region=us-west-2",
        f"--account-id={ACCOUNT}",
        "--profile=ci",
        f"--role-arn={ROLE['arn']}",
        "--external-id=-starts-with-a-hyphen",
    ]


@pytest.mark.slow
def test_an_api_server_takes_the_token_for_its_own_cluster_only(kube, run):
    def whoami(cluster):
        token = json.loads(run("stacks-eks-token", cluster, assumeRole=ROLE).stdout)["status"]["token"]
        return kube.kubectl("auth", "whoami", "--output=json", f"--token={token}")

    assert f"arn:aws:sts::{ACCOUNT}:assumed-role/deploy/stacks" in whoami(kube.context)
    with pytest.raises(AssertionError, match=r"Unauthorized|logged in"):
        whoami("another")


@pytest.mark.parametrize(
    ("region", "host"),
    [("us-east-1", "sts.us-east-1.amazonaws.com"), ("cn-north-1", "sts.cn-north-1.amazonaws.com.cn")],
)
def test_a_token_is_signed_offline_with_the_profile_for_the_regions_own_sts(run, tmp_path, region, host):
    (tmp_path / "keys").write_text("[ci]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = secret\n")
    environ = {
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys"),
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true",
    }
    url = signed_url(run("stacks-eks-token", region=region, environ=environ, profile="ci"))
    query = parse_qs(url.query)
    assert url.netloc.decode() == host
    assert query[b"X-Amz-Credential"][0].startswith(b"FROMPROFILE/")
    assert query[b"X-Amz-SignedHeaders"] == [b"host;x-k8s-aws-id"]


def test_a_missing_profile_is_one_line(run):
    done = run("stacks-eks-token", profile="nowhere")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "stacks-eks-token: The config profile (nowhere) could not be found\n"


def test_the_token_command_loads_neither_pulumi_nor_pydantic():
    script = "import sys, components.aws.token; print({'pulumi', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ, text=True) == "set()\n"


def test_leftovers_are_the_clusters_load_balancers_and_karpenter_nodes(emulator, run):
    elb, classic, ec2 = (emulator.client(each, account=ACCOUNT) for each in ("elbv2", "elb", "ec2"))

    def tags(pairs):
        return [{"Key": key, "Value": value} for key, value in pairs.items()]

    def node(pairs):
        specifications = [{"ResourceType": "instance", "Tags": tags(pairs)}]
        reply = ec2.run_instances(ImageId="ami-1", MinCount=1, MaxCount=1, TagSpecifications=specifications)
        return reply["Instances"][0]["InstanceId"]

    owned, pool = {"kubernetes.io/cluster/shop": "owned"}, {"karpenter.sh/nodepool": "default"}
    for number in range(21):
        elb.create_load_balancer(Name=f"other-{number}", Tags=tags({"elbv2.k8s.aws/cluster": "shop-2"}))
    ours = elb.create_load_balancer(Name="ours", Tags=tags({"elbv2.k8s.aws/cluster": "shop"}))
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
    classic.create_load_balancer(LoadBalancerName="nginx", Listeners=[listener], Tags=tags(owned))
    running, gone = node(owned | pool), node(owned | pool)
    node(owned)
    node({"kubernetes.io/cluster/shop-2": "owned"} | pool)
    ec2.terminate_instances(InstanceIds=[gone])

    assert run("stacks-eks-leftovers", accountId=ACCOUNT, assumeRole=ROLE).stdout.splitlines() == [
        f"load balancer {ours['LoadBalancers'][0]['LoadBalancerArn']}",
        "classic load balancer nginx",
        f"Karpenter node {running}",
    ]
    for only, start in (("load-balancers", "load balancer arn:"), ("nodes", "Karpenter node i-")):
        (line,) = run("stacks-eks-leftovers", "shop", f"--only={only}", assumeRole=ROLE).stdout.splitlines()
        assert line.startswith(start)
    clean = run("stacks-eks-leftovers", "empty", assumeRole=ROLE)
    assert (clean.returncode, clean.stdout) == (0, "")


def test_leftovers_are_not_looked_for_in_the_wrong_account(run):
    done = run("stacks-eks-leftovers", accountId=ACCOUNT)
    assert done.returncode == 1
    assert f"account 123456789012, and `accountId` is {ACCOUNT}" in done.stderr


def test_the_caller_is_found_with_the_given_environment_and_role(emulator):
    aws = {"region": "us-west-2", "accountId": ACCOUNT}
    found = caller(AwsSettings.model_validate(aws | {"assumeRole": ROLE}), emulator.environ)
    assert found == f"arn:aws:sts::{ACCOUNT}:assumed-role/deploy/stacks"
    with pytest.raises(BridgeError, match="credentials are of account 123456789012"):
        caller(AwsSettings.model_validate(aws), emulator.environ)


def test_a_deleted_clusters_leaked_interfaces_and_groups_are_swept_and_nothing_else(emulator, run):
    ec2, eks = (emulator.client(each, account=ACCOUNT) for each in ("ec2", "eks"))
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    subnets = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.9.{number}.0/24", AvailabilityZone=f"us-west-2{zone}")
        for number, zone in enumerate("ab")
    ]
    first, second = (each["Subnet"]["SubnetId"] for each in subnets)

    def cluster(name):
        made = eks.create_cluster(
            name=name, roleArn=ROLE["arn"], resourcesVpcConfig={"subnetIds": [first, second]}
        )
        return made["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"]

    def interface(subnet, group, description="aws-K8S-i-0123"):
        made = ec2.create_network_interface(SubnetId=subnet, Groups=[group], Description=description)
        return made["NetworkInterface"]["NetworkInterfaceId"]

    def sweep(name):
        return run("stacks-eks-leftovers", name, "--sweep", assumeRole=ROLE).stdout.splitlines()

    ours, theirs = cluster("leaky"), cluster("neighbour")
    leaked, _ = interface(first, ours), interface(second, theirs, "RDSNetworkInterface")
    assert sweep("leaky") == ["a cluster named leaky exists, so nothing is swept"]

    eks.delete_cluster(name="leaky")
    with pytest.raises(ec2.exceptions.ClientError, match="DependencyViolation"):
        ec2.delete_subnet(SubnetId=first)
    assert sweep("leaky") == [f"deleted {leaked}", f"deleted {ours}"]
    ec2.delete_subnet(SubnetId=first)

    eks.delete_cluster(name="neighbour")
    (line,) = sweep("neighbour")
    assert line.startswith(f"could not delete {theirs}: ")
