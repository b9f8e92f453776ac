"""Mistakes in a cluster's `addons:` and `catalog:` that show on any cloud. Paths start at the cluster."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from bridge.errors import BridgeError, Problem, did_you_mean
from bridge.settings import is_pending
from components.catalog.definition import CIRCUMSTANCES, AddonDefinition, CloudName, Option, is_among
from components.catalog.entries import entry_problems
from components.catalog.registry import builtin
from components.catalog.selection import EnabledAddon, enabled_addons
from components.catalog.settings import AddonSettings
from components.catalog.templates import PlaceholderError, Scope, fill

_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "text"),
    "integer": (int, "a whole number"),
    "boolean": (bool, "true or false"),
    "list": (list, "a list"),
    "map": (dict, "a map"),
}
_CLUSTER_KINDS = {
    "aws": "an EKS cluster",
    "azure": "an Azure cluster",
    "aro": "an ARO cluster",
    "aks": "an AKS cluster",
}
_AWS_ONLY_SETTINGS = {
    "identity": "identity",
    "role": "role",
    "queue_name": "queueName",
    "tags": "tags",
    "adopted": "adopted",
}


class SettingsError(BridgeError):
    """A component was given settings that cannot work."""


def refuse(component: str, problems: Iterable[Problem]) -> None:
    """Raise one error for all the problems, if there are any."""
    if lines := [f"{component}: {'.'.join(map(str, each.path))}: {each.message}" for each in problems]:
        raise SettingsError("\n".join(lines))


def addon_problems(
    addons: Mapping[str, AddonSettings], catalog: Mapping[str, AddonDefinition], cloud: CloudName | None
) -> Iterator[Problem]:
    for name in addons:
        if name not in catalog and name not in builtin():
            advice = did_you_mean(name, [*builtin(), *catalog])
            yield Problem(("addons", name), f'no addon named "{name}".{advice}')
    for name, definition in catalog.items():
        yield from _definition_problems(name, definition.on(cloud), [*builtin(), *catalog])
    enabled = enabled_addons(addons, catalog, cloud)
    for addon in enabled:
        if not is_among(cloud, addon.definition.clouds):
            kinds = " or ".join(_CLUSTER_KINDS[each] for each in addon.definition.clouds)
            yield Problem(("addons", addon.name), f"{addon.name} needs {kinds}.")
        else:
            yield from _setting_problems(addon)
    yield from _relation_problems(enabled)


def placeholder_problems(
    addon: EnabledAddon, scope: Scope, cloud_facts: Iterable[str] = (), cloud_values: Any = None
) -> Iterator[Problem]:
    """Placeholders that name nothing, in a user's definition. The packaged ones have tests."""
    if addon.is_builtin:
        return
    definition = addon.definition
    facts = dict.fromkeys([*scope["addon"], *cloud_facts], "")
    try:
        fill(definition.handoff, {**scope, "addon": facts})
        templates = [
            definition.values,
            definition.values_alongside,
            cloud_values,
            *(
                each.values
                for each in addon.cases(("fargate", "catalogPolicy") * (addon.cloud == "aws"), "*")
            ),
            *(each.values for each in definition.companions),
        ]
        fill(templates, {**scope, "addon": facts | definition.handoff})
    except PlaceholderError as error:
        yield Problem(("catalog", addon.name), str(error))


def cloudless_problems(
    addons: Mapping[str, AddonSettings], catalog: Mapping[str, AddonDefinition]
) -> Iterator[Problem]:
    """`placeholder_problems` for a cluster that has no cloud."""
    for addon in enabled_addons(addons, catalog, None):
        try:
            yield from placeholder_problems(addon, addon.scope({"cluster": {"name": ""}}))
        except PlaceholderError as error:
            yield Problem(("catalog", addon.name), str(error))


