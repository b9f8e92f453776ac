"""A team's path from `stacks init` to `destroy`, with nothing of `sandbox: true`, as CI would run it.

State is in S3 under a KMS key, a named profile has the credentials and the region, and the cluster is the
team's own module. Every command runs in a fresh clone. The tests follow each other.
"""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pytest
import yaml

from stacks.config import load
from stacks.sandbox import Sandbox, fleet
from tests.stacks.engine.servers import s3_versions
from tests.support.programs import git
from tests.support.project import Project
from tests.support.sandbox import Kube
from tests.team import registry

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

ACCOUNT, REGION, BUCKET = "333333333333", "us-west-2", "acme-state"
PROFILE = (
    f"[profile acme]\nregion = {REGION}\naws_access_key_id = {ACCOUNT}\naws_secret_access_key = sandbox\n"
)


@dataclass
class Team:
    folder: Path
    kube: Kube
    environ: dict[str, str]

    def aws(self, service):
        return self.kube.client(service, REGION, ACCOUNT)

    def clone(self):
        checkout = Project(mkdtemp(dir=self.folder), self.environ)
        checkout.environ["TF_CLI_CONFIG_FILE"] = self.environ["TF_CLI_CONFIG_FILE"]
        git(checkout.path, "clone", self.kube.sandbox.git_url, ".")
        return checkout

    def stacks(self, *arguments, status=0):
        checkout = self.clone()
        ran = checkout.run(*arguments, status=status)
        commit(checkout)
        shutil.rmtree(checkout.path)
        return ran

    def configure(self, version="1.33", *, prepared=True):
        checkout, served = self.clone(), self.kube.sandbox
        vpc = {
            "cidr": "10.0.0.0/16",
            "azs": ["us-west-2a", "us-west-2b"],
            "private_subnets": ["10.0.0.0/24", "10.0.1.0/24"],
            "public_subnets": ["10.0.100.0/24", "10.0.101.0/24"] if prepared else [],
        }
        eks = {
            "name": "acme-prod",
            "kubernetes_version": version,
            "vpc_id": "${{ modules.vpc.vpc_id }}",
            "subnet_ids": "${{ modules.vpc.private_subnets }}",
            "include_oidc_root_ca_thumbprint": False,  # It would dial the issuer.
        }
        existing = {"existing": "${{ modules.eks.cluster_name }}"}
        groups = {"nodeSecurityGroupIds": ["${{ modules.eks.node_security_group_id }}"]}
        charts = {"repo": served.chart_repo_url}
        cluster = {
            "modules": {
                "vpc": {"source": "terraform-aws-modules/vpc/aws", "version": "6.6.0", "vars": vpc},
                "eks": {"source": "terraform-aws-modules/eks/aws", "version": "21.19.0", "vars": eks},
            },
            "aws": {"region": REGION, "accountId": ACCOUNT, "eks": existing | (groups if prepared else {})},
            "gitops": {"repo": served.git_url, "bootstrap": charts},
            "addons": {"awsLoadBalancerController": charts, "karpenter": charts},
            "handoff": {
                "publicSubnets": "${{ modules.vpc.public_subnets }}",
                "nodeGroup": "${{ modules.eks.node_security_group_id }}",
            },
        }
        state = {"url": f"s3://{BUCKET}/platform", "secretsProvider": "awskms://alias/state"}
        document = {"version": 1, "project": "platform", "state": state, "clusters": {"prod": cluster}}
        checkout.write("stacks.yaml", yaml.safe_dump(document))
        served.up(stand_ins=fleet.stand_ins(load(checkout.path).clusters["prod"], {}))
        commit(checkout)

    @property
    def handoff(self):
        return json.loads(self.kube.get("configmap", "prod-handoff", "argocd")["data"]["handoff_json"])

    @property
    def stored(self):
        return s3_versions(self.aws("s3"), BUCKET)


def commit(checkout):
    git(checkout.path, "add", "--all")
    if git(checkout.path, "status", "--porcelain"):
        git(checkout.path, "commit", "--message", "Update")
        git(checkout.path, "push")


def attributes(ran, module, address):
    (change,) = (
        each for each in ran.cluster()["diffs"] if (each["module"], each["address"]) == (module, address)
    )
    return {each["path"]: each.get("after", "unknown") for each in change["attributes"]}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    sandbox = Sandbox(folder)
    try:
        sandbox.up(kubernetes=["acme-prod"])
        (folder / "aws-config").write_text(PROFILE)
        with registry.cli_config(folder / "tofurc") as tofurc:
            environ = {
                "AWS_PROFILE": "acme",
                "AWS_CONFIG_FILE": str(folder / "aws-config"),
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
                **dict.fromkeys(("AWS_ENDPOINT_URL", "HTTP_PROXY"), sandbox.aws_url),
                "NO_PROXY": "127.0.0.1",
                "TF_CLI_CONFIG_FILE": tofurc,
            }
            made = Team(folder, Kube(sandbox, "acme-prod"), environ)
            made.aws("s3").create_bucket(
                Bucket=BUCKET, CreateBucketConfiguration={"LocationConstraint": REGION}
            )
            key = made.aws("kms").create_key()["KeyMetadata"]["KeyId"]
            made.aws("kms").create_alias(AliasName="alias/state", TargetKeyId=key)
            made.stacks("init")
            yield made
    finally:
        sandbox.down()


