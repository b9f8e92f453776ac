"""The Terraform modules behind an `existing` cluster, and what they are about to do to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from bridge import TerraformModule
from bridge.terraform.outline import Outline

_CLUSTER = "aws_eks_cluster"


@dataclass(frozen=True)
class Makers:
    naming: Sequence[Outline] = ()
    """Of the modules whose outputs name the cluster."""
    others: Sequence[Outline] = ()
    """Of the other modules that come first, such as the VPC's."""
    destroy_it: bool = False
    """Whether the cluster is deleted with this stack."""

    @classmethod
    def behind(cls, existing: pulumi.Input[str], depends_on: Sequence[Any]) -> "pulumi.Output[Makers]":
        def outlines(resources: set[pulumi.Resource]) -> "pulumi.Output[Makers]":
            naming = [each for each in resources if isinstance(each, TerraformModule)]
            others = [each for each in depends_on if isinstance(each, TerraformModule) and each not in naming]

            def gathered(found: list[Outline]) -> Makers:
                ours = (
                    _CLUSTER in it.types and each._is_destroyed
                    for each, it in zip(naming, found, strict=False)
                )
                return cls(found[: len(naming)], found[len(naming) :], any(ours))

            return pulumi.Output.all(*(each._outline for each in (*naming, *others))).apply(gathered)

        sources: Any = pulumi.Output.from_input(existing).resources()
        return pulumi.Output.from_input(sources).apply(outlines)

    @property
    def revision(self) -> str:
        """What is read from AWS is read again when this changes."""
        return " ".join(sorted(each.revision for each in (*self.naming, *self.others) if each.revision))

    def planned(self, kind: str) -> list[dict[str, Any]]:
        """The resources of that type in the modules that a preview would change."""
        return [each for it in (*self.naming, *self.others) for each in (it.planned or {}).get(kind, ())]

    @property
    def cluster(self) -> dict[str, Any]:
        """The cluster as a preview would leave it. Empty if its module does not change."""
        found = [each for it in self.naming for each in (it.planned or {}).get(_CLUSTER, ())]
        return found[0] if len(found) == 1 else {}

    @property
    def is_pending(self) -> bool:
        """Whether the cluster, or its OIDC provider, may be there only once these modules have applied."""
        changing = [each for each in self.naming if each.planned is not None]
        if not self.cluster:
            return bool(changing)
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
