"""A cluster's enabled addons, each with its definition and its settings read together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from bridge.settings import is_pending
from bridge.values import dotted, leaves
from components.catalog.definition import AddonDefinition, Case, CloudName, Option, ServiceAccount, is_among
from components.catalog.registry import builtin
from components.catalog.settings import AddonSettings
from components.catalog.templates import Scope, fill


@dataclass(frozen=True)
class EnabledAddon:
    name: str
    definition: AddonDefinition
    settings: AddonSettings
    cloud: CloudName | None
    is_builtin: bool
    neighbours: frozenset[str]
    """The names of all the cluster's enabled addons."""

    @property
    def namespace(self) -> str:
        return self.settings.namespace or self.definition.namespace

    @property
    def release(self) -> str:
        return self.settings.release or self.definition.release or self.definition.chart

    @property
    def options(self) -> dict[str, Option]:
        """Those that have a meaning on this cloud."""
        declared = self.definition.options.items()
        return {name: option for name, option in declared if is_among(self.cloud, option.clouds)}

    def is_set(self, option: str) -> bool:
        if option not in self.options:
            return False
        value = self._given(option)
        return is_pending(value) or bool(self.options[option].default if value is None else value)

    def cases(self, circumstances: Collection[str], version: str) -> list[Case]:
        clouds = [each for each in get_args(CloudName) if is_among(self.cloud, [each])]
        true = {*clouds, *circumstances, *self.neighbours}
        return [each for each in self.definition.cases if each.holds(true, version, self.given_values)]

    @property
    def given_values(self) -> dict[str, Any]:
        """The user's Helm values, by dotted path."""
        return {dotted(keys): value for keys, value in leaves(self.settings.values)}

    def scope(self, cluster_facts: Scope) -> dict[str, dict[str, Any]]:
        """What placeholders can name before the addon's cloud resources exist."""
        options: dict[str, Any] = dict.fromkeys(self.definition.options)
        for name, option in self.options.items():
            given = self._given(name)
            options[name] = fill(option.default, cluster_facts) if given is None else given
        scope = {section: dict(facts) for section, facts in cluster_facts.items()}
        scope |= {"options": options, "addon": {"namespace": self.namespace}}
        for account, name in zip(self.definition.service_accounts, self.service_accounts(scope), strict=True):
            scope["addon"].setdefault(account.field or "serviceAccount", name)
        return scope

    def service_accounts(self, scope: Scope) -> list[Any]:
        """The names that the chart will render, wherever the user has overridden them."""
        names = [fill(account.name, scope) for account in self.definition.service_accounts]
        if names and self.settings.service_account:
            names[0] = self.settings.service_account
        accounts = zip(self.definition.service_accounts, names, strict=True)
        return [self.name_in_values(account, name) for account, name in accounts]

    def name_in_values(self, account: ServiceAccount, otherwise: Any) -> Any:
        return name_in_values(self.settings.values, account.path, otherwise)

    def _given(self, option: str) -> Any:
        return self.settings.options.get(option)


@dataclass(frozen=True)
class CloudPart:
    """What a cloud adds to an addon."""

    facts: Mapping[str, Any] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    """May hold placeholders."""
    annotations: Mapping[str, Any] = field(default_factory=dict)
    """For its service accounts."""
    identity: Any = None
    """Text that changes whenever its pods must start again to get their rights."""
    circumstances: Collection[str] = ()
    """Those of `CIRCUMSTANCES` that only the cloud can tell."""
    resources: Sequence[Any] = ()
    leftovers_command: Any = None
    lacking: Collection[str] = ()
    """Facts that its definition may name, and that it does not have."""


def name_in_values(values: Any, path: str, otherwise: Any) -> Any:
    """The service account's name, as the user's Helm values have it."""
    for key in (*path.split("."), "name"):
        if is_pending(values):
            break
        if not isinstance(values, dict) or key not in values:
            return otherwise
        values = values[key]
    return values


def enabled_addons(
    addons: Mapping[str, AddonSettings], catalog: Mapping[str, AddonDefinition], cloud: CloudName | None
) -> list[EnabledAddon]:
    """In order of name. One that has no definition is left to `checks` to report."""
    names = frozenset(name for name, settings in addons.items() if settings.enabled)
    return [
        EnabledAddon(
            name,
            (catalog.get(name) or builtin()[name]).on(cloud),
            addons[name],
            cloud,
            name not in catalog,
            names,
        )
        for name in sorted(names)
        if name in catalog or name in builtin()
    ]
