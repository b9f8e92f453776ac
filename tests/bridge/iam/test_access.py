"""Which changes to a policy widen it."""

import json

import pytest

from bridge.changes import Change, compare
from bridge.iam.access import is_widening, statement_changes
from bridge.values import UNKNOWN, Secret

READ = {"Effect": "Allow", "Action": "s3:Get*", "Resource": "arn:aws:s3:::logs/*"}
DENY = {"Effect": "Deny", "Action": ["s3:Delete*", "s3:Put*"], "Resource": "*"}
TRUST = {
    "Effect": "Allow",
    "Action": "sts:AssumeRoleWithWebIdentity",
    "Principal": {"Federated": "oidc"},
    "Condition": {"StringEquals": {"oidc:sub": "system:serviceaccount:a:b"}},
}
ALL_BUT = {"Effect": "Allow", "NotAction": ["iam:*"], "Resource": "*"}


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def edit(before, after, address="aws_iam_policy.this", name="policy", action="update"):
    attributes = compare({name: before}, {name: after})
    return Change(module="m", address=address, action=action, attributes=attributes)


def subject(operator, *values):
    return TRUST | {"Condition": {operator: {"oidc:sub": [f"system:serviceaccount:{e}" for e in values]}}}


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ([READ], [READ | {"Action": "s3:*"}]),
        ([READ | {"Action": "s3:GetObject"}], [READ]),
        ([READ | {"Action": "s3:Get?"}], [READ]),
        ([READ], [READ | {"Resource": "*"}]),
        ([READ], [READ, READ | {"Action": "sqs:SendMessage"}]),
        ([READ, DENY], [READ]),
        ([DENY], [DENY | {"Action": "s3:Put*"}]),
        ([DENY], [DENY | {"Condition": {"Bool": {"aws:SecureTransport": False}}}]),
        ([TRUST], [TRUST | {"Principal": "*"}]),
        ([TRUST], [TRUST | {"Principal": {"Federated": ["oidc", "other"]}}]),
        ([TRUST], [TRUST | {"Condition": {}}]),
        ([TRUST], [subject("StringEquals", "a:b", "a:c")]),
        ([TRUST], [subject("StringLike", "a:*")]),
        ([subject("StringNotEquals", "a:b", "a:c")], [subject("StringNotEquals", "a:b")]),
        ([ALL_BUT | {"NotAction": ["iam:*", "s3:*"]}], [ALL_BUT]),
        ([READ | {"Action": "s3:GetObject"}], [ALL_BUT]),
        tuple(
            [READ | {"Condition": {"IpAddress": {"aws:SourceIp": e}}}] for e in ("10.1.0.0/16", "10.0.0.0/8")
        ),
        ([ALL_BUT], [READ | {"Action": "*", "Resource": "*"}]),
    ],
)
def test_only_the_way_to_more_access_widens(narrow, wide):
    assert is_widening(edit(policy(*narrow), policy(*wide)))
    assert not is_widening(edit(policy(*wide), policy(*narrow)))


def test_an_action_that_moves_to_another_resource_widens():
    queue = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "queue"}
    swapped = [READ | {"Resource": "queue"}, queue | {"Resource": READ["Resource"]}]
    assert is_widening(edit(policy(READ, queue), policy(*swapped)))


def test_another_spelling_of_the_same_access_does_not_widen():
    split = [READ | {"Action": ["S3:GET*"], "Sid": "a"}, READ | {"Action": "s3:List*"}]
    assert not is_widening(edit(policy(READ | {"Action": ["s3:List*", "s3:Get*"]}), policy(*split)))


def test_a_statement_lists_what_it_gains_loses_and_keeps():
    (found,) = statement_changes(
        edit(policy(DENY, READ), policy(READ | {"Action": "s3:*"}, DENY)).attributes[0]
    )
    assert found.as_json() == {
        "action": "update",
        "effect": "Allow",
        "added": {"actions": ["s3:*"]},
        "removed": {"actions": ["s3:Get*"]},
        "kept": {"resources": ["arn:aws:s3:::logs/*"]},
        "widens": True,
    }


@pytest.mark.parametrize(
    ("change", "wider"),
    [
        (edit(policy(READ), UNKNOWN), True),
        (edit(Secret("a"), Secret("b")), True),
        (edit(None, policy(READ), action="create"), True),
        (edit(None, "arn:admin", 'module.a["x.y"].aws_iam_role_policy_attachment.a', "policy_arn"), True),
        (edit("arn:boundary", None, "aws_iam_role.a", "permissions_boundary"), True),
        (edit(None, "arn:boundary", "aws_iam_role.a", "permissions_boundary"), False),
        (edit(["arn:a"], [], "aws_iam_role.a", "managed_policy_arns"), False),
        (edit("Reader", "Owner", "azurerm_role_assignment.a", "role_definition_name"), True),
        (edit('{"Statement": 1}', '{"Statement": [2]}'), False),
    ],
)
def test_grants_without_a_readable_policy(change, wider):
    assert is_widening(change) == wider
