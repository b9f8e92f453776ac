"""The argument with which a `Handoff` makes its cluster a spoke."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pulumi

from bridge import Connection


@dataclass(frozen=True, kw_only=True)
class Hub:
    """The cluster whose Argo CD manages this one."""

    name: str
    """It must not change while the hub is the same."""
    connection: Connection | pulumi.Output[Any]
    """Or an Output of a connection's fields."""
    server: pulumi.Input[str] | None = None
    """This cluster's API as the hub reaches it. With None, the hub gets a service account's token."""
    config: Mapping[str, Any] | None = None
    """With `server`: the `config` of Argo CD's cluster Secret."""
