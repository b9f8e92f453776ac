"""examples/fleet: checked with no state, and a hub with one spoke run on the emulator."""

import base64
import json
import shutil

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.sandbox import Kube

EXAMPLE = ROOT / "examples" / "fleet"


@pytest.fixture
def fleet(project):
    shutil.copytree(
        EXAMPLE, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".stacks", "gitops")
    )
    return project


def edit(project, change):
    file = project.path / "stacks.yaml"
    settings = yaml.safe_load(file.read_text())
    change(settings)
    file.write_text(yaml.safe_dump(settings))


def test_check_needs_no_state_and_knows_which_role_an_account_carries(fleet):
    assert "no problems" in fleet.run("check").stdout

    fleet.write(
        "apps/shop/templates/account.yaml",
        """
        apiVersion: v1
        kind: ServiceAccount
        metadata: {name: shop, annotations: {eks.amazonaws.com/role-arn: {{ quote .Values.role }} } }
        """,
    )
    borrowed = {"shop": {"values": {"role": "${{ addons.awsLoadBalancerController.roleArn }}"}}}
    edit(fleet, lambda settings: settings["clusters"]["prod"].update(apps=borrowed))
    found = fleet.run("check", "--json", status=1)

    assert found.cluster("staging")["findings"] == []
    assert [each["kind"] for each in found.cluster("prod")["findings"]] == ["trust"]
    assert not (fleet.path / ".stacks").exists()


def test_mistakes_in_gitops_settings_are_found_without_credentials(project):
    real = {"kubernetes": {"kubeconfig": "config", "context": "a"}}
    project.configure(
        {
            "a": real,
            "b": {
                **real,
                "gitops": {"engine": "flux"},
                "apps": {"root": {"path": "p", "handoff": ["aws.regon"]}},
            },
            "c": {**real, "gitops": {"hub": "b", "rootApp": False, "customTypes": {"url": "url"}}},
            "d": {"apps": {"shop": {"path": "p", "values": {"key": "${{ secretEnv.KEY }}"}}}},
        }
    )

    errors = project.run("validate", status=1).stderr

    for expected in (
        "clusters.a.gitops: set repo",
        'clusters.b.apps.root: "root" is the name of the root application',
        'aws has no key "regon". Did you mean "region"?',
        "clusters.c.gitops.hub: b cannot be a hub",
        'clusters.c.gitops.customTypes.url: handoff has no key "url"',
        "clusters.d.apps.shop.values.key: ${{ secretEnv.KEY }}: this is published",
    ):
        assert expected in errors


@pytest.mark.slow
@pytest.mark.long
def test_the_hub_reaches_a_spoke_whose_load_balancer_then_blocks_its_teardown(fleet):
    fleet.run("up", "hub", "staging", "--wait")

    hub, spoke = Kube(fleet.sandbox, "hub"), Kube(fleet.sandbox, "staging")
    table = spoke.get("configmap", "shop-settings", "shop")["data"]["TABLE_ARN"]
    assert table == "arn:aws:dynamodb:us-west-2:222222222222:table/staging-catalog"
    assert spoke.get("namespace", "argocd") is None
    config = json.loads(base64.b64decode(hub.get("secret", "staging-cluster", "argocd")["data"]["config"]))
    role = config["awsAuthConfig"]["roleARN"].rpartition("/")[2]
    trust = spoke.client("iam", account="222222222222").get_role(RoleName=role)["Role"][
        "AssumeRolePolicyDocument"
    ]
    controller = hub.get("serviceaccount", "argocd-application-controller", "argocd")
    assert controller["metadata"]["annotations"]["eks.amazonaws.com/role-arn"] in json.dumps(trust)

    subnets = fleet.handoff("staging")["aws"]["publicSubnetIds"]
    tags = [{"Key": "elbv2.k8s.aws/cluster", "Value": "staging"}]
    spoke.client("elbv2", account="222222222222").create_load_balancer(
        Name="left", Subnets=subnets, Tags=tags
    )
    blocked = fleet.run("destroy", "staging", "--yes", "--drain-timeout=30", status=1)

    assert "loadbalancer/app/left" in blocked.stderr
    assert spoke.get("configmap", "shop-settings", "shop") is None
    account = spoke.get("serviceaccount", "aws-load-balancer-controller", "kube-system")
    role = account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].rpartition("/")[2]
    assert spoke.client("iam", account="222222222222").get_role(RoleName=role)
