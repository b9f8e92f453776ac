"""Pulumi components for clusters, their addons and the handoff to GitOps."""

from typing import TYPE_CHECKING

from bridge.lazy import exports

if TYPE_CHECKING:
    from components.aws import AwsNetwork, EksAddons, EksCluster
    from components.azure import (
        AksAddons,
        AksCluster,
        AroAddons,
        AroCluster,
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
    "AzureInfrastructure",
    "EksAddons",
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
    AzureInfrastructure="azure",
    EksAddons="aws",
    EksCluster="aws",
    GitOpsBootstrap="gitops",
    Handoff="gitops",
    OpenShiftGitOps="azure",
)
