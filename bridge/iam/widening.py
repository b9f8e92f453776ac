"""Tell whether a change may let anyone do more than before. Whatever is in doubt counts as wider."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_network
from itertools import product

from bridge.changes import Attribute, Change
from bridge.iam.policy import Condition, Element, Statement, matches

_GRANTS = {
    "aws_iam_role_policy_attachment": ("policy_arn", "role"),
    "aws_iam_user_policy_attachment": ("policy_arn", "user"),
    "aws_iam_group_policy_attachment": ("policy_arn", "group"),
    "aws_iam_policy_attachment": ("policy_arn", "roles", "users", "groups"),
    "aws_iam_role_policy_attachments_exclusive": ("policy_arns",),
    "aws_iam_role": ("managed_policy_arns",),
    "aws_iam_role_policy": ("role",),
    "aws_eks_access_entry": ("kubernetes_groups", "principal_arn"),
    "aws_eks_access_policy_association": ("policy_arn", "principal_arn", "access_scope"),
    "aws_eks_pod_identity_association": ("role_arn", "namespace", "service_account"),
    "azurerm_role_assignment": ("role_definition_name", "role_definition_id", "scope", "principal_id"),
    "azurerm_role_definition": ("permissions",),
    "azurerm_federated_identity_credential": ("subject", "issuer"),
}
"""By resource type, the attributes that grant access by naming something, with no policy to read."""


def is_within(statement: Statement, policy: Sequence[Statement]) -> bool:
    """Whether the policy's statements with the same effect apply to every request that this one does."""
    candidates = [
        each
        for each in policy
        if each.effect == statement.effect
        and all(any(_implies(ours, theirs) for ours in statement.conditions) for theirs in each.conditions)
    ]
    requests = product(*map(_parts, (statement.actions, statement.resources, statement.principals)))
    return all(
        any(
            _covers(_lower(each.actions), _lower(action))
            and _covers(each.resources, resource)
            and _covers(each.principals, principal)
            for each in candidates
        )
        for action, resource, principal in requests
    )


def grants_by_name(change: Change, attribute: Attribute) -> bool:
    """Whether it attaches a policy, assigns a role or lifts a permissions boundary."""
    if attribute.top_level == "permissions_boundary":
        return bool(attribute.before)
    if attribute.top_level not in _GRANTS.get(change.resource_type, ()):
        return False
    # A role's attachments are computed, and show as changes of their own.
    is_new = attribute.after not in (None, "", [], {}) or (
        attribute.unknown and change.resource_type != "aws_iam_role"
    )
    return is_new or attribute.top_level == "access_scope"


def _parts(element: Element) -> Iterator[Element]:
    if element.negated or not element.values:
        yield element
    else:
        yield from (Element(frozenset({each})) for each in element.values)


def _lower(element: Element) -> Element:
    return Element(frozenset(map(str.lower, element.values)), element.negated)


def _covers(wide: Element, part: Element) -> bool:
    if wide == part or (not wide.negated and "*" in wide.values):
        return True
    if part.negated:
        return wide.negated and _all_match(part.values, wide.values)
    if not wide.negated:
        return bool(part.values) and _all_match(wide.values, part.values)
    has_wildcard = any("*" in each or "?" in each for each in part.values)
    return bool(part.values) and not has_wildcard and not _all_match(wide.values, part.values)


def _implies(ours: Condition, theirs: Condition) -> bool:
    """Whether every request that meets our condition meets theirs."""
    if (ours.operator, ours.key.lower()) != (theirs.operator, theirs.key.lower()):
        exact = ours.operator == theirs.operator.replace("Like", "Equals") and "Not" not in ours.operator
        return exact and ours.key.lower() == theirs.key.lower() and _all_match(theirs.values, ours.values)
    narrow, wide = (theirs.values, ours.values) if "Not" in ours.operator else (ours.values, theirs.values)
    if "IpAddress" in ours.operator:
        return all(any(_is_subnet(each, other) for other in wide) for each in narrow)
    return _all_match(wide, narrow) if "Like" in ours.operator else narrow <= wide


def _is_subnet(inner: str, outer: str) -> bool:
    try:
        return ip_network(inner, strict=False).subnet_of(ip_network(outer, strict=False))  # type: ignore[arg-type]
    except (ValueError, TypeError):
        return inner == outer


def _all_match(patterns: frozenset[str], texts: frozenset[str]) -> bool:
    return all(text in patterns or any(matches(each, text) for each in patterns) for text in texts)
