"""The components in a program of one's own, under Pulumi's mocks: what they ask of the engine."""

import json
import runpy

import pulumi
import pytest

from bridge.values import decode
from components import AwsNetwork, EksAddons, EksCluster
from components.aws import HubIdentity, SpokeAccess
from components.aws.account import MODULES
from components.catalog.checks import SettingsError
from tests.support.mocked import Engine

ACCOUNT = "012345678901"
ISSUER = "oidc.eks.cn-north-1.amazonaws.com.cn/id/AB12"
PROVIDER = f"arn:aws-cn:iam::{ACCOUNT}:oidc-provider/{ISSUER}"
MODULE_OUTPUTS = {
    "account": {"account_id": ACCOUNT, "partition": "aws-cn", "region": "cn-north-1"},
    "vpc_id": "vpc-0a",
    "private_subnet_ids": ["subnet-0a", "subnet-0b"],
    "subnet_ids": ["subnet-0a", "subnet-0b"],
    "ca_data": "Y2E=",
    "oidc_provider_arn": PROVIDER,
    "queue_url": f"https://sqs.cn-north-1.amazonaws.com.cn/{ACCOUNT}/queue",
    "queue_arn": f"arn:aws-cn:sqs:cn-north-1:{ACCOUNT}:queue",
    "node_role_arn": f"arn:aws-cn:iam::{ACCOUNT}:role/nodes",
    "zone_ids": ["Z0NATIVE"],
    "domain_filters": ["apps.example.com"],
}
NATIVE_OUTPUTS = {
    "aws:eks/cluster:Cluster": {
        "name": "prod-1a2b3c",
        "arn": f"arn:aws-cn:eks:cn-north-1:{ACCOUNT}:cluster/prod-1a2b3c",
        "version": "1.34",
        "endpoint": "https://eks.invalid",
        "certificateAuthority": {"data": "Y2E="},
        "identities": [{"oidcs": [{"issuer": f"https://{ISSUER}"}]}],
        "vpcConfig": {
            "vpcId": "vpc-0a",
            "subnetIds": ["subnet-0b", "subnet-0a"],
            "clusterSecurityGroupId": "sg-0a",
        },
    },
    "aws:iam/openIdConnectProvider:OpenIdConnectProvider": {"arn": PROVIDER},
    "aws:route53/zone:Zone": {"zoneId": "Z0NATIVE"},
}


class AwsEngine(Engine):
    def native(self, args):
        return f"{args.name}-id", NATIVE_OUTPUTS.get(args.typ, {})

    def module_outputs(self, variables):
        return MODULE_OUTPUTS | {"role_arn": f"arn:aws-cn:iam::{ACCOUNT}:role/{variables.get('role_name')}"}

    def call(self, args):
        return {"partition": "aws-cn", "dnsSuffix": "amazonaws.com.cn"}


run = AwsEngine.run


def new_cluster(**aws):
    network = AwsNetwork("prod")
    return EksCluster("prod", vpc_id=network.vpc_id, subnet_ids=network.private_subnet_ids, aws=aws)


def test_a_cluster_and_an_addon_take_three_lines():
    def program():
        addons = EksAddons(
            "prod", cluster=new_cluster(), addons={"karpenter": True, "metricsServer": True, "vpa": False}
        )
        return {each.name: each.charts[0].values for each in addons}

    engine, values = run(program)
    assert engine.modules.keys() == {"prod.network", "prod.cluster", "prod.karpenter"}
    assert engine.modules["prod.cluster"]["vars"]["subnet_ids"] == ["subnet-0a", "subnet-0b"]
    assert engine.modules["prod.cluster"]["vars"]["public_access_cidrs"] == []
    assert engine.modules["prod.karpenter"]["providers"] == {"aws": {"region": "cn-north-1"}}
    assert "arn:aws:" not in json.dumps(engine.modules)
    assert values.keys() == {"karpenter", "metricsServer"}
    assert values["karpenter"]["serviceAccount"]["annotations"] == {
        "eks.amazonaws.com/role-arn": f"arn:aws-cn:iam::{ACCOUNT}:role/prod-karpenter"
    }


def test_outputs_may_be_anywhere_in_an_addons_settings():
    def program():
        later = pulumi.Output.from_input
        statement = {"actions": ["s3:GetObject"], "resources": [later("arn:aws-cn:s3:::b/*")]}
        settings = {
            "secretArns": later(["arn:aws-cn:one", "arn:aws-cn:two"]),
            "role": {"statements": [statement]},
            "values": {"serviceAccount": {"annotations": later({"team": "a"})}},
        }
        addons = EksAddons("prod", cluster=new_cluster(), addons={"externalSecrets": settings})
        return addons["externalSecrets"].charts[0].values

    engine, values = run(program)
    resources = [each["resources"] for each in engine.modules["prod.externalSecrets"]["vars"]["statements"]]
    assert ["arn:aws-cn:one", "arn:aws-cn:two"] in resources
    assert resources[-1] == ["arn:aws-cn:s3:::b/*"]
    assert values["serviceAccount"]["annotations"].keys() == {"team", "eks.amazonaws.com/role-arn"}


