"""Whom a trust policy lets in."""

import json

import pytest

from bridge.iam.policy import statements_in
from bridge.iam.trust import Request, allows

SHOP = "system:serviceaccount:shop:shop"
REQUEST = Request(
    "Federated arn:*:oidc-provider/ours", "sts:AssumeRoleWithWebIdentity", {"ours:sub": SHOP}, (":sub",)
)
ALLOW = {
    "Effect": "Allow",
    "Action": "sts:AssumeRoleWithWebIdentity",
    "Principal": {"Federated": "arn:aws:iam::123456789012:oidc-provider/ours"},
}


def when(operator, value, key="ours:sub"):
    return ALLOW | {"Condition": {operator: {key: value}}}


@pytest.mark.parametrize(
    ("statements", "answer"),
    [
        ([when("StringEquals", SHOP)], True),
        ([when("ForAnyValue:StringEquals", ["x", SHOP])], True),
        ([when("StringLike", "system:serviceaccount:shop:*")], True),
        ([when("StringEquals", "system:serviceaccount:shop:*")], False),
        ([when("StringEquals", "system:serviceaccount:default:shop")], False),
        ([when("StringEquals", SHOP, "theirs:sub")], False),
        ([when("StringEqualsIfExists", "x", "theirs:sub")], True),
        ([when("StringNotEquals", SHOP)], False),
        ([ALLOW | {"Principal": {"Federated": "arn:aws:iam::123456789012:oidc-provider/theirs"}}], False),
        ([ALLOW | {"Action": "sts:AssumeRole"}], False),
        ([ALLOW | {"Action": "sts:*"}], True),
        ([ALLOW, when("StringLike", "*:shop") | {"Effect": "Deny"}], False),
        ([when("IpAddress", "10.0.0.0/8", "aws:SourceIp")], None),
        ([ALLOW, when("IpAddress", "10.0.0.0/8", "aws:SourceIp") | {"Effect": "Deny"}], None),
    ],
)
def test_a_service_accounts_token(statements, answer):
    assert allows(statements_in(json.dumps({"Statement": statements})), REQUEST) is answer
