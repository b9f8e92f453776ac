"""How an addon's definition and settings describe what it needs from AWS."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from bridge.settings import Later, Settings, matching

Identity = Literal["irsa", "podIdentity"]
Arn = Annotated[str, matching(r"arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:(\d{12}|aws)?:.+", "an ARN")]
RoleName = Annotated[str, matching(r"[\w+=,.@-]{1,64}", "a role name: up to 64 letters, digits and +=,.@_-")]
QueueName = Annotated[str, matching(r"[\w-]{1,80}", "a queue name: up to 80 letters, digits, - and _")]
Tags = dict[
    Annotated[str, matching(r"(?!(?i:aws:)).{1,128}", "a tag key: up to 128 characters, not starting aws:")],
    Later[Annotated[str, Field(max_length=256)]],
]


def _or_placeholder(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, str) and re.fullmatch(r"<<[^<>]+>>", value) else validate(value)


Names = Annotated[list[str], WrapValidator(_or_placeholder)]
Flag = Annotated[bool, WrapValidator(_or_placeholder)]
Days = Annotated[int, WrapValidator(_or_placeholder)]
"""Each of these three may also be a lone placeholder."""


class Statement(Settings):
    """One statement of an IAM policy."""

    effect: Literal["Allow", "Deny"] = "Allow"
    actions: list[Annotated[str, matching(r"\*|[\w-]+:[\w*?]+", "an action, such as s3:GetObject")]] = Field(
        min_length=1
    )
    resources: list[Later[str]] = Field(min_length=1)
    """ARNs, `*`, or the name of something that the addon or the app has, such as `queue`."""
    conditions: dict[str, dict[str, Any]] = {}
    """As in IAM: operator, then key, then values."""
    when: list[str] = []
    """Options of which one must be set for the statement to apply."""


class RoleSettings(Settings):
    """An addon's role: one that is made for it, or your own (`arn`), which is left as it is."""

    alternatives = (
        frozenset({"arn"}),
        frozenset({"name", "permissionsBoundary", "statements", "policyArns"}),
    )

    arn: Later[Arn] | None = None
    name: RoleName | None = None
    permissions_boundary: Later[Arn] | None = None
    statements: list[Statement] = []
    """Added to the addon's own."""
    policy_arns: list[Later[Arn]] = []
    """Managed policies to attach."""


class Event(Settings):
    source: str
    detail_type: str


class Queue(Settings):
    events: dict[str, Event] = {}
    """An EventBridge rule for each, by a short name."""
    retention_seconds: int = Field(default=300, ge=60, le=1_209_600)


class Zones(Settings):
    names: Names = []
    """Public hosted zones to make."""
    ids: Names = []
    """Hosted zones that exist."""
    force_destroy: Flag = False


class Bucket(Settings):
    existing: str | None = None
    """A bucket to use in place of a new one."""
    force_destroy: Flag = False


class LogGroup(Settings):
    name: str
    retention_days: Days = 90


class NodeRole(Settings):
    name: str | None = None
    policy_arns: Names = []
    """Besides those that every node needs."""


class LifecycleHooks(Settings):
    groups: Names
    """Auto Scaling groups whose instances wait for the addon before they terminate."""
    tag: str
    """Put on those groups' instances."""


class NodeIngress(Settings):
    """A rule on the nodes' security groups, which lets an AWS service reach the pods."""

    service: str
    """As in the name of its prefix list, `com.amazonaws.REGION.SERVICE`."""
    enabled: Flag = True


class AwsNeeds(Settings):
    """What an addon gets on EKS. It has a role if any statement or managed policy applies."""

    namespace: str | None = None
    """In place of the definition's."""
    statements: list[Statement] = []
    managed_policies: list[str] = []
    """AWS's own, by name."""
    grant_to: str | None = None
    """The name of a role that gets the statements, for an addon with no pods of its own."""
    queue: Queue | None = None
    zones: Zones | None = None
    bucket: Bucket | None = None
    log_group: LogGroup | None = None
    node_role: NodeRole | None = None
    """A role for the nodes that the addon starts, with its instance profile and access entry."""
    lifecycle_hooks: LifecycleHooks | None = None
    values: dict[str, Any] = {}
    """Helm values, over the cloud-neutral ones."""
    needs_nodes: bool = False
    """It runs on each node, or looks after them, and so has no use on Fargate alone."""
    node_ingress: NodeIngress | None = None
    holds: Literal["load-balancers", "nodes"] | None = None
    """What its controller makes in AWS. Switching the addon off waits until none is left."""
    replaces_managed_addon: str | None = None
    """The EKS managed addon that installs the same software, and so must be off."""