def test_a_first_preview_writes_nothing_and_says_what_the_addons_would_not_find(team):
    team.configure(prepared=False)

    ran = team.stacks("preview", "--json")

    assert ("eks", "aws_eks_cluster.this[0]", "create") in ran.changes()
    warnings = " ".join(ran.cluster()["warnings"])
    for advice in ("aws.eks.nodeSecurityGroupIds", "kubernetes.io/role/elb=1", "API is private"):
        assert advice in warnings
    assert team.stored == {}


def test_one_approved_up_makes_the_cluster_the_roles_the_engine_and_the_apps(team):
    team.configure()
    plan = team.stacks("preview", "--json").cluster()

    ran = team.stacks("up", "--wait", "--approve", plan["planId"])

    handoff = team.handoff
    assert "nodeSecurityGroupIds" not in ran.stderr and "role/elb" not in ran.stderr
    assert "have no default route" in ran.stderr
    assert handoff["cluster"]["kubernetesVersion"] == "1.33"
    assert handoff["aws"]["publicSubnetIds"] == sorted(handoff["custom"]["publicSubnets"])
    node_class = team.kube.get("ec2nodeclass", "default")["spec"]
    assert node_class["securityGroupSelectorTerms"] == [{"id": handoff["custom"]["nodeGroup"]}]
    account = team.kube.get("serviceaccount", "aws-load-balancer-controller", "kube-system")
    role = account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].rpartition("/")[2]
    trust = team.aws("iam").get_role(RoleName=role)["Role"]["AssumeRolePolicyDocument"]
    assert handoff["aws"]["oidcProviderArn"] in json.dumps(trust)
    checkpoint = team.aws("s3").get_object(Bucket=BUCKET, Key="platform/.pulumi/stacks/platform/prod.json")
    assert json.load(checkpoint["Body"])["checkpoint"]["latest"]["secrets_providers"]["type"] == "cloud"


def test_nothing_has_drifted_and_looking_writes_nothing(team):
    before = team.stored
    assert team.stacks("drift", "--json").cluster()["status"] == "unchanged"
    assert team.stacks("preview", "--json").cluster()["status"] == "unchanged"
    assert team.stored == before


def test_an_upgrade_is_in_the_plan_and_reaches_the_handoff_in_the_same_up(team):
    team.configure("1.34")
    plan = team.stacks("preview", "--json")

    assert attributes(plan, "handoff", "handoff") == {"cluster.kubernetesVersion": "1.34"}
    assert {module for module, _, _ in plan.changes()} == {"eks", "handoff"}
    team.stacks("up", "--wait", "--approve", plan.cluster()["planId"])
    assert team.handoff["cluster"]["kubernetesVersion"] == "1.34"


def test_an_upgrade_by_someone_else_is_drift_in_the_facts_too(team):
    team.aws("eks").update_cluster_version(name="acme-prod", version="1.35")

    found = team.stacks("drift", "--json", status=2).cluster()["drift"]

    (facts,) = (each["attributes"] for each in found if each["module"] == "cluster")
    assert facts == [{"path": "kubernetes_version", "before": "1.35", "after": "1.34"}]


def test_destroy_waits_for_the_clusters_load_balancers_before_its_module_goes(team):
    elb, tag = team.aws("elbv2"), {"Key": "elbv2.k8s.aws/cluster", "Value": "acme-prod"}
    subnets = team.handoff["aws"]["publicSubnetIds"]
    (made,) = elb.create_load_balancer(Name="shop", Subnets=subnets, Tags=[tag])["LoadBalancers"]

    blocked = team.stacks("destroy", "--yes", "--drain-timeout=30", status=1)
    assert made["LoadBalancerArn"] in blocked.stderr
    assert team.aws("eks").list_clusters()["clusters"] == ["acme-prod"]

    elb.delete_load_balancer(LoadBalancerArn=made["LoadBalancerArn"])
    said = team.stacks("destroy", "--yes").stderr
    assert said.index("prod/drain: deleted") < said.index("prod/eks: removing")
    assert team.kube.get("serviceaccount", "aws-load-balancer-controller", "kube-system") is None
    assert team.aws("eks").list_clusters()["clusters"] == []
    assert team.aws("iam").list_roles()["Roles"] == []
