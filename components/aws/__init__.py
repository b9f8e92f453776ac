"""A VPC, an EKS cluster and its addons' cloud resources, each a Terraform module under Pulumi."""

from typing import TYPE_CHECKING

from bridge.lazy import exports

if TYPE_CHECKING:
    from components.aws.addons import EksAddons
    from components.aws.apps import EksApps
    from components.aws.cluster import EksCluster
    from components.aws.hub import HubIdentity, SpokeAccess
    from components.aws.network import AwsNetwork
    from components.aws.settings import AwsSettings

__all__ = ["AwsNetwork", "AwsSettings", "EksAddons", "EksApps", "EksCluster", "HubIdentity", "SpokeAccess"]

__getattr__ = exports(
    __name__,
    AwsNetwork="network",
    AwsSettings="settings",
    EksAddons="addons",
    EksApps="apps",
    EksCluster="cluster",
    HubIdentity="hub",
    SpokeAccess="hub",
)
