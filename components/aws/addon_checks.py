"""What AWS would refuse halfway through an addon, or accept and leave broken. Paths start at the cluster."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from bridge.errors import Problem, did_you_mean
from bridge.settings import is_pending
from bridge.values import Keys, dotted
from components.aws.addon_vars import AwsAddon
from components.aws.checks import foreign_arns, mixed_alternatives, tag_problems

INLINE_POLICY_LIMIT = 10_240
_ATTACHMENT_LIMIT = 20
_LONG_ARN = "x" * 130
"""Stands for a value that is not known yet, in a policy's size."""
_ARN_START = "x" * 64
"""Stands for what comes before the name in the ARN of one of the addon's own resources."""
_NAMED_RESOURCES = {
    "queue": ["queue"],
    "zones": ["new_zones", "zone_ids"],
    "bucket": ["new_bucket", "bucket_name"],
    "objects": ["new_bucket", "bucket_name"],
    "logGroup": ["log_group"],
    "nodeRole": ["node_role"],
}
"""What a statement may name, and the variables of which one must be set for it to exist."""


def aws_addon_problems(planned: AwsAddon) -> Iterator[Problem]:
    name, settings, variables = planned.addon.name, planned.addon.settings, planned.variables
    here = ("addons", name)
    yield from mixed_alternatives((*here, "role"), settings.role)
    yield from tag_problems((*here, "tags"), variables.get("tags", {}) if settings.tags else {})
    if planned.aws.region:
        yield from foreign_arns(here, settings, planned.aws.region)
    if settings.queue_name and "queue" not in variables:
        yield Problem((*here, "queueName"), f"{name} has no queue.")
    if settings.adopted and settings.adopted.role.model_fields_set and "role_name" not in variables:
        yield Problem((*here, "adopted", "role"), "it describes the role that `role.name` names. Set that.")
    if planned.needs.grant_to and settings.has_catalog_policy and variables.get("policy_role_name") is None:
        message = f"{name} needs a role to grant to: add `fargateProfiles`, or name one in its options."
        yield Problem(here, message)
    eks = planned.aws.eks
    if eks and (rival := planned.needs.replaces_managed_addon) in eks.all_managed_addons():
        yield Problem(here, f"the managed addon {rival} installs the same software. Choose one.")
    if "identity" in variables:
        yield from identity_problems(planned)
    yield from _policy_problems(planned)


def policy_size(variables: dict[str, Any], named: Mapping[str, str] = {}) -> int:
    """The inline policy's length as IAM counts it, rounded up where a part is not known yet.

    `named` has the names in AWS of more resources, by what a statement calls them.
    """
    zones = [*_items(variables.get("new_zones", {}).get("names", [])), *_items(variables.get("zone_ids", []))]
    arns = {"zones": [_ARN_START] * len(zones), "bucket": [_LONG_ARN], "objects": [_LONG_ARN]}
    for resource, variable in (("queue", "queue"), ("logGroup", "log_group"), ("nodeRole", "node_role")):
        name = variables.get(variable, {}).get("name")
        arns[resource] = [_ARN_START + (name if isinstance(name, str) else _LONG_ARN)]
    arns |= {resource: [_ARN_START + name] for resource, name in named.items()}

    def resolved(resources: Any) -> list[Any]:
        return [
            arn for each in _items(resources) for arn in (isinstance(each, str) and arns.get(each)) or [each]
        ]

    statements = [
        {"Effect": each["effect"], "Action": each["actions"], "Resource": resolved(each["resources"])}
        | ({"Condition": each["conditions"]} if each["conditions"] else {})
        for each in variables.get("statements", [])
    ]
    policy = {"Version": "2012-10-17", "Statement": statements}
    return len(json.dumps(policy, separators=(",", ":"), default=lambda _: _LONG_ARN))


def _items(value: Any) -> list[Any]:
    """A list that is not known yet counts as one item."""
    return value if isinstance(value, list) else [value]


def identity_problems(planned: AwsAddon) -> Iterator[Problem]:
    addon, variables, eks = planned.addon, planned.variables, planned.aws.eks
    here = ("addons", addon.name)
    accounts = variables["service_accounts"]
    if not accounts:
        yield Problem(here, f"{addon.name} has no service account that could use a role.")
    elif any(is_pending(account) or not isinstance(account, str) or not account for account in accounts):
        message = "the role must trust the service account by name, so that name must be plain text."
        yield Problem((*here, "values"), message)
    elif addon.settings.replace_values and (account := addon.settings.service_account):
        path = addon.definition.service_accounts[0].path
        if addon.name_in_values(addon.definition.service_accounts[0], None) is None:
            message = f"with replaceValues the chart needs {path}.name: {account} in `values`."
            yield Problem((*here, "serviceAccount"), message)
    if variables["identity"] == "irsa":
        if variables["oidc_provider_arn"] is None:
            yield Problem(here, "IRSA needs the cluster's OIDC provider. Give it one, or use podIdentity.")
    elif eks and eks.is_new:
        if "eks-pod-identity-agent" not in eks.all_managed_addons():
            yield Problem(here, "podIdentity needs the managed addon eks-pod-identity-agent.")
        if not eks.all_node_groups() or eks.runs_on_fargate(addon.namespace):
            yield Problem(here, f"{addon.name} would run on Fargate, which has no Pod Identity. Use irsa.")


def _policy_problems(planned: AwsAddon) -> Iterator[Problem]:
    name, variables = planned.addon.name, planned.variables
    here = ("addons", name)
    if "statements" not in variables:
        return
    lists = [each["resources"] for each in variables["statements"] if isinstance(each["resources"], list)]
    if [] in lists:
        yield Problem(here, "a statement of its policy is left with no resources.")
    for resource in sorted({each for resources in lists for each in resources if isinstance(each, str)}):
        if resource in _NAMED_RESOURCES:
            if not any(variable in variables for variable in _NAMED_RESOURCES[resource]):
                yield Problem(here, f'a statement names "{resource}", and {name} has none.')
        elif resource != "*" and not resource.startswith("arn:"):
            advice = did_you_mean(resource, _NAMED_RESOURCES)
            yield Problem(here, f'the resource "{resource}" is neither an ARN nor *.{advice}')
    yield from policy_limit_problems(here, (*here, "role", "policyArns"), variables)


def policy_limit_problems(
    here: Keys, policy_arns: Keys, variables: dict[str, Any], named: Mapping[str, str] = {}
) -> Iterator[Problem]:
    if (size := policy_size(variables, named)) > INLINE_POLICY_LIMIT:
        advice = f"Move statements to a managed policy, and list it under `{dotted(policy_arns[2:])}`."
        yield Problem(
            here, f"its policy has {size:,} characters; IAM allows {INLINE_POLICY_LIMIT:,}. {advice}"
        )
    if len(variables["policy_arns"]) + len(variables["managed_policies"]) > _ATTACHMENT_LIMIT:
        yield Problem(policy_arns, f"IAM attaches at most {_ATTACHMENT_LIMIT} policies to a role.")