def _definition_problems(name: str, definition: AddonDefinition, addons: list[str]) -> Iterator[Problem]:
    if not re.fullmatch(r"[a-z][A-Za-z0-9]*", name):
        yield Problem(("catalog", name), "an addon's name is in camelCase, such as myController.")
    for option in definition.options.keys() & _setting_keys():
        yield Problem(("catalog", name, "options", option), f'every addon has a setting named "{option}".')
    named = [
        *definition.needs_one_of,
        *(option for each in definition.companions for option in (each.when, each.overrides, each.each)),
        *(option for each in (definition.aws.statements if definition.aws else []) for option in each.when),
    ]
    for option in filter(None, named):
        if option not in definition.options:
            advice = did_you_mean(option, definition.options)
            yield Problem(("catalog", name), f'it has no option named "{option}".{advice}')
    for word in (word for case in definition.cases for word in case.when):
        if word not in (known := [*CIRCUMSTANCES, *addons]):
            message = f'"{word}" is neither an addon nor one of {", ".join(CIRCUMSTANCES)}.'
            yield Problem(("catalog", name, "cases"), message + did_you_mean(word, known))


def _setting_problems(addon: EnabledAddon) -> Iterator[Problem]:
    here, settings = ("addons", addon.name), addon.settings
    for key, value in settings.options.items():
        if key in addon.options:
            if message := _option_problem(addon.options[key], value):
                yield Problem((*here, key), message)
            if (other := addon.options[key].requires) and other not in addon.neighbours:
                yield Problem((*here, key), f"{key} needs {other}. {_how_to_enable(other)}")
        elif key in addon.definition.options:
            yield Problem((*here, key), f"{key} has no meaning on this kind of cluster.")
        else:
            advice = did_you_mean(key, [*addon.options, *_setting_keys()])
            yield Problem((*here, key), f'{addon.name} has no setting named "{key}".{advice}')
    yield from entry_problems(addon)
    needed = [option for option in addon.definition.needs_one_of if option in addon.options]
    if needed and settings.has_catalog_policy and not any(map(addon.is_set, needed)):
        yield Problem(here, f"{addon.name} needs {' or '.join(f'`{option}`' for option in needed)}.")
    for cloud, reason in addon.definition.unfit_for.items():
        if is_among(addon.cloud, [cloud]) and settings.app and not (settings.values or settings.options):
            start = f"with its defaults, {addon.name} cannot work on {_CLUSTER_KINDS[cloud]}"
            yield Problem(
                here, f"{start}: {reason.rstrip('.')}. To install it all the same, give it `values`."
            )
    if settings.service_account and not addon.definition.service_accounts:
        yield Problem((*here, "serviceAccount"), f"{addon.name} has no one service account. Use `values`.")
    if addon.cloud != "aws":
        for field, key in _AWS_ONLY_SETTINGS.items():
            if field in settings.model_fields_set:
                yield Problem((*here, key), f"{key} needs an EKS cluster.")


def _option_problem(option: Option, value: Any) -> str | None:
    if value is None or is_pending(value) or option.type == "any":
        return None
    expected, words = _TYPES[option.type]
    if type(value) is not expected:
        return f"expected {words}."
    for item in value if isinstance(value, list) else [value]:
        if is_pending(item):
            continue
        if option.type == "list" and not isinstance(item, str):
            return "expected a list of text."
        if option.choices and item not in option.choices:
            return f"expected one of {', '.join(map(str, option.choices))}."
        if option.pattern and not re.fullmatch(option.pattern, str(item)):
            return f'"{item}" does not fit. {option.description}'.strip()
    return None


def _relation_problems(enabled: list[EnabledAddon]) -> Iterator[Problem]:
    by_name = {addon.name: addon for addon in enabled}
    releases: dict[str, str] = {}
    for addon in enabled:
        here = ("addons", addon.name)
        for other in addon.definition.requires:
            if other not in by_name:
                yield Problem(here, f"{addon.name} needs {other}. {_how_to_enable(other)}")
        for other in addon.definition.conflicts:
            if other in by_name and addon.settings.app and by_name[other].settings.app:
                yield Problem(here, f"{addon.name} and {other} do the same job, and would fight. Choose one.")
        if (first := releases.setdefault(addon.release, addon.name)) != addon.name:
            yield Problem(here, f'{first} has the release name "{addon.release}" too. Set `release` on one.')


def _how_to_enable(addon: str) -> str:
    return f"Enable it, with `app: false` if you install {addon} yourself."


def _setting_keys() -> set[str]:
    return {field.alias or to_camel(name) for name, field in AddonSettings.model_fields.items()}
