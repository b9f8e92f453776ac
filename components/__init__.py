"""Pulumi components for clusters, their addons and the handoff to GitOps."""

from typing import TYPE_CHECKING

from bridge.lazy import exports

if TYPE_CHECKING:
    from components.aws import AwsNetwork, EksAddons, EksApps, EksCluster
    from components.azure import (
        AksAddons,
        AksCluster,
        AroAddons,
        AroCluster,
        AzureApps,
        AzureInfrastructure,
        OpenShiftGitOps,
    )
    from components.gitops import GitOpsBootstrap, Handoff

__all__ = [
    "AksAddons",
    "AksCluster",
    "AroAddons",
    "AroCluster",
    "AwsNetwork",
    "AzureApps",
    "AzureInfrastructure",
    "EksAddons",
    "EksApps",
    "EksCluster",
    "GitOpsBootstrap",
    "Handoff",
    "OpenShiftGitOps",
]

__getattr__ = exports(
    __name__,
    AksAddons="azure",
    AksCluster="azure",
    AroAddons="azure",
    AroCluster="azure",
    AwsNetwork="aws",
    AzureApps="azure",
    AzureInfrastructure="azure",
    EksAddons="aws",
    EksApps="aws",
    EksCluster="aws",
    GitOpsBootstrap="gitops",
    Handoff="gitops",
    OpenShiftGitOps="azure",
)
