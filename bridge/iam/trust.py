"""Whether a role's trust policy lets a principal in, as far as what is known of the request tells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bridge.iam.policy import ANYONE, Condition, Element, Statement, matches

Answer = bool | None
"""None if it depends on something that is not known."""


@dataclass(frozen=True)
class Request:
    principal: str
    """As a `Statement` has one. It may have wildcards, for a part that is not known."""
    action: str
    context: Mapping[str, str]
    """By condition key, in lower case."""
    absent: tuple[str, ...] = ()
    """The endings of the keys that it has only if `context` does."""


def allows(policy: Sequence[Statement], request: Request) -> Answer:
    allowed, denied = (
        _any(_applies(each, request) for each in policy if each.effect == effect)
        for effect in ("Allow", "Deny")
    )
    return _all([allowed, None if denied is None else not denied])


def _applies(statement: Statement, request: Request) -> Answer:
    def has(element: Element, found: Iterable[bool]) -> bool:
        return any(found) != element.negated

    principals, actions = statement.principals, statement.actions
    return _all(
        [
            has(
                principals, (each == ANYONE or matches(request.principal, each) for each in principals.values)
            ),
            has(actions, (matches(each.lower(), request.action.lower()) for each in actions.values)),
            *(_holds(each, request) for each in statement.conditions),
        ]
    )


def _holds(condition: Condition, request: Request) -> Answer:
    key = condition.key.lower()
    quantifier, _, operator = condition.operator.rpartition(":")
    value = request.context.get(key)
    if value is None and not key.endswith(request.absent):
        return None
    if operator == "Null":
        return (value is None) == ("true" in condition.values)
    if not operator.startswith(("String", "Arn")):
        return None
    if value is None:
        is_lenient = operator.endswith("IfExists") or quantifier == "ForAllValues"
        return is_lenient or ("Not" in operator and not quantifier)
    if any("${" in each for each in condition.values):
        return None
    if "Like" in operator or operator.startswith("Arn"):
        found = any(matches(each, value) for each in condition.values)
    else:
        found = value in condition.values or (
            "IgnoreCase" in operator and value.lower() in map(str.lower, condition.values)
        )
    return found != ("Not" in operator)


def _any(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    return True if True in given else None if None in given else False


def _all(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    return False if False in given else None if None in given else True
