"""`check` compares a role's real trust with the service account that carries it."""

import json

import pytest

pytestmark = pytest.mark.slow

ISSUER = "oidc.eks.us-west-2.amazonaws.com/id/AB12"
ACCOUNT = """
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  annotations: {eks.amazonaws.com/role-arn: {{ quote .Values.role }} }
"""


def irsa(subject):
    return {
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": f"arn:aws:iam::123456789012:oidc-provider/{ISSUER}"},
        "Condition": {"StringEquals": {f"{ISSUER}:sub": f"system:serviceaccount:{subject}"}},
    }


def pod_identity(*actions):
    return {"Effect": "Allow", "Action": actions, "Principal": {"Service": "pods.eks.amazonaws.com"}}


def test_given_roles_and_a_teams_own(project, emulator):
    def check(name, controller, autoscaler, shop, environ=emulator.environ, status=0):
        def role(part, statement):
            policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
            made = emulator.client("iam").create_role(
                RoleName=f"{name}-{part}", AssumeRolePolicyDocument=policy
            )
            return made["Role"]["Arn"]

        cluster = {
            "aws": {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": {"version": "1.34"}},
            "gitops": {"repo": "https://git.example.com/platform.git"},
            "addons": {
                "awsLoadBalancerController": {"role": {"arn": role("controller", controller)}},
                "clusterAutoscaler": {
                    "identity": "podIdentity",
                    "role": {"arn": role("autoscaler", autoscaler)},
                },
            },
            "apps": {"shop": {"path": "shop", "values": {"role": role("shop", shop)}}},
        }
        project.configure({"dev": cluster})
        return project.run("check", "--json", environ=environ, status=status).cluster()

    project.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    project.write("shop/templates/account.yaml", ACCOUNT)
    right = (
        irsa("kube-system:aws-load-balancer-controller"),
        pod_identity("sts:AssumeRole", "sts:TagSession"),
        irsa("shop:shop"),
    )
    wrong = (
        irsa("kube-system:aws-load-balancer-controller-sa"),
        pod_identity("sts:AssumeRole"),
        pod_identity("sts:*"),
    )

    assert "trust" not in str(check("right", *right)["notChecked"])

    found = {each["key"]: each["message"] for each in check("wrong", *wrong, status=1)["findings"]}
    assert found["addons.awsLoadBalancerController.roleArn"].endswith(
        "kube-system:aws-load-balancer-controller-sa."
    )
    assert "does not allow sts:TagSession" in found["addons.clusterAutoscaler.roleArn"]
    assert found[None].startswith("the service account shop/shop cannot assume")

    nobody = {"AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null"}
    assert (
        str(check("unseen", *wrong, environ=nobody)["notChecked"]).count("Unable to locate credentials") == 3
    )
