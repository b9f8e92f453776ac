"""`PlainCluster`: a cluster that is given by its connection alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from bridge import Connection
from components.parts import Facts


@dataclass(frozen=True)
class PlainCluster:
    """Any cluster that exists already. With no connection it has no API, and gets a values file only."""

    name: str
    connection: Connection | None = None
    resources: Sequence[pulumi.Resource] = ()
    leftovers_command: Sequence[pulumi.Input[str]] | None = None

    @property
    def facts(self) -> Facts:
        return {"cluster": {"name": self.name}}
