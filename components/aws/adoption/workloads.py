"""Find each workload's role, by what the role trusts and where its ARN is used."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic.alias_generators import to_camel

from bridge.values import leaves
from components.adoption import Resource, Site, Workload, of_type
from components.aws.adoption.imports import Importer
from components.aws.adoption.roles import Role
from components.catalog import builtin
from components.catalog.definition import AddonDefinition, ServiceAccount

_ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"


def equip(site: Site, resources: Sequence[Resource], released: Sequence[Workload]) -> list[Workload]:
    free = [Role(each, resources) for each in of_type(resources, "aws_iam_role")]
    roles: dict[int, Role] = {}
    workloads = list(released)
    for is_match in (_is_named_in_values, _is_made_with_the_release, _trusts_its_service_account):
        for index, workload in enumerate(workloads):
            if index not in roles and (role := next((e for e in free if is_match(e, workload)), None)):
                roles[index] = role
                free.remove(role)
    for role in filter(lambda each: each.service_accounts, free):
        if role.pointed_at_by("aws_eks_addon", "service_account_role_arn"):
            site.reasons[role.resource] = "it is the role of a managed addon"
        elif (addon := _addon_of(role, site)) and all(each.addon != addon for each in workloads):
            roles[len(workloads)] = role
            workloads.append(Workload(addon, role.service_accounts[0][0]))
        else:
            site.reasons[role.resource] = "no release in these states, and no addon of the catalog, uses it"
    for index, workload in enumerate(workloads):
        if index in roles and workload.addon is None:
            workload.definition = _own_definition(workload, roles[index])
        Importer(site, resources, workload).take(roles.get(index))
    return workloads


def _is_named_in_values(role: Role, workload: Workload) -> bool:
    return next(_paths_with(role, workload.values), None) is not None


def _is_made_with_the_release(role: Role, workload: Workload) -> bool:
    """As the single-addon module does."""
    release = workload.release
    is_beside = release is not None and (release.module, release.name) == (role.resource.module, "this")
    return is_beside and role.resource.name == "this" and bool(_accounts(role, workload))


def _trusts_its_service_account(role: Role, workload: Workload) -> bool:
    names = {workload.release["name"]} if workload.release else set()
    names |= {each for keys, each in leaves(workload.values) if keys[-2:] == ("serviceAccount", "name")}
    if workload.addon:
        names |= {each.name for each in builtin()[workload.addon].service_accounts}
    return not names.isdisjoint(_accounts(role, workload))


def _accounts(role: Role, workload: Workload) -> list[str]:
    return [name for namespace, name in role.service_accounts if namespace == workload.namespace]


def _paths_with(role: Role, values: dict[str, Any]) -> Iterator[str]:
    """Of the service accounts that the values annotate with this role."""
    for keys, value in leaves(values):
        if (keys[-2:], value) == (("annotations", _ROLE_ANNOTATION), role.arn) and keys[:-2]:
            yield ".".join(map(str, keys[:-2]))


def _addon_of(role: Role, site: Site) -> str | None:
    """eks-blueprints-addons names each inner module as we name the addon. Elsewhere the account tells."""
    module = role.resource.module
    if any(each.holds(module) for each in site.whole_calls) and to_camel(module.name) in builtin():
        return to_camel(module.name)
    trusted = {re.sub(r"-sa$", "", name) for _, name in role.service_accounts}
    for name, definition in builtin().items():
        usual = {definition.chart, *(each.name.removesuffix("-sa") for each in definition.service_accounts)}
        if definition.aws and definition.service_accounts and usual & trusted:
            return name
    return None


def _own_definition(workload: Workload, role: Role) -> AddonDefinition:
    assert workload.release
    release = workload.release
    name = next(iter(_accounts(role, workload)), release["name"])
    account = {"name": name, "path": next(_paths_with(role, workload.values), "serviceAccount")}
    return AddonDefinition.model_construct(
        chart=release["chart"],
        namespace=workload.namespace,
        service_accounts=[ServiceAccount.model_validate(account)],
    )
