"""`apps.NAME.aws`: what `validate` says of it, and what its module makes on the emulator."""

import json

import pytest

from components.aws import AwsSettings
from components.aws.addon_checks import policy_size
from components.aws.app_vars import AwsApp
from components.aws.preflight import sample_facts
from components.gitops import AppSettings
from gitops.model import AppFacts
from tests.components.aws.harness import Root, TofuFailed
from tests.components.aws.iam.replay import Calls, decisions
from tests.support.config import mistakes_in

ACCOUNT = "343434343434"
AWS = {"region": "us-west-2", "accountId": ACCOUNT, "network": {"cidr": "10.0.0.0/16"}, "eks": {}}
SEND = {"actions": ["sqs:SendMessage"]}


def app(aws=None, **more):
    return {"path": "apps/it", "aws": aws, **more}


def planned(name, settings, cluster_id="dev"):
    aws = AwsSettings.model_validate(AWS)
    facts = sample_facts(cluster_id, aws, aws.eks)
    return AwsApp.of(name, AppSettings.model_validate(settings), cluster_id, aws, facts)


def statements(aws):
    found = planned("orders", app(aws)).variables["statements"]
    return {
        resource: each["actions"]
        for each in found
        if each["effect"] == "Allow"
        for resource in each["resources"]
    }


def test_a_statement_takes_the_place_of_the_ordinary_rights_on_what_it_names():
    rights = statements({"queue": {}, "queues": {"b": {}}, "statements": [SEND | {"resources": ["queue"]}]})
    assert rights["queues.default"] == ["sqs:SendMessage"]
    assert "sqs:ReceiveMessage" in rights["queues.b"]
    reading = {"actions": ["s3:GetObject"], "resources": ["objects"]}
    assert statements({"bucket": {}, "statements": [reading]}) == {
        "buckets.default.objects": ["s3:GetObject"]
    }


def test_a_denial_leaves_the_ordinary_rights():
    denial = SEND | {"effect": "Deny", "resources": ["queue"]}
    assert "sqs:ReceiveMessage" in statements({"queue": True, "statements": [denial]})["queues.default"]


def test_a_rename_and_the_long_form_change_no_variable():
    first = planned("shop", app({"queue": {}, "bucket": {}})).variables
    longhand = {"queues": {"default": True}, "buckets": {"default": {}}}
    assert planned("orders", app(longhand, movedFrom="shop")).variables == first


def test_the_longest_names_fit_and_differ():
    queues = {key * 40: {"fifo": True, "deadLetter": True} for key in "ab"}
    made = planned("o" * 53, app({"queues": queues, "buckets": {"a" * 40: {}, "b" * 40: {}}}), "c" * 63)
    names = {key: name for key, name in made.resource_names.items() if not key.endswith("objects")}
    assert len(set(names.values())) == 6
    for key, name in names.items():
        assert (len(name) <= 80 and name.endswith(".fifo")) if key.startswith("queues") else len(name) <= 63


@pytest.mark.parametrize(
    ("settings", "account"),
    [
        ({}, "orders"),
        ({"serviceAccount": "worker"}, "worker"),
        ({"values": {"serviceAccount": {"name": "theirs"}}}, "theirs"),
        ({"serviceAccount": {"path": "a.b"}, "values": {"a": {"b": {"name": "deep"}}}}, "deep"),
        ({"type": "directory", "values": {"serviceAccount": {"name": "just-a-key"}}}, "orders"),
    ],
)
def test_the_role_trusts_the_account_that_the_pods_get(settings, account):
    assert planned("orders", app({}, **settings)).variables["service_accounts"] == [account]


