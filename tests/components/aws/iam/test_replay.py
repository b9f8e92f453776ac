"""Each controller's calls, against its addon's policy."""

import json
from functools import cache, reduce

import pytest

from tests.components.aws.harness import assembled
from tests.components.aws.iam.addon_policies import SETTINGS, inline_policy, plans
from tests.components.aws.iam.reference import actions_matching
from tests.components.aws.iam.replay import FOLDER, controller, decisions

ADDONS = sorted(file.stem for file in FOLDER.glob("*.yaml"))
IS_ALLOWED = {"needed": True, "forbidden": False, "withheld": False, "exposed": True}
EVERYTHING = (["*"], ["arn:aws:route53:::change/*"])

each_addon = pytest.mark.parametrize("addon", ADDONS)


@cache
def statements(addon, variant):
    """Its own, then those of AWS's managed policies, as the emulator has them."""
    if (plan := plans(variant).get(addon)) is None:
        return []
    found = inline_policy(plan)["Statement"]
    for name in plan.variables["managed_policies"]:
        from ministack.services.iam import _aws_managed_policies  # Slow to import.

        record = _aws_managed_policies[f"arn:aws:iam::aws:policy/{name}"]
        found += json.loads(record["Versions"][record["DefaultVersionId"]]["Document"])["Statement"]
    return found


def surprises(addon, variant, kind, granted):
    decided = decisions({"Statement": granted}, controller(addon).calls(kind, variant))
    return (call for call, allowed in decided if allowed != IS_ALLOWED[kind])


def test_every_addon_that_is_granted_anything_has_its_calls():
    assert sorted(plans("options")) == ADDONS


@each_addon
def test_the_calls_were_read_for_this_chart_and_these_values(addon):
    plan, read = plans("options")[addon], controller(addon)
    assert plan.addon.definition.version == read.chart_version, "read the calls again, at the new version"
    values = assembled(plan).charts[0].values
    assert {path: reduce(dict.get, path.split(" > "), values) for path in read.values} == read.values
    assert [each.what for each in read.needed + read.withheld if not each.files] == []


@each_addon
def test_the_calls_are_ones_that_iam_could_be_asked(addon):
    """A key that AWS does not send would let a call pass here and fail there."""
    for calls in (each for kind in IS_ALLOWED for each in getattr(controller(addon), kind)):
        for name, resource in calls.pairs:
            (action,) = actions_matching(name)
            assert not action.needs_resource if resource == "*" else action.applies_to(resource), name
            assert [key for key in calls.keys if not action.has_key(key, [resource])] == [], name


@each_addon
@pytest.mark.parametrize("kind", IS_ALLOWED)
def test_each_call_gets_its_decision(addon, kind):
    found = {variant: [*surprises(addon, variant, kind, statements(addon, variant))] for variant in SETTINGS}
    assert found == {"defaults": [], "options": []}


def is_noticed(addon, kind, statement, replacements):
    """Whether a call of that kind gets another decision once the statement has been replaced."""
    for variant in SETTINGS:
        changed = [
            new for old in statements(addon, variant) for new in (replacements if old == statement else [old])
        ]
        if any(surprises(addon, variant, kind, changed)):
            return True
    return False


@each_addon
def test_without_any_one_statement_a_needed_call_is_denied(addon):
    own = inline_policy(plans("options")[addon])["Statement"]
    assert [each for each in own if not is_noticed(addon, "needed", each, [])] == []


@each_addon
def test_with_any_one_statement_unlimited_a_forbidden_call_is_allowed(addon):
    own = inline_policy(plans("options")[addon])["Statement"]
    limited = [each for each in own if "Condition" in each or each["Resource"] not in EVERYTHING]
    for each in limited:
        unlimited = {"Effect": "Allow", "Action": each["Action"], "Resource": "*"}
        assert is_noticed(addon, "forbidden", each, [unlimited]), each
