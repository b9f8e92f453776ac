"""Which EKS cluster the states are about, and its managed addons."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from bridge.documents import document_in
from bridge.errors import BridgeError
from components.adoption import Entry, Module, Resource, Site, of_type, present

_BEFORE_NODES = ("vpc-cni", "kube-proxy")
_ISSUER = re.compile(r"oidc\.eks\.([a-z0-9-]+)\.")
_REASONS = {
    "aws_eks_cluster": "the cluster is used as an existing one",
    "aws_cloudformation_stack": "stacks makes no CloudFormation stack",
}


def site(resources: Sequence[Resource], so_far: Entry, is_secret: Callable[[Any], bool]) -> Site:
    name, entry = so_far.name, so_far.settings
    aws = entry.get("aws", {})
    eks = None if so_far.is_new else aws.get("eks")
    if other := next((each for each in ("azure", "kubernetes") if each in entry), None):
        raise BridgeError(f"{name} has the section `{other}`, and only an EKS cluster can be adopted.")
    stated = None if eks is None else eks.get("existing") or eks.get("name") or entry.get("id", name)
    named = dict(_cluster_names(resources))
    chosen = _choose(set(named.values()), None if "${{" in str(stated) else stated, name)
    calls = blueprints_calls(resources)
    foreign = _foreign(resources, named, chosen)
    ours = [each for each in resources if each not in foreign]
    found = Site(chosen, _account(ours), [each for each in calls if calls[each] == chosen], foreign=foreign)
    if eks is None:
        found.settings["aws", "eks", "existing"] = chosen
        if "cidr" in aws.get("network", {}):
            found.settings["aws", "network"] = None
    elif "existing" not in eks:
        raise BridgeError(
            f"{name} makes an EKS cluster of its own. To adopt what runs on {chosen}, give the entry "
            f"`aws: {{eks: {{existing: {chosen}}}, network: null}}`."
        )
    found.reasons |= {each: _REASONS[each.type] for each in of_type(ours, *_REASONS)}
    for each in of_type(ours, "aws_eks_addon"):
        if each.module in found.whole_calls:
            _take_managed_addon(found, each, is_secret)
    tags = {key for each in found.resources for key in each["tags_all"] or ()}
    if lost := sorted(tags - aws.get("tags", {}).keys()):
        found.notes.append(f"The managed addons lose the tags {', '.join(lost)}, unless aws.tags has them.")
    return found


def blueprints_calls(resources: Sequence[Resource]) -> dict[Module, str]:
    """Each call of eks-blueprints-addons, with its cluster. A state does not name a module's source."""
    return {
        each.module: each["triggers"]["cluster_name"]
        for each in of_type(resources, "time_sleep")
        if {"cluster_name", "oidc_provider_arn", "custom"} <= set(each["triggers"] or ())
    }


def _cluster_names(resources: Sequence[Resource]) -> Iterator[tuple[Resource, str]]:
    calls = blueprints_calls(resources)
    for each in resources:
        if each.type == "aws_eks_cluster":
            yield each, each["name"]
        elif each.type.startswith("aws_eks_") and each["cluster_name"]:
            yield each, each["cluster_name"]
        elif each.type == "time_sleep" and each.module in calls:
            yield each, calls[each.module]


def _choose(names: set[str], stated: str | None, key: str) -> str:
    if (stated or key) in names or not names:
        return stated or key
    if stated is None and len(names) == 1:
        return names.pop()
    raise BridgeError(
        f"The state is about {' and '.join(sorted(names))}, and not about {stated or key}. "
        f"Name the one to adopt under clusters.{key}.aws.eks.existing."
    )


def _foreign(resources: Sequence[Resource], named: Mapping[Resource, str], chosen: str) -> set[Resource]:
    """With several clusters, only the modules that name ours and no other are sure to be about it."""
    if set(named.values()) <= {chosen}:
        return set()
    others = {each.module for each, name in named.items() if name != chosen}
    ours = {each.module for each, name in named.items() if name == chosen and each.module.path}
    ours = {each for each in ours if not any(map(each.holds, others))}
    return {
        each
        for each in resources
        if named.get(each) != chosen and not any(module.holds(each.module) for module in ours)
    }


def _account(resources: Sequence[Resource]) -> dict[tuple[str, ...], Any]:
    """The cluster's own ARN counts first, since a state may span regions and accounts."""
    order = ("aws_eks_cluster", "aws_eks_addon", "aws_sqs_queue", "aws_iam_role")
    arns = [str(it["arn"]).split(":") for kind in order for it in resources if it.type == kind and it["arn"]]
    regions = [
        *(each[3] for each in arns),
        *_ISSUER.findall(json.dumps([each["assume_role_policy"] or each["triggers"] for each in resources])),
        *(each["id"] for each in resources if each.type == "aws_region"),
    ]
    accounts = [*(each[4] for each in arns), *(e["id"] for e in resources if e.type == "aws_caller_identity")]
    found = {"region": next(filter(None, regions), None), "accountId": next(filter(None, accounts), None)}
    return {("aws", key): each for key, each in present(found).items()}


def _take_managed_addon(found: Site, addon: Resource, is_secret: Callable[[Any], bool]) -> None:
    name, text = addon["addon_name"], addon["configuration_values"]
    configuration = document_in(f"{text}\n") if text else {}
    if addon["pod_identity_association"] or not isinstance(configuration, dict):
        found.reasons[addon] = "managedAddons cannot say all of its settings"
        return
    if is_secret(configuration):
        found.reasons[addon] = "its configuration is or looks secret"
        return
    found.settings["aws", "eks", "managedAddons", name] = present(
        {
            "version": addon["addon_version"],
            "roleArn": addon["service_account_role_arn"],
            "configuration": configuration,
        }
    )
    address = f'aws_eks_addon.{"before" if name in _BEFORE_NODES else "after"}_nodes["{name}"]'
    found.settings["aws", "eks", "import", address] = f"{found.name}:{name}"
    found.resources.append(addon)
