"""What the placeholders of an addon on Azure can name."""

from collections.abc import Mapping, Sequence
from typing import Any

from components.azure.clouds import CLOUDS
from components.azure.settings import AzureSettings
from components.catalog.selection import EnabledAddon
from components.catalog.settings import AddonSettings
from components.catalog.templates import Scope

PLATFORM_PROJECT = "platform"
WORKLOAD_PROJECT = "workloads"


def has_projects(addons: Mapping[str, AddonSettings]) -> bool:
    """Whether Argo CD gets the platform's and the workloads' projects."""
    admin = addons.get("openshiftGitops")
    return admin is not None and admin.enabled and admin.app


def scope_of(
    addon: EnabledAddon, enabled: Sequence[EnabledAddon], azure: AzureSettings, facts: Scope
) -> dict[str, dict[str, Any]]:
    """`<<azure.*>>` has the handoff's keys, the cloud's hosts, and each required addon's identity."""
    cloud = CLOUDS[azure.environment]
    more: dict[str, Any] = {
        "environment": azure.environment,
        "cloudName": cloud.name,
        "loginUrl": cloud.endpoints.login,
        "registrySuffix": cloud.registry_suffix,
    }
    for other in enabled:
        if other.name in addon.definition.requires and other.definition.azure:
            secret = other.definition.azure.identity_secret
            more[other.name] = {**other.scope(facts)["addon"], "identitySecret": secret}
    return addon.scope({**facts, "azure": {**facts["azure"], **more}})
