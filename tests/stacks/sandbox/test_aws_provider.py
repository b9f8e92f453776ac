"""The real AWS provider against the emulator, with its state in the emulator's S3."""

import json
import shutil
from pathlib import Path

import pytest

from bridge.toolchain import TOFU, require
from tests.support.module import for_plain_tofu
from tests.support.programs import run

pytestmark = pytest.mark.slow

ASSUMED = "410987654321"


@pytest.mark.long
def test_resources_are_created_updated_in_place_and_destroyed(emulator, tmp_path):
    shutil.copy(Path(__file__).parent / "terraform" / "main.tf", tmp_path)
    emulator.client("s3", "us-east-1").create_bucket(Bucket="provider-test-state")
    environ = emulator.environ | for_plain_tofu(["aws"])

    def tofu(*arguments):
        return run(require(TOFU), *arguments, env=environ, cwd=tmp_path)

    def apply(*arguments):
        events = [
            json.loads(line) for line in tofu("apply", "-auto-approve", "-json", *arguments).splitlines()
        ]
        actions = {event["change"]["action"] for event in events if event["type"] == "planned_change"}
        return actions, events[-1]["outputs"].get("facts", {}).get("value")

    tofu("init")
    apply("-var=upgraded=false")
    actions, facts = apply("-var=upgraded=true")

    assert actions == {"update"}
    assert facts == {
        "cluster": f"arn:aws:eks:us-west-2:{ASSUMED}:cluster/provider-test",
        "vpc_matches": True,
        "queue": f"https://sqs.us-west-2.amazonaws.com/{ASSUMED}/provider-test",
        "node_version": "1.34",
        "addon_version": "v1.34.0-eksbuild.1",
    }
    tofu("plan", "-detailed-exitcode", "-var=upgraded=true")

    # The provider sleeps for up to a minute before it deletes a cluster.
    apply("-destroy", "-exclude=aws_eks_cluster.this", "-var=upgraded=true")

    # The provider was told that these were gone already. They must be.
    assert emulator.client("sqs", account=ASSUMED).list_queues().get("QueueUrls", []) == []
    gateways = emulator.client("ec2", account=ASSUMED).describe_nat_gateways()["NatGateways"]
    assert {gateway["State"] for gateway in gateways} <= {"deleted"}
