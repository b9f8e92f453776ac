"""The deploy policy in its three forms, read from the manual."""

import json
import re

from tests.support.paths import ROOT

# In place of the manual's, which other tests on the same emulator use.
ACCOUNT = "246802468024"
BOUNDARY = f"arn:aws:iam::{ACCOUNT}:policy/boundary"


def _blocks():
    section = (ROOT / "docs" / "aws.md").read_text().partition("\n## Permissions\n")[2].partition("\n## ")[0]
    blocks = re.findall(r"^```json\n(.*?)^```", section, re.M | re.S)
    return [json.loads(each.replace("012345678901", ACCOUNT)) for each in blocks]


def deploy_policy():
    return _blocks()[0]


def read_only_policy():
    policy = deploy_policy()
    return policy | {"Statement": [each for each in policy["Statement"] if each["Sid"] == "Read"]}


def narrowed_policy():
    policy, in_place_of_roles = _blocks()
    kept = [each for each in policy["Statement"] if each["Sid"] != "Roles"]
    return policy | {"Statement": kept + in_place_of_roles}
