"""The root project, from `up` to `destroy`: Pulumi, OpenTofu, the AWS provider, Kubernetes and Argo CD."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.project import Project
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """With credentials and a kubeconfig in the environment that would fail anything that used them."""
    users_own = {
        "AWS_PROFILE": "no-such-profile",
        "KUBECONFIG": "/no/such/file",
        "AWS_ROLE_ARN": "not an arn",
    }
    project = Project(tmp_path_factory.mktemp("the demo"), users_own)
    for name in ("stacks.yaml", "Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / name, project.path)
    try:
        project.plan = project.run("preview", "--json", "--detailed-exitcode", status=2)
        project.first = project.run("up")
        yield project
    finally:
        project.run("sandbox", "down")


@pytest.fixture(scope="module")
def cluster(demo):
    return Kube(demo.sandbox, "dev")


def test_the_first_preview_lists_every_resource_and_no_release_for_an_addon(demo):
    assert "deferred" not in demo.plan.cluster()
    kinds = {(module, address.split(".")[0]) for module, address, _ in demo.plan.changes()}
    assert kinds >= {
        ("network", "aws_vpc"),
        ("cluster", "aws_eks_cluster"),
        ("cluster", "aws_iam_openid_connect_provider"),
        ("awsLoadBalancerController", "aws_iam_role"),
        ("karpenter", "aws_sqs_queue"),
        ("karpenter", "aws_cloudwatch_event_rule"),
    }
    assert [module for module, kind in kinds if kind == "helm_release"] == ["bootstrap"]
    assert demo.plan.cluster()["notRendered"] == []
    assert {
        "app": "karpenter",
        "kind": "ServiceAccount",
        "namespace": "kube-system",
        "name": "karpenter",
        "action": "create",
    } in demo.plan.cluster()["manifests"]


def test_the_run_shows_progress_and_what_was_handed_over(demo):
    assert "dev/karpenter: created aws_sqs_queue." in demo.first.stderr
    assert "stand-ins" in demo.first.stdout
    assert demo.handoff()["addons"]["karpenter"]["roleArn"] in demo.first.stdout
    assert "kubectl -n argocd get configmap dev-handoff" in demo.first.stdout


def test_one_handoff_is_in_the_config_map_the_secret_and_the_values_file(demo, cluster):
    handoff = demo.handoff()
    assert json.loads(cluster.get("configmap", "dev-handoff", "argocd")["data"]["handoff_json"]) == handoff
    annotations = cluster.get("secret", "dev-cluster", "argocd")["metadata"]["annotations"]
    assert annotations["aws_vpc_id"] == handoff["aws"]["vpcId"]
    values = yaml.safe_load((demo.path / "gitops/values/dev.yaml").read_text())
    assert (values["aws"], values["addons"]) == (handoff["aws"], handoff["addons"])
    demo.run("values", "--check")


def test_argo_cd_delivers_what_the_cloud_holds(cluster):
    role = cluster.client("iam").get_role(RoleName="dev-karpenter")["Role"]
    account = wait_for(
        lambda: cluster.get("serviceaccount", "karpenter", "kube-system"), "Karpenter's account"
    )
    assert account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"] == role["Arn"]

    vpc_id = cluster.client("eks").describe_cluster(name="dev")["cluster"]["resourcesVpcConfig"]["vpcId"]
    name = "aws-load-balancer-controller-values"
    values = wait_for(lambda: cluster.get("configmap", name, "kube-system"), "the controller's values")
    assert json.loads(values["data"]["values.json"])["vpcId"] == vpc_id


def test_status_and_check_find_a_role_that_its_pod_cannot_assume(demo, cluster):
    iam = cluster.client("iam")
    trust = json.dumps(iam.get_role(RoleName="dev-karpenter")["Role"]["AssumeRolePolicyDocument"])
    iam.update_assume_role_policy(
        RoleName="dev-karpenter", PolicyDocument=trust.replace(":karpenter", ":other")
    )
    try:
        for command in ("status", "check"):
            assert "kube-system/karpenter cannot assume" in demo.run(command, status=1).output
    finally:
        iam.update_assume_role_policy(RoleName="dev-karpenter", PolicyDocument=trust)


def test_what_earlier_releases_stored_has_kept_its_name(demo):
    """A resource or an address that changed its name would be destroyed and made again."""
    checkpoint = json.loads((demo.sandbox.state_dir / ".pulumi/stacks/demo/dev.json").read_text())
    names = {each["urn"] for each in checkpoint["checkpoint"]["latest"]["resources"]}
    names |= {f"{module} {address}" for module, address, _ in demo.plan.changes()}
    assert set((ROOT / "tests/compat/1/demo-names.txt").read_text().splitlines()) <= names


def test_the_readmes_commands_run(demo):
    commands = re.findall(r"^stacks ((?!init|destroy|sandbox down)[a-z -]+?) *(?:#|$)", README, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        demo.run(*command.split(), afresh=True)
    recipe = subprocess.check_output(
        ["make", "--dry-run", "--no-print-directory", "demo"], cwd=ROOT, text=True
    )
    assert recipe.splitlines()[-1].endswith("python -m stacks up")


def test_a_second_up_changes_nothing(demo):
    assert demo.run("up", "--json").json == {
        "clusters": {"dev": {"status": "unchanged", "planId": None, "changes": []}}
    }


def test_plain_pulumi_runs_the_same_program(demo):
    environ = demo.sandbox.environ(demo.environ) | demo.run("sandbox", "env", "--json").json
    for command in (["preview"], ["up", "--yes", "--skip-preview"]):
        arguments = ["pulumi", *command, "--non-interactive", "--expect-no-changes"]
        ran = subprocess.run(
            arguments, cwd=demo.path, env=environ, capture_output=True, text=True, check=False
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert " unchanged" in ran.stdout


def test_doctor_and_kubeconfig(demo, cluster):
    checks = {each["subject"]: each["level"] for each in demo.run("doctor", "--json").json["checks"]}
    assert [checks[f"dev {each}"] for each in ("credentials", "state", "access")] == ["ok"] * 3
    kubeconfig = demo.write("kubeconfig", demo.run("kubeconfig", "dev").stdout)
    assert "token" not in yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]
    assert "dev-handoff" in cluster.kubectl(
        f"--kubeconfig={kubeconfig}", "get", "configmaps", "--namespace=argocd"
    )


@pytest.mark.thorough
def test_drift_is_found_and_repaired(demo, cluster):
    assert demo.run("drift", "--json").cluster()["status"] == "unchanged"
    role = {"RoleName": "dev-aws-load-balancer-controller"}
    cluster.client("iam").update_role(**role, MaxSessionDuration=7200)
    drifted = demo.run("drift", "--json", status=2)
    assert [(module, action) for module, _, action in drifted.changes()] == [
        ("awsLoadBalancerController", "update")
    ]
    demo.run("up", "--refresh")
    assert cluster.client("iam").get_role(**role)["Role"]["MaxSessionDuration"] == 3600


def test_a_failure_names_the_module_and_leaves_the_last_good_handoff(demo, cluster):
    before, text = demo.handoff(), (demo.path / "stacks.yaml").read_text()
    demo.write("broken/main.tf", 'output "x" { value = var.undeclared }')
    demo.write("stacks.yaml", text + "    modules: {orders: {source: ./broken}}\n    handoff: {new: value}\n")
    assert "error: dev: orders: Reference to undeclared input variable" in demo.run("up", status=1).stderr
    assert json.loads(cluster.get("configmap", "dev-handoff", "argocd")["data"]["handoff_json"]) == before
    assert demo.handoff() == before
    demo.write("stacks.yaml", text)


@pytest.mark.thorough
def test_destroy_asks_first_and_then_leaves_nothing(demo, cluster):
    plan = demo.run("destroy", "--json", status=2).cluster()
    assert cluster.client("eks").list_clusters()["clusters"] == ["dev"]
    demo.run("destroy", "--approve", plan["planId"])
    assert cluster.client("eks").list_clusters()["clusters"] == []
    assert [
        each["RoleName"] for each in cluster.client("iam").list_roles()["Roles"] if "dev" in each["RoleName"]
    ] == []
    assert not cluster.client("sqs").list_queues().get("QueueUrls")
    assert not [each for each in cluster.client("ec2").describe_vpcs()["Vpcs"] if not each["IsDefault"]]
