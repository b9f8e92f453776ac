"""What the modules behind an `existing` EKS cluster are about to do to it."""

from typing import Any

from components.makers import Makers


class EksMakers(Makers):
    cluster_type = "aws_eks_cluster"

    @property
    def is_pending(self) -> bool:
        """Whether the cluster, or its OIDC provider, may be there only once these modules have applied."""
        if not self.cluster:
            return self.change_it_unseen
        providers = self.planned("aws_iam_openid_connect_provider")
        return self.cluster["endpoint"] is None or any(each["arn"] is None for each in providers)

    @property
    def subnet_ids(self) -> list[str] | None:
        """The cluster's own as planned, if all are known."""
        found = (self.cluster.get("vpc_config") or [{}])[0].get("subnet_ids")
        return sorted(found) if found and all(found) else None

    @property
    def authentication_mode(self) -> Any:
        return (self.cluster.get("access_config") or [{}])[0].get("authentication_mode")
