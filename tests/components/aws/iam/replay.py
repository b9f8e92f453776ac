"""The files in `calls`, whose README has their form, and IAM's decision on each call."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal

import yaml
from ministack.core.iam_evaluator import EvalContext, evaluate, parse_policy_document

from bridge.settings import Settings
from tests.components.aws.iam.addon_policies import ACCOUNT, REGION

FOLDER = Path(__file__).with_name("calls")


class Calls(Settings):
    """Each of the actions on each of the resources."""

    what: str
    actions: list[str]
    resources: list[str] = ["*"]
    files: list[str] = []
    request_tags: dict[str, str] = {}
    resource_tags: dict[str, str] = {}
    context: dict[str, str | list[str]] = {}
    region: str = REGION
    only: Literal["defaults", "options"] | None = None

    @property
    def pairs(self):
        return list(product(self.actions, self.resources))

    @property
    def keys(self):
        tags = {f"aws:RequestTag/{key}": value for key, value in self.request_tags.items()}
        tags |= {f"aws:ResourceTag/{key}": value for key, value in self.resource_tags.items()}
        return tags | self.context


class Controller(Settings):
    repository: str
    version: str
    chart_version: str | None = None
    values: dict[str, str | bool] = {}
    needed: list[Calls]
    forbidden: list[Calls]
    withheld: list[Calls] = []
    exposed: list[Calls] = []

    def calls(self, kind, variant):
        return [each for each in getattr(self, kind) if each.only in (None, variant)]


@cache
def controller(addon):
    return Controller.model_validate(yaml.load((FOLDER / f"{addon}.yaml").read_text(), yaml.CSafeLoader))


def decisions(policy, groups):
    """Each call in words, and whether the policy allows it."""
    parsed = [parse_policy_document(policy)]
    for calls in groups:
        keys = {key.lower(): value for key, value in calls.keys.items()}
        for action, resource in calls.pairs:
            request = EvalContext(
                f"arn:aws:iam::{ACCOUNT}:role/addon",
                "AssumedRole",
                ACCOUNT,
                action,
                resource,
                calls.region,
                tag_keys=list(calls.request_tags),
                service_context=keys,
            )
            yield f"{calls.what}: {action} on {resource}", evaluate(request, parsed).decision == "Allow"
