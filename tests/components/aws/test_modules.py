"""The Terraform modules with the real provider, on the emulator. The tests share one deployment, in order."""

import json
import re

import pytest

from components.aws import AwsSettings
from components.aws.addon_checks import INLINE_POLICY_LIMIT, policy_size
from components.aws.cluster_vars import cluster_vars
from components.aws.names import partition_of
from components.aws.preflight import sample_facts
from tests.components.aws.harness import Root, TofuFailed, actions, every_addon, planned

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

ACCOUNT = "444455556666"
BOUNDARY = f"arn:aws:iam::{ACCOUNT}:policy/boundary"
ADMIN = f"arn:aws:iam::{ACCOUNT}:role/admin"
OWN_ROLE = f"arn:aws:iam::{ACCOUNT}:role/brought-along"
AWS = {"accountId": ACCOUNT, "permissionsBoundary": BOUNDARY, "tags": {"team": "platform"}}
EKS = {
    "version": "1.33",
    "publicAccessCidrs": ["203.0.113.0/24"],
    "serviceCidr": "172.20.0.0/16",
    "nodeGroups": {"system": {"maxSize": 6, "taints": [{"key": "CriticalAddonsOnly"}]}},
    "fargateProfiles": {"batch": {"selectors": [{"namespace": "batch"}]}},
    "accessEntries": {"admins": {"principalArn": ADMIN, "policy": "edit", "namespaces": ["shop"]}},
}
OTHER_NAMES = {
    "awsLoadBalancerController": {"namespace": "lb", "serviceAccount": "alb", "role": {"name": "custom-alb"}},
    "externalSecrets": {"values": {"serviceAccount": {"name": "from-values"}}},
    "awsEbsCsiDriver": {"identity": "podIdentity"},
    "awsFsxCsiDriver": {"identity": "podIdentity", "role": {"arn": OWN_ROLE}},
    "karpenter": {"queueName": "interruptions"},
    "argoRollouts": {
        "role": {
            "statements": [{"actions": ["s3:GetObject"], "resources": ["arn:aws:s3:::b/${aws:username}"]}]
        }
    },
}


def cluster_call(network, cluster_id="shop", owner="project/shop", **eks):
    aws = AwsSettings.model_validate({**AWS, "region": "us-west-2", "eks": eks})
    place = (
        {"vpc_id": network["vpc_id"], "subnet_ids": network["private_subnet_ids"]} if aws.eks.is_new else {}
    )
    return "cluster", {**cluster_vars(cluster_id, aws, aws.eks), **place, "owner": owner}


@pytest.fixture(scope="module")
def root(emulator, tmp_path_factory):
    """Gives the root of a name, the same one each time."""
    folder = tmp_path_factory.mktemp("roots")
    return lambda name: Root(folder / name, emulator.sandbox, ACCOUNT)


@pytest.fixture(scope="module")
def client(emulator):
    return lambda service: emulator.client(service, account=ACCOUNT)


@pytest.fixture(scope="module")
def network(root):
    root("network").write(
        {"it": ("network", {"name": "shop", "owner": "project/shop", "cidr": "10.1.0.0/16"})}
    )
    root("network").apply()
    return root("network").outputs["it"]


@pytest.fixture(scope="module")
def cluster(root, network):
    root("cluster").write({"it": cluster_call(network, **EKS)})
    root("cluster").apply()
    return root("cluster").outputs["it"]


@pytest.fixture(scope="module")
def addons(root, client, network, cluster):
    """Every addon that has cloud resources: its plan, and its module's outputs."""
    zone = client("route53").create_hosted_zone(Name="given.example.com", CallerReference="given")
    zone_id = zone["HostedZone"]["Id"].rpartition("/")[2]
    client("iam").create_role(RoleName="brought-along", AssumeRolePolicyDocument="{}")
    client("autoscaling").create_auto_scaling_group(AutoScalingGroupName="self-managed", MinSize=0, MaxSize=1)
    settings = every_addon() | OTHER_NAMES
    settings["certManager"] = {"zoneIds": [zone_id]}
    settings["externalDns"] |= {"zoneIds": [zone_id]}
    settings["awsNodeTerminationHandler"] = {"autoScalingGroups": ["self-managed"]}
    aws = AwsSettings.model_validate({**AWS, "region": "us-west-2", "eks": EKS})
    facts = sample_facts("shop", aws, aws.eks)
    facts["aws"] |= {"vpcId": network["vpc_id"], "oidcProviderArn": cluster["oidc_provider_arn"]}
    facts["aws"]["nodeSecurityGroupIds"] = [cluster["security_group_id"]]
    plans = {name: each for name, each in planned(settings, aws, "shop", facts).items() if each.variables}
    root("addons").write({name: ("addon", each.variables) for name, each in plans.items()})
    root("addons").apply()
    return {name: (plans[name], outputs) for name, outputs in root("addons").outputs.items()}


