"""Mistakes in an ARO or AKS cluster's addons. Paths start at the cluster."""

from collections.abc import Container, Iterator, Sequence

from bridge.errors import Problem
from bridge.values import Keys
from components.azure.addon_scope import scope_of
from components.azure.day2 import option_problems
from components.azure.settings import AzureSettings
from components.catalog.azure import AzureNeeds
from components.catalog.checks import placeholder_problems
from components.catalog.selection import EnabledAddon
from components.catalog.templates import PLACEHOLDER, PlaceholderError, Scope, fill

NEEDS_AN_ISSUER = (
    "needs workload identity, and so managed identities: "
    "a cluster with a service principal has no OIDC issuer."
)


def azure_addon_problems(
    enabled: Sequence[EnabledAddon], azure: AzureSettings, facts: Scope, skip: Container[object] = ()
) -> Iterator[Problem]:
    by_name = {addon.name: addon for addon in enabled}
    for addon in enabled:
        if addon.name in skip:
            continue
        needs = addon.definition.azure or AzureNeeds()
        problems = [*_identity_problems(addon, needs, facts), *option_problems(addon, by_name)]
        yield from problems
        if not problems and not addon.is_builtin:
            yield from _definition_problems(addon, needs, enabled, azure, facts)


def has_identity(addon: EnabledAddon) -> bool:
    """One that needs only zones has none until it is given some."""
    needs = addon.definition.azure or AzureNeeds()
    zones = (needs.zones.names, needs.zones.ids) if needs.zones else ()
    named = (PLACEHOLDER.fullmatch(each) for each in zones if each)
    return bool(needs.roles) or any(not it or it[1] != "options" or addon.is_set(it[2]) for it in named)


def handed_over(enabled: Sequence[EnabledAddon], facts: Scope) -> dict[Keys, set[str]]:
    """The keys that the handoff will have under `azure`, and under each packaged addon."""
    keys: dict[Keys, set[str]] = {("azure",): set(facts["azure"])}
    for addon in (each for each in enabled if each.is_builtin):
        needs = addon.definition.azure or AzureNeeds()
        made = needs.facts if has_identity(addon) or needs.reads_workers else ()
        keys["addons", addon.name] = {*addon.scope(facts)["addon"], *made, *addon.definition.handoff}
    return keys


def _identity_problems(addon: EnabledAddon, needs: AzureNeeds, facts: Scope) -> Iterator[Problem]:
    here = ("addons", addon.name)
    if has_identity(addon) and "oidcIssuer" not in facts["azure"]:
        yield Problem(here, f"{addon.name} {NEEDS_AN_ISSUER}")
    if needs.uses_vault and "keyVaultId" not in facts["azure"]:
        yield Problem(here, f"{addon.name} needs azure.keyVault.")


def _definition_problems(
    addon: EnabledAddon,
    needs: AzureNeeds,
    enabled: Sequence[EnabledAddon],
    azure: AzureSettings,
    facts: Scope,
) -> Iterator[Problem]:
    here = ("catalog", addon.name)
    if needs.may_have_identity and not addon.definition.service_accounts:
        yield Problem(
            here, "azure.roles needs serviceAccounts: the first is the one that the identity trusts."
        )
    if needs.identity_secret and not needs.roles:
        yield Problem(here, "azure.identitySecret needs azure.roles.")
    if needs.reads_workers and needs.roles:
        yield Problem(here, "give azure.roles or azure.readsWorkers, not both.")
    try:
        scope = scope_of(addon, enabled, azure, facts)
        fill([role.scope for role in needs.roles], scope)
    except PlaceholderError as error:
        yield Problem(here, str(error))
        return
    yield from placeholder_problems(addon, scope, needs.facts, [needs.values, needs.identity_values])
