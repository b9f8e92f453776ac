"""What a plan of an EKS cluster does not say for itself, whether our module makes it or the user's."""

from collections.abc import Iterable, Iterator

from bridge.changes import Change
from stacks.config import ClusterConfig
from stacks.program.aws import USE_THE_OUTPUT

_PUBLIC_ACCESS = "vpc_config[0].endpoint_public_access"


def about(changes: Iterable[Change], cluster: ClusterConfig) -> Iterator[str]:
    for change in changes if cluster.has_api else ():
        if "aws_eks_cluster." not in change.address:
            continue
        is_private = any((each.path, each.after) == (_PUBLIC_ACCESS, False) for each in change.attributes)
        if change.action == "create" and is_private and not (cluster.sandbox or cluster.access.proxy_url):
            # Otherwise a hosted CI runner finds out at the bootstrap, once the cluster has been built.
            yield (
                "the new cluster's API is private, and this run must reach it to install the GitOps engine. "
                "Run inside its network, set access.proxyUrl, or open the endpoint to this machine."
            )
        if change.action == "replace":
            yield (
                "replacing the cluster ends every workload in it, and leaves their load balancers and "
                "Karpenter's nodes behind. To have those removed, run `stacks destroy` first."
            )


def explained(module: str, error: str, cluster: ClusterConfig) -> str:
    eks = cluster.aws and cluster.aws.eks
    by_name = module == "cluster" and eks and isinstance(eks.existing, str) and cluster.enabled_modules
    if by_name and "couldn't find resource" in error:
        return f"{error}\nIf one of these modules makes the cluster, {USE_THE_OUTPUT}."
    return error