def role(client, arn):
    return client("iam").get_role(RoleName=arn.rpartition("/")[2])["Role"]


def granted(client, role_name, action):
    """The resources on which a role's inline policy allows an action."""
    (name,) = client("iam").list_role_policies(RoleName=role_name)["PolicyNames"]
    policy = client("iam").get_role_policy(RoleName=role_name, PolicyName=name)["PolicyDocument"]
    return [arn for each in policy["Statement"] if action in each["Action"] for arn in each["Resource"]]


def test_everything_has_an_empty_second_plan(root, addons):
    assert len(addons) == 17
    assert [root(name).changes() for name in ("network", "cluster", "addons")] == [{}, {}, {}]


def test_only_public_subnets_have_a_route_from_the_internet(client, network):
    def gateways(subnet):
        filters = [{"Name": "association.subnet-id", "Values": [subnet]}]
        (table,) = client("ec2").describe_route_tables(Filters=filters)["RouteTables"]
        (route,) = [each for each in table["Routes"] if each["DestinationCidrBlock"] == "0.0.0.0/0"]
        return route.get("NatGatewayId") or route["GatewayId"]

    assert [gateways(each)[:4] for each in network["public_subnet_ids"]] == ["igw-"] * 3
    assert [each[:4] for each in set(map(gateways, network["private_subnet_ids"]))] == ["nat-"] * 3