@pytest.mark.parametrize(
    ("apps", "expected"),
    [
        ({"a": app({"statements": [SEND | {"resources": ["queue"]}]})}, "nor something that a has"),
        (
            {"a": app({"queues": {"jobs": {}}, "statements": [SEND | {"resources": ["queues.job"]}]})},
            '"queues.jobs"?',
        ),
        ({"a": app({"queue": {}, "queues": {"default": {}}})}, "queue is short for queues.default"),
        ({"a": app({"queue": {"name": "q", "fifo": True}})}, "must end in .fifo"),
        ({"a": app({"queue": {"retention": 5}})}, "retentionSeconds"),
        ({"a": app({"queues": {"b": {}}}), "a-b": app({"queue": {}})}, 'the queue name "dev-a-b" is taken'),
        ({"a": app({"bucket": {"name": "one"}}), "b": app({"bucket": {"name": "one"}})}, '"one" is taken'),
        ({"a": app({}), "b": app({"role": {"name": "dev-a"}})}, 'the role name "dev-a" is taken'),
        (
            {
                "a": app(
                    {
                        "role": {"arn": f"arn:aws:iam::{ACCOUNT}:role/r"},
                        "policyArns": ["arn:aws:iam::aws:policy/P"],
                    }
                )
            },
            "left as it is",
        ),
        ({"a": app({"policyArns": ["arn:aws-cn:iam::aws:policy/P"]})}, "in the partition aws"),
        ({"a": app({"statements": [SEND | {"resources": ["*"]}] * 200})}, "list it under `aws.policyArns`"),
        ({"a": app({}, values={"serviceAccount": {"name": "${{ aws.vpcId }}"}})}, "must be plain text"),
        ({"a": app({}), "b": app({}, namespace="a", serviceAccount="a")}, "a/a has that of a"),
        ({"a": app({"queue": {}}, values={"q": "${{ apps.a.queueURL }}"})}, 'Did you mean "queueUrl"?'),
        (
            {"a": app({"queues": {"b": {}}}, values={"q": "${{ apps.a.queues.b.deadLetter.url }}"})},
            'no "deadLetter"',
        ),
        ({"a": app(values={"q": "${{ apps.a.queueUrl }}"})}, 'no app named "a" has `aws` or `azure`'),
        (
            {"a": app({"queue": {}, "statements": [SEND | {"resources": ["${{ apps.a.queueArn }}"]}]})},
            "names the app's own by a word",
        ),
        ({"a": app({}, serviceAccount="x", values={"serviceAccount": {"name": "y"}})}, 'name another, "y"'),
        ({"a": app(kustomize={"image": ["a=b"]})}, 'Did you mean "images"?'),
        ({"a": app(azure={})}, "needs a Kubernetes cluster under `azure`"),
        ({"a": app(movedFrom="b"), "b": app()}, 'the app "b" is still there'),
        ({"a": app(movedFrom="c"), "b": app(movedFrom="c")}, "a is moved from c too"),
        ({"a": app(type="directory", kustomize={"images": []})}, "holds a Kustomization"),
    ],
)
def test_a_mistake_is_found_without_credentials(tmp_path, apps, expected):
    (found,) = mistakes_in(tmp_path, dev={"sandbox": True, "aws": AWS, "apps": apps})
    assert expected in found


def test_apps_and_modules_may_refer_to_each_other(tmp_path):
    dev = {
        "sandbox": True,
        "aws": AWS,
        "modules": {
            "orders": {"source": "./db"},
            "feed": {"source": "./sns", "vars": {"queue": "${{ apps.orders.queueArn }}"}},
        },
        "apps": {
            "orders": app(
                {"queue": {}, "statements": [SEND | {"resources": ["${{ modules.orders.arn }}"]}]},
                values={"topic": "${{ modules.feed.arn }}"},
            )
        },
    }
    other = {"sandbox": True, "handoff": {"queue": "${{ clusters.dev.apps.orders.queueUrl }}"}}
    assert mistakes_in(tmp_path, dev=dev, other=other) == []


@pytest.mark.slow
@pytest.mark.thorough
def test_the_module_makes_what_the_app_may_use_and_hands_it_over(emulator, tmp_path):
    queues = {"queue": {"deadLetter": {"maxReceives": 3}}, "queues": {"out": {"fifo": True}}}
    settings = queues | {"bucket": {"versioning": True}, "statements": [SEND | {"resources": ["queues.out"]}]}
    made, root = planned("orders", app(settings)), Root(tmp_path, emulator.sandbox, ACCOUNT)
    root.write({"it": ("addon", made.variables)})
    root.apply()
    assert root.changes() == {}

    outputs = root.outputs["it"]
    facts = made.facts(lambda name, *keys: outputs[name][keys[0]][keys[1]] if keys else outputs[name])
    AppFacts.model_validate(facts)
    iam, sqs, s3 = (emulator.client(each, account=ACCOUNT) for each in ("iam", "sqs", "s3"))
    attributes = sqs.get_queue_attributes(QueueUrl=facts["queueUrl"], AttributeNames=["All"])["Attributes"]
    assert json.loads(attributes["RedrivePolicy"]) == {
        "deadLetterTargetArn": facts["deadLetterQueueArn"],
        "maxReceiveCount": 3,
    }
    assert s3.get_bucket_versioning(Bucket=facts["bucketName"])["Status"] == "Enabled"

    policy = iam.get_role_policy(RoleName="dev-orders", PolicyName="orders")["PolicyDocument"]
    assert len(json.dumps(policy, separators=(",", ":"))) <= policy_size(made.variables, made.resource_names)
    out, objects = facts["queues"]["out"]["arn"], f"{facts['bucketArn']}/a"
    for action, resource, is_allowed in [
        ("sqs:ReceiveMessage", facts["queueArn"], True),
        ("sqs:SendMessage", out, True),
        ("s3:PutObject", objects, True),
        ("sqs:ReceiveMessage", out, False),
        ("sqs:ReceiveMessage", facts["deadLetterQueueArn"], False),
        ("sqs:DeleteQueue", facts["queueArn"], False),
        ("s3:PutBucketPolicy", facts["bucketArn"], False),
        ("s3:GetObject", "arn:aws:s3:::another/a", False),
    ]:
        ((call, decision),) = decisions(policy, [Calls(what="", actions=[action], resources=[resource])])
        assert decision == is_allowed, call

    s3.put_object(Bucket=facts["bucketName"], Key="kept", Body=b"")
    with pytest.raises(TofuFailed, match="BucketNotEmpty"):
        root.apply("-destroy", "-target=module.it.aws_s3_bucket.app")
    assert s3.get_public_access_block(Bucket=facts["bucketName"])["PublicAccessBlockConfiguration"][
        "BlockPublicPolicy"
    ]
