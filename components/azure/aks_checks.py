"""Mistakes in `azure.aks` that show without credentials. Paths start at the cluster."""

from collections.abc import Iterator

from bridge.errors import Problem
from components.azure.settings import AksSettings, AzureSettings, ResourceGroupSettings

_AKS = ("azure", "aks")


def aks_problems(azure: AzureSettings, aks: AksSettings) -> Iterator[Problem]:
    if aks.existing is None:
        yield Problem(
            _AKS, "existing is required: the cluster's name, or the output of a module that makes it."
        )
    if aks.resource_group is None and azure.resource_group.existing is None:
        yield Problem(_AKS, "resourceGroup is required: the group that the cluster is in.")
    if azure.aro:
        yield Problem(("azure",), "give aro or aks, not both.")
    if azure.network:
        yield Problem(("azure", "network"), "this is for ARO. An AKS cluster that exists has its network.")
    if azure.dns_zone:
        yield Problem(("azure", "dnsZone"), "this is for ARO. On AKS, use addons.externalDns.zones.")


def with_the_clusters_group(azure: AzureSettings) -> AzureSettings:
    """A new key vault goes into the cluster's resource group, unless the settings name another."""
    group, aks = azure.resource_group, azure.aks
    if aks is None or group.name or group.existing is not None:
        return azure
    own = ResourceGroupSettings().model_copy(update={"existing": aks.resource_group})
    return azure.model_copy(update={"resource_group": own})
