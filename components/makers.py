"""The Terraform modules behind an `existing` cluster, and what they are about to do to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pulumi

from bridge import TerraformModule
from bridge.terraform.outline import Outline


@dataclass(frozen=True)
class Makers:
    cluster_type: ClassVar[str]
    """The type of the cluster's resource. `bridge.terraform.outline` must watch it."""

    naming: Sequence[Outline] = ()
    """Of the modules whose outputs name the cluster."""
    others: Sequence[Outline] = ()
    """Of the other modules that come first, such as the network's."""
    destroy_it: bool = False
    """Whether the cluster is deleted with this stack."""

    @classmethod
    def behind(cls, existing: pulumi.Input[str], depends_on: Sequence[Any]) -> "pulumi.Output[Self]":
        def outlines(resources: set[pulumi.Resource]) -> "pulumi.Output[Self]":
            naming = [each for each in resources if isinstance(each, TerraformModule)]
            others = [each for each in depends_on if isinstance(each, TerraformModule) and each not in naming]

            def gathered(found: list[Outline]) -> Any:
                ours = (
                    cls.cluster_type in it.types and each._is_destroyed
                    for each, it in zip(naming, found, strict=False)
                )
                return cls(found[: len(naming)], found[len(naming) :], any(ours))

            return pulumi.Output.all(*(each._outline for each in (*naming, *others))).apply(gathered)

        sources: Any = pulumi.Output.from_input(existing).resources()
        return pulumi.Output.from_input(sources).apply(outlines)

    @property
    def revision(self) -> str:
        """What is read from the cloud is read again when this changes."""
        return " ".join(sorted(each.revision for each in (*self.naming, *self.others) if each.revision))

    def planned(self, kind: str) -> list[dict[str, Any]]:
        """The resources of that type in the modules that a preview would change."""
        return [each for it in (*self.naming, *self.others) for each in (it.planned or {}).get(kind, ())]

    @property
    def cluster(self) -> dict[str, Any]:
        """The cluster as a preview would leave it. Empty if its module does not change."""
        found = [each for it in self.naming for each in (it.planned or {}).get(self.cluster_type, ())]
        return found[0] if len(found) == 1 else {}

    @property
    def change_it_unseen(self) -> bool:
        """Whether a module that names the cluster changes, and its plan does not tell what becomes of it."""
        return not self.cluster and any(each.planned is not None for each in self.naming)