def test_every_call_for_a_cluster_uses_its_own_credentials_and_proxy():
    role = f"arn:aws:iam::{ACCOUNT}:role/deploy"
    aws = {"region": "us-west-2", "accountId": ACCOUNT, "profile": "ci", "assumeRole": {"arn": role}}

    def program():
        cluster = EksCluster(
            "prod", aws=aws | {"eks": {"existing": "legacy"}}, proxy_url="socks5://localhost:1080"
        )
        EksAddons(
            "prod",
            cluster=cluster,
            addons={"velero": {"protect": True, "import": {"aws_s3_bucket.this[0]": "b"}}},
        )
        return {"provider": cluster.connection.kubernetes_provider(), "leftovers": cluster.leftovers_command}

    engine, found = run(program)
    provider = {
        "region": "us-west-2",
        "profile": "ci",
        "allowed_account_ids": [ACCOUNT],
        "assume_role": {"role_arn": role},
    }
    assert [each["providers"] for each in engine.modules.values()] == [{"aws": provider}] * 3
    assert found["provider"]["proxy_url"] == "socks5://localhost:1080"
    assert {"--cluster=legacy", "--profile=ci", f"--role-arn={role}"} <= set(
        found["provider"]["exec"]["args"]
    )
    assert found["leftovers"] is None
    assert decode(engine.inputs["prod.velero"]["protect"]) is True
    assert decode(engine.inputs["prod.velero"]["imports"]) == {"aws_s3_bucket.this[0]": "b"}


def test_switching_off_a_controller_waits_for_what_it_made():
    def program():
        wanted = dict.fromkeys(["awsLoadBalancerController", "karpenter", "velero"], True)
        addons = EksAddons("prod", cluster=new_cluster(region="us-west-2"), addons=wanted)
        return [each.leftovers_command for each in addons]

    start = ["stacks-eks-leftovers", "--cluster=prod", "--region=us-west-2"]
    assert run(program)[1] == [[*start, "--only=load-balancers"], [*start, "--only=nodes"], None]


def test_a_hub_may_assume_the_role_that_its_spoke_makes():
    def program():
        cluster = new_cluster()
        hub = HubIdentity("prod", cluster=cluster, namespace="argocd", service_accounts=["argocd-server"])
        SpokeAccess("prod", cluster=cluster, hub_role_arn=hub.role_arn)
        return hub.role_arn

    engine, hub_role = run(program)
    hub, spoke = (engine.modules[name]["vars"] for name in ("prod.hub", "prod.spoke"))
    assert hub["statements"][0]["resources"] == [f"arn:aws-cn:iam::*:role{spoke['role_path']}*"]
    assert spoke["hub_role_arn"] == hub_role


def test_a_mistake_is_refused_with_its_path():
    with pytest.raises(SettingsError, match=r'prod: addons.karpentr: .* Did you mean "karpenter"\?'):
        run(lambda: EksAddons("prod", cluster=new_cluster(), addons={"karpentr": True}))


@pytest.mark.slow
def test_the_hybrid_example_hands_over_native_and_terraform_outputs():
    config = {
        "subnetIds": '["subnet-0a", "subnet-0b"]',
        "domain": "apps.example.com",
        "repo": "https://git.invalid/p",
    }
    example = MODULES.parents[2] / "examples" / "hybrid-aws" / "__main__.py"
    engine, document = run(
        lambda: runpy.run_path(str(example))["handoff"].document,
        {f"hybrid:{key}": value for key, value in config.items()},
    )
    handoff = json.loads(document)
    assert handoff["custom"] == {"zoneId": "Z0NATIVE"}
    assert (handoff["aws"]["accountId"], handoff["aws"]["clusterName"]) == (ACCOUNT, "prod-1a2b3c")
    assert handoff["addons"]["karpenter"]["roleArn"] == f"arn:aws-cn:iam::{ACCOUNT}:role/prod-karpenter"
    assert "prod.cluster" not in engine.modules
    assert engine.modules["prod.externalDns"]["vars"]["zone_ids"] == ["Z0NATIVE"]
    karpenter = engine.modules["prod.karpenter"]
    assert karpenter["vars"]["oidc_provider_arn"] == PROVIDER
    assert "aws:ResourceTag/kubernetes.io/cluster/prod-1a2b3c" in json.dumps(karpenter["vars"]["statements"])
