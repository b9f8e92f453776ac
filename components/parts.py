"""What cluster and addon components give to the bootstrap and the handoff, whatever the cloud."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pulumi

from bridge import Connection

Facts = Mapping[str, Any]
"""A piece of the handoff document, in its own camelCase keys. Any leaf may be an Output."""
Command = Sequence[pulumi.Input[str]] | pulumi.Output[Any] | None
"""A program and its arguments, or None for no command. Either may be an Output."""


class Cluster(Protocol):
    @property
    def facts(self) -> Facts:
        """The `cluster` section, and the cloud's (`aws` or `azure`) if there is one."""

    @property
    def connection(self) -> Connection | None:
        """None where there is no Kubernetes API: a shared network, or modules alone."""

    @property
    def resources(self) -> Sequence[pulumi.Resource]:
        """What must exist before, and outlive, anything in the cluster."""

    @property
    def leftovers_command(self) -> Command:
        """Prints a line for each load balancer or node that the cluster's controllers still hold."""


@dataclass(frozen=True)
class Chart:
    """One Helm release, with its final values."""

    release: str
    namespace: str
    repo: pulumi.Input[str]
    chart: str
    version: str
    values: Mapping[str, Any]
    wave: int = 0
    packaged: bool = False
    """One of our own charts, at `charts/<chart>` beside the chart-of-charts, not in `repo`."""
    project: str | None = None
    """Its Argo CD project, if not the cluster's."""
    ignore_differences: Sequence[Mapping[str, Any]] = ()
    """In Argo CD's form."""


@dataclass(frozen=True)
class Addon:
    """One enabled addon."""

    name: str
    """Its key under `addons`, such as `awsLoadBalancerController`."""
    facts: Facts
    charts: Sequence[Chart]
    resources: Sequence[pulumi.Resource] = ()
    """Its cloud resources, which go only after its apps have drained."""
    leftovers_command: Command = None
    """Prints a line for each load balancer or node that this addon's controller still holds."""
    secrets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The data of Secrets in its namespace, by name. They are published with the handoff."""
    flat_prefix: str | None = None
    """The start of its gitops-bridge keys, where that is not its name in snake_case."""
    flat_keys: Mapping[str, str] = field(default_factory=dict)
    """gitops-bridge's names for its facts, without the prefix: `queueName` is `sqs_queue_name`."""
    app: bool = True
    """Whether the chart-of-charts gets its Applications."""
    create_release: bool = False
    """Whether Terraform owns its releases, in place of GitOps."""


@dataclass(frozen=True)
class AppIdentity:
    """What one of the team's apps has in a cloud."""

    name: str
    """Its key under `apps`."""
    facts: Facts
    annotations: Mapping[str, Any] = field(default_factory=dict)
    """For its service account."""
    pod_labels: Mapping[str, str] = field(default_factory=dict)
    revision: Any = None
    """Text that changes whenever its pods must start again to get their rights."""
    resources: Sequence[pulumi.Resource] = ()
    """They go only after the app has drained."""
