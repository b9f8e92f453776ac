"""ARO and AKS clusters and what they stand on, each a Terraform module under Pulumi."""

from typing import TYPE_CHECKING

from bridge.lazy import exports

if TYPE_CHECKING:
    from components.azure.acm import AcmRegistration
    from components.azure.addons import AksAddons, AroAddons
    from components.azure.aks_cluster import AksCluster
    from components.azure.apps import AzureApps
    from components.azure.bootstrap import OpenShiftGitOps
    from components.azure.cluster import AroCluster
    from components.azure.infrastructure import AzureInfrastructure
    from components.azure.settings import AzureSettings

__all__ = [
    "AcmRegistration",
    "AksAddons",
    "AksCluster",
    "AroAddons",
    "AroCluster",
    "AzureApps",
    "AzureInfrastructure",
    "AzureSettings",
    "OpenShiftGitOps",
]

__getattr__ = exports(
    __name__,
    AcmRegistration="acm",
    AksAddons="addons",
    AksCluster="aks_cluster",
    AroAddons="addons",
    AroCluster="cluster",
    AzureApps="apps",
    AzureInfrastructure="infrastructure",
    AzureSettings="settings",
    OpenShiftGitOps="bootstrap",
)
