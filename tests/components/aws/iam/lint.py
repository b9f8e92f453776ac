"""The parts of a policy that can never take effect. IAM stores most of them without a word."""

import json
import re

from bridge.iam.policy import statements_in
from tests.components.aws.iam.reference import actions_matching

_OPERATOR = re.compile(
    r"Null|(ForAllValues:|ForAnyValue:)?"
    r"(String(Not)?(Equals|EqualsIgnoreCase|Like)|Arn(Not)?(Equals|Like)|Bool)(IfExists)?"
)


def problems(policy):
    return [problem for each in statements_in(json.dumps(policy)) for problem in _problems(each)]


def _problems(statement):
    resources = sorted(statement.resources.values) or ["*"]  # A trust policy names none.
    named = {pattern: actions_matching(pattern) for pattern in sorted(statement.actions.values)}
    yield from (f"{pattern} is no action" for pattern, found in named.items() if not found)
    named = {pattern: found for pattern, found in named.items() if found}
    for pattern, found in named.items():
        if not any(action.applies_to(each) for action in found for each in resources):
            yield f"{pattern} applies to none of its resources"
    for each in resources:
        if named and not any(action.applies_to(each) for found in named.values() for action in found):
            yield f"no action applies to {each}"
    for condition in sorted(statement.conditions):
        yield from _condition_problems(statement, condition, named, resources)


def _condition_problems(statement, condition, named, resources):
    operator, key, _ = condition
    if not _OPERATOR.fullmatch(operator):
        yield f"{operator} is no operator"
    issuers = [each.partition(":oidc-provider/")[2] for each in statement.principals.values]
    if key in [f"{issuer}:{claim}" for issuer in issuers for claim in ("aud", "sub")]:
        return
    lacking = [
        name for name, found in named.items() if not any(each.has_key(key, resources) for each in found)
    ]
    passes_without = operator.endswith("IfExists") or operator.startswith("ForAllValues:")
    if not passes_without or len(lacking) == len(named):
        yield from (f"{pattern} has no key {key}" for pattern in lacking)
