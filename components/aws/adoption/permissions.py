"""What an adopted role may do, and could not do with the catalog's policy in place of its own."""

import json
from collections.abc import Mapping
from dataclasses import replace

from bridge.iam.policy import Element, Statement, statements_in
from bridge.iam.widening import is_within
from components.adoption import Site, Workload
from components.aws.addon_vars import AwsAddon
from components.aws.adoption.roles import Role
from components.aws.preflight import sample_facts
from components.aws.settings import AwsSettings, EksSettings
from components.catalog.selection import enabled_addons
from components.catalog.settings import AddonSettings


def beyond_the_catalog(
    role: Role, workload: Workload, site: Site, named: Mapping[str, list[str]]
) -> list[str]:
    """Each action, with the resources that it would lose. `named` has the ARNs for `queue` and the like."""
    used = {arn for each in role.permissions for arn in each.resources.values}
    zones = [each for each in used if ":hostedzone/" in each and "*" not in each]
    ours = _catalog_policy(str(workload.addon), site, role.arn.split(":")[4], {**named, "zones": zones})
    staying = (
        each for each in role.policies if each["arn"] in workload.settings["role"].get("policyArns", ())
    )
    ours += [each for policy in staying for each in statements_in(policy["policy"]) or ()]
    lost: dict[str, set[str]] = {}
    for statement in role.permissions:
        for action, part in _by_action(statement).items():
            for resource in statement.resources.values:
                if not is_within(
                    replace(part, resources=part.resources._replace(values=frozenset({resource}))), ours
                ):
                    lost.setdefault(action, set()).add(
                        f"all but {resource}" if part.resources.negated else resource
                    )
    return [f"{action} on {', '.join(sorted(resources))}" for action, resources in sorted(lost.items())]


def _by_action(statement: Statement) -> dict[str, Statement]:
    actions = statement.actions
    if actions.negated:
        return {f"all but {', '.join(sorted(actions.values))}": statement}
    return {each: replace(statement, actions=Element(frozenset({each}))) for each in actions.values}


def _catalog_policy(name: str, site: Site, account: str, named: Mapping[str, list[str]]) -> list[Statement]:
    eks = EksSettings.model_construct(existing=site.name)
    aws = AwsSettings.model_construct(
        region=site.settings.get(("aws", "region")), account_id=account, eks=eks
    )
    (addon,) = enabled_addons({name: AddonSettings()}, {}, "aws")
    planned = AwsAddon(addon, site.name, aws, addon.scope(sample_facts(site.name, aws, eks)))
    statements = [
        {
            "Effect": each["effect"],
            "Action": each["actions"],
            "Resource": [arn for resource in each["resources"] for arn in named.get(resource, [resource])],
            "Condition": each["conditions"],
        }
        for each in planned.variables.get("statements", ())
    ]
    return statements_in(json.dumps({"Statement": statements})) or []