def test_the_cluster_is_secure_by_default(client, cluster):
    found = client("eks").describe_cluster(name="shop")["cluster"]
    assert found["resourcesVpcConfig"]["publicAccessCidrs"] == ["203.0.113.0/24"]
    assert found["resourcesVpcConfig"]["endpointPrivateAccess"]
    assert found["accessConfig"]["authenticationMode"] == "API"
    key = found["encryptionConfig"][0]["provider"]["keyArn"]
    assert client("kms").get_key_rotation_status(KeyId=key)["KeyRotationEnabled"]
    assert "audit" in next(each for each in found["logging"]["clusterLogging"] if each["enabled"])["types"]
    (template,) = client("ec2").describe_launch_templates()["LaunchTemplates"]
    versions = client("ec2").describe_launch_template_versions(LaunchTemplateId=template["LaunchTemplateId"])
    launch = versions["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    assert launch["MetadataOptions"]["HttpTokens"] == "required"
    assert launch["BlockDeviceMappings"][0]["Ebs"]["Encrypted"]


def test_every_role_has_the_boundary_and_the_tags(client, addons):
    ours = [
        role(client, each["Arn"]) for each in client("iam").list_roles()["Roles"] if each["Arn"] != OWN_ROLE
    ]
    assert len(ours) == 19
    assert {each["PermissionsBoundary"]["PermissionsBoundaryArn"] for each in ours} == {BOUNDARY}
    assert all({"Key": "team", "Value": "platform"} in each["Tags"] for each in ours)


def test_irsa_roles_trust_their_own_service_accounts_alone(client, cluster, addons):
    issuer, subjects = cluster["oidc_issuer"].removeprefix("https://"), {}
    for name, (plan, outputs) in addons.items():
        if plan.variables.get("identity") == "irsa":
            (trust,) = role(client, outputs["role_arn"])["AssumeRolePolicyDocument"]["Statement"]
            assert trust["Principal"] == {"Federated": cluster["oidc_provider_arn"]}
            assert trust["Condition"]["StringEquals"][f"{issuer}:aud"] == "sts.amazonaws.com"
            subjects[name] = trust["Condition"]["StringEquals"][f"{issuer}:sub"]
            accounts = sorted(plan.variables["service_accounts"])
            assert subjects[name] == [
                f"system:serviceaccount:{plan.addon.namespace}:{each}" for each in accounts
            ]
    assert subjects["karpenter"] == ["system:serviceaccount:kube-system:karpenter"]
    assert subjects["awsLoadBalancerController"] == ["system:serviceaccount:lb:alb"]
    assert subjects["externalSecrets"] == ["system:serviceaccount:external-secrets:from-values"]
    assert addons["awsLoadBalancerController"][1]["role_arn"].endswith(":role/custom-alb")


def test_pod_identity_binds_new_roles_and_given_ones(client, addons):
    eks = client("eks")
    bound = {
        each["serviceAccount"]: eks.describe_pod_identity_association(
            clusterName="shop", associationId=each["associationId"]
        )["association"]["roleArn"]
        for each in eks.list_pod_identity_associations(clusterName="shop")["associations"]
    }
    made = addons["awsEbsCsiDriver"][1]["role_arn"]
    assert bound == {
        "ebs-csi-controller-sa": made,
        "fsx-csi-controller-sa": OWN_ROLE,
        "fsx-csi-node-sa": OWN_ROLE,
    }
    (trust,) = role(client, made)["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "pods.eks.amazonaws.com"}
    assert trust["Condition"]["StringEquals"]["aws:RequestTag/kubernetes-service-account"] == [
        "ebs-csi-controller-sa"
    ]
    assert client("iam").list_role_policies(RoleName="brought-along")["PolicyNames"] == []


def test_karpenter_gets_its_queue_rules_and_node_role(client, addons):
    made = addons["karpenter"][1]
    assert made["queue_name"] == "interruptions"
    assert granted(client, "shop-karpenter", "sqs:ReceiveMessage") == [made["queue_arn"]]
    assert granted(client, "shop-karpenter", "iam:PassRole") == [made["node_role_arn"]]
    rules = client("events").list_rules(NamePrefix="shop-karpenter-")["Rules"]
    targets = [
        client("events").list_targets_by_rule(Rule=each["Name"])["Targets"][0]["Arn"] for each in rules
    ]
    assert targets == [made["queue_arn"]] * 5
    policy = client("sqs").get_queue_attributes(QueueUrl=made["queue_url"], AttributeNames=["Policy"])
    senders = json.loads(policy["Attributes"]["Policy"])["Statement"][0]["Condition"]["ArnEquals"]
    assert sorted(senders["aws:SourceArn"]) == sorted(each["Arn"] for each in rules)
    entry = client("eks").describe_access_entry(clusterName="shop", principalArn=made["node_role_arn"])
    assert entry["accessEntry"]["type"] == "EC2_LINUX"


def test_policies_are_limited_to_the_addons_own_resources(client, addons):
    dns, bucket = addons["externalDns"][1], addons["velero"][1]["bucket_name"]
    assert dns["domain_filters"] == ["dev.example.com", "given.example.com"]
    zones = [f"arn:aws:route53:::hostedzone/{each}" for each in dns["zone_ids"]]
    assert granted(client, "shop-external-dns", "route53:ChangeResourceRecordSets") == zones
    assert granted(client, "shop-cert-manager", "route53:ChangeResourceRecordSets") == zones[1:]
    assert granted(client, "shop-velero", "s3:PutObject") == [f"arn:aws:s3:::{bucket}/*"]
    assert all(client("s3").get_public_access_block(Bucket=bucket)["PublicAccessBlockConfiguration"].values())
    group = f"arn:aws:logs:us-west-2:{ACCOUNT}:log-group:/aws/eks/shop/fargate:*"
    assert granted(client, "shop-eks-fargate", "logs:PutLogEvents") == [group]
    assert granted(client, "shop-argo-rollouts", "s3:GetObject") == ["arn:aws:s3:::b/${aws:username}"]


def test_skipping_a_minor_version_is_refused(root, network, cluster):
    root("cluster").write({"it": cluster_call(network, **EKS | {"version": "1.35"})})
    with pytest.raises(TofuFailed, match=r"shop runs 1\.33: go to 1\.34 first"):
        root("cluster").changes()


@pytest.mark.long
def test_another_key_for_secrets_is_refused(root, network, cluster):
    other = f"arn:aws:kms:us-west-2:{ACCOUNT}:key/11111111-1111-4111-8111-111111111111"
    root("cluster").write({"it": cluster_call(network, **EKS | {"kmsKeyArn": other})})
    with pytest.raises(TofuFailed, match="EKS cannot change the key"):
        root("cluster").changes()


@pytest.mark.long
def test_an_access_entry_for_the_creator_is_refused_before_the_cluster_is_made(root, client, network):
    entries = {"me": {"principalArn": client("sts").get_caller_identity()["Arn"]}}
    root("creator").add("it", *cluster_call(network, "unborn", accessEntries=entries))
    with pytest.raises(TofuFailed, match="Take me out of `accessEntries`"):
        root("creator").changes()


@pytest.mark.long
def test_a_managed_addon_keeps_the_settings_of_an_existing_cluster(root, network, cluster):
    added = {"existing": "shop", "managedAddons": {"vpc-cni": True, "coredns": True}}
    root("visitor").add("it", *cluster_call(network, "visitor", "project/visitor", **added))
    changes = root("visitor").plan()["resource_changes"]
    addons = [each["change"]["after"] for each in changes if each["type"] == "aws_eks_addon"]
    modes = [(each["resolve_conflicts_on_create"], each["resolve_conflicts_on_update"]) for each in addons]
    assert modes == [("NONE", "PRESERVE")] * 2


@pytest.mark.long
def test_a_new_zone_is_for_nodes_and_leaves_the_control_plane_alone(root, network, cluster):
    wider = [*network["private_subnet_ids"], f"subnet-{'a' * 17}"]
    root("cluster").write({"it": cluster_call(network | {"private_subnet_ids": wider}, **EKS)})
    changes = {each["type"]: each["change"] for each in root("cluster").plan()["resource_changes"]}
    assert changes["aws_eks_cluster"]["actions"] == ["no-op"]
    assert set(changes["aws_eks_node_group"]["after"]["subnet_ids"]) == set(wider)


@pytest.mark.long
def test_a_cluster_is_imported_with_its_own_role_and_keeps_aws_auth(root, client, network):
    client("eks").create_cluster(
        name="legacy",
        roleArn=OWN_ROLE,
        resourcesVpcConfig={"subnetIds": network["private_subnet_ids"]},
        accessConfig={"authenticationMode": "CONFIG_MAP", "bootstrapClusterCreatorAdminPermissions": False},
        bootstrapSelfManagedAddons=True,
    )
    importer, address = root("importer"), "module.it.aws_eks_cluster.this[0]"
    importer.add("it", *cluster_call(network, "legacy", roleArn=OWN_ROLE, encryptSecrets=False))
    (importer.folder / "import.tf.json").write_text(json.dumps({"import": [{"to": address, "id": "legacy"}]}))

    planned = actions(importer.apply())
    assert planned[address] == "update"
    assert "module.it.aws_iam_role.cluster[0]" not in planned
    found = client("eks").describe_cluster(name="legacy")["cluster"]
    assert (found["roleArn"], found["accessConfig"]["authenticationMode"]) == (OWN_ROLE, "API_AND_CONFIG_MAP")
    assert importer.outputs["it"]["from_scratch"] is False
    assert importer.changes() == {}
    importer.apply("-destroy")


def test_lattice_is_let_into_the_nodes_of_a_cluster_that_was_made_here(client, cluster, addons):
    assert cluster["from_scratch"] is True
    (group,) = client("ec2").describe_security_groups(GroupIds=[cluster["security_group_id"]])[
        "SecurityGroups"
    ]
    (rule,) = group["IpPermissions"]
    ids = [each["PrefixListId"] for each in rule["PrefixListIds"]]
    (source,) = client("ec2").describe_managed_prefix_lists(PrefixListIds=ids)["PrefixLists"]
    assert (source["PrefixListName"], rule["IpRanges"]) == ("com.amazonaws.us-west-2.vpc-lattice", [])


def test_what_the_stack_made_cannot_be_passed_off_as_existing(root, network, cluster):
    module, variables = cluster_call(network, **EKS)
    root("mistaken").add("cluster", *cluster_call(network, existing="shop"))
    root("mistaken").add("vpc", module, variables | {"vpc_is_given": True})
    with pytest.raises(TofuFailed) as failure:
        root("mistaken").changes()
    assert "calling it `existing` would delete it" in str(failure.value)
    assert "naming it by `vpcId` would delete it" in str(failure.value)


def test_an_upgrade_takes_the_control_plane_first_and_keeps_the_autoscalers_size(
    root, client, network, cluster
):
    (group,) = client("eks").list_nodegroups(clusterName="shop")["nodegroups"]
    size = {"minSize": 2, "maxSize": 6, "desiredSize": 5}
    client("eks").update_nodegroup_config(clusterName="shop", nodegroupName=group, scalingConfig=size)
    root("cluster").write({"it": cluster_call(network, **EKS | {"version": "1.34"})})
    events = root("cluster").apply()

    assert set(actions(events).values()) == {"update"}
    steps = [
        (event["type"], event["hook"]["resource"]["resource_type"])
        for event in events
        if event["type"] in ("apply_start", "apply_complete") and event["hook"]["action"] == "update"
    ]
    assert steps[:2] == [("apply_start", "aws_eks_cluster"), ("apply_complete", "aws_eks_cluster")]
    assert {kind for _, kind in steps[2:]} == {"aws_eks_node_group", "aws_eks_addon"}
    nodes = client("eks").describe_nodegroup(clusterName="shop", nodegroupName=group)["nodegroup"]
    assert (nodes["version"], nodes["scalingConfig"]) == ("1.34", size)


def test_an_existing_cluster_takes_additions_and_imports_and_survives_destroy(root, client, network, cluster):
    client("eks").create_nodegroup(
        clusterName="shop",
        nodegroupName="workers",
        nodeRole=OWN_ROLE,
        subnets=network["private_subnet_ids"],
        instanceTypes=["m6i.large"],
        amiType="AL2023_x86_64_STANDARD",
        diskSize=20,
        scalingConfig={"minSize": 2, "maxSize": 4, "desiredSize": 3},
    )
    workers = {"name": "workers", "roleArn": OWN_ROLE, "launchTemplate": False, "diskSize": 20}
    groups = {"extra": {}, "workers": workers}
    spoke = {"cluster_name": "shop", "role_name": "spoke", "role_path": "/spokes/", "hub_role_arn": ADMIN}
    guest = root("guest")
    guest.add("it", *cluster_call(network, "guest", "project/guest", existing="shop", nodeGroups=groups))
    guest.add("spoke", "spoke", spoke)
    imported = {"to": 'module.it.aws_eks_node_group.this["workers"]', "id": "shop:workers"}
    (guest.folder / "import.tf.json").write_text(json.dumps({"import": [imported]}))

    assert actions(guest.apply())[imported["to"]] in ("import", "update")
    same = ("arn", "endpoint", "ca_data", "vpc_id", "security_group_id", "oidc_provider_arn")
    assert {key: guest.outputs["it"][key] for key in same} == {key: cluster[key] for key in same}
    assert len(client("eks").list_nodegroups(clusterName="shop")["nodegroups"]) == 3
    assert (
        guest.outputs["spoke"]["role_arn"]
        in client("eks").list_access_entries(clusterName="shop")["accessEntries"]
    )

    guest.apply("-destroy")
    (left,) = client("eks").list_nodegroups(clusterName="shop")["nodegroups"]
    assert left.startswith("system-")
    assert client("iam").get_open_id_connect_provider(OpenIDConnectProviderArn=cluster["oidc_provider_arn"])


def test_destroying_the_addons_leaves_what_was_given(root, client, addons):
    root("addons").apply("-destroy")
    zones = client("route53").list_hosted_zones()["HostedZones"]
    assert [each["Name"] for each in zones] == ["given.example.com."]
    roles = {each["RoleName"] for each in client("iam").list_roles()["Roles"]}
    assert roles == {"brought-along", "shop-eks-cluster", "shop-eks-nodes", "shop-eks-fargate"}
    assert client("sqs").list_queues().get("QueueUrls", []) == []


@pytest.mark.parametrize("region", ["cn-north-1", pytest.param("us-gov-east-1", marks=pytest.mark.long)])
def test_other_partitions_plan_with_their_own_arns(emulator, tmp_path, region):
    long_id, partition = "c" * 100, partition_of(region)
    aws = AwsSettings.model_validate({"region": region, "eks": {**EKS, "accessEntries": {}}})
    plans = {name: each.variables for name, each in planned(every_addon(partition), aws, long_id).items()}
    root = Root(tmp_path, emulator.sandbox, ACCOUNT, region)
    root.write({name: ("addon", each) for name, each in plans.items() if each})
    place = {
        "owner": "x",
        "vpc_id": "${module.network.vpc_id}",
        "subnet_ids": "${module.network.private_subnet_ids}",
    }
    root.add("network", "network", {"name": long_id, "owner": "x", "cidr": "10.0.0.0/16"})
    root.add("cluster", "cluster", cluster_vars(long_id, aws, aws.eks), wired=place)
    changes = root.plan()["resource_changes"]

    assert set(re.findall(r"arn:(aws[a-z-]*):", json.dumps(changes))) == {partition}
    policies = {
        each["module_address"].removeprefix("module."): each["change"]["after"]["policy"]
        for each in changes
        if each["type"] == "aws_iam_role_policy" and "policy" in each["change"]["after"]
    }
    assert len(policies) >= 10
    for name, policy in policies.items():
        assert len(policy) <= policy_size(plans[name]) <= INLINE_POLICY_LIMIT
