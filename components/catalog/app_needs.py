"""How one of the team's own apps describes its service account, and what it needs from a cloud."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bridge.settings import Later, ModuleControls, Settings, matching
from components.catalog.aws import Arn, Identity, RoleName, Statement, Tags
from components.catalog.azure import Role
from components.catalog.settings import AccountName

ONLY = "default"
"""The key of the lone `queue` or `bucket`, among those that have names."""

Key = Annotated[str, matching(r"[a-z][A-Za-z0-9-]{0,39}", "a key: up to 40 letters, digits and -")]
QueueName = Annotated[
    str,
    matching(r"(?=.{1,80}$)[\w-]+(\.fifo)?", "a queue name: up to 80 letters, digits, - and _"),
]
BucketName = Annotated[
    str,
    matching(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", "a bucket name: 3 to 63 in lower case, digits, . and -"),
]
ValuesPath = Annotated[str, matching(r"([\w-]+(\.[\w-]+)*)?", "a dotted path in the chart's values")]


def module_of(release: str) -> str:
    """The name of an app's module. Not the app's own, which the team often gives a module too."""
    return f"app-{release}"


def or_switch(model: type[Settings]) -> BeforeValidator:
    """`true` stands for the defaults, and `false` for none."""
    return BeforeValidator(
        lambda given: {} if given is True else None if given is False else given,
        json_schema_input_type=model | bool | None,
    )


def _or_true(model: type[Settings]) -> BeforeValidator:
    return BeforeValidator(
        lambda given: {} if given is True else given, json_schema_input_type=model | Literal[True]
    )


class AppAccount(Settings):
    """The service account that the app's pods run as."""

    name: AccountName | None = None
    """By default the app's release name."""
    path: Annotated[ValuesPath, Field(min_length=1)] = "serviceAccount"
    """Where in its values a chart reads the account's `name` and `annotations`."""
    pod_annotations: ValuesPath = ""
    """Where a chart reads its pods' annotations. One names the identity, so that a new one rolls them."""
    pod_labels: ValuesPath = "podLabels"
    """Where a chart reads its pods' labels, of which Azure's workload identity needs one."""


NameOrAccount = Annotated[
    AppAccount | None,
    BeforeValidator(
        lambda given: {"name": given} if isinstance(given, str) else given,
        json_schema_input_type=AppAccount | str | None,
    ),
]


class DeadLetter(Settings):
    """A second queue, which keeps for 14 days the messages that fail."""

    max_receives: int = Field(default=5, ge=1, le=1000)
    """How often a message is received before it goes there."""
    name: QueueName | None = None
    """By default the queue's, with `-dead-letter`."""


class AppQueue(Settings):
    """An SQS queue, encrypted by SQS."""

    name: QueueName | None = None
    """By default CLUSTER-APP, or CLUSTER-APP-KEY."""
    fifo: bool = False
    """Its name then ends in `.fifo`."""
    retention_seconds: int = Field(default=345_600, ge=60, le=1_209_600)
    visibility_timeout_seconds: int = Field(default=30, ge=0, le=43_200)
    dead_letter: Annotated[DeadLetter | None, or_switch(DeadLetter)] = None

    @model_validator(mode="after")
    def _named_after_its_kind(self) -> Self:
        for name in filter(None, (self.name, self.dead_letter.name if self.dead_letter else None)):
            if name.endswith(".fifo") != self.fifo:
                raise ValueError(f'"{name}" must end in .fifo if, and only if, the queue has fifo: true')
        return self


class AppBucket(Settings):
    """A private S3 bucket, which takes only TLS."""

    name: BucketName | None = None
    """By default CLUSTER-APP, or CLUSTER-APP-KEY, and a digest of the account and the region."""
    versioning: bool | None = None
    """With false it is suspended. By default it is left as it is, which in a new bucket is off."""
    force_destroy: bool = False
    """Delete its objects with it. Otherwise a bucket that holds any stops its deletion."""


class AppRole(Settings):
    """The app's role: one that is made for it, or your own (`arn`), which is left as it is."""

    alternatives = (frozenset({"arn"}), frozenset({"name", "permissionsBoundary"}))

    arn: Later[Arn] | None = None
    name: RoleName | None = None
    """By default CLUSTER-APP."""
    permissions_boundary: Later[Arn] | None = None


class AppAws(ModuleControls):
    """An app's IAM role, queues and buckets, on an EKS cluster."""

    queue: Annotated[AppQueue | None, or_switch(AppQueue)] = None
    queues: dict[Key, Annotated[AppQueue, _or_true(AppQueue)]] = {}
    bucket: Annotated[AppBucket | None, or_switch(AppBucket)] = None
    buckets: dict[Key, Annotated[AppBucket, _or_true(AppBucket)]] = {}
    statements: list[Statement] = []
    """A queue or a bucket on which none of these allows anything gets the rights for ordinary use."""
    policy_arns: list[Later[Arn]] = []
    """Managed policies to attach."""
    role: AppRole = AppRole.model_construct()
    identity: Identity | None = None
    """By default the cluster's."""
    tags: Tags = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for one, several in (("queue", self.queues), ("bucket", self.buckets)):
            if getattr(self, one) and ONLY in several:
                raise ValueError(f"{one} is short for {one}s.{ONLY}: give only one of them")
        if self.role.arn is not None and (self.statements or self.policy_arns):
            raise ValueError("role.arn is left as it is, so it cannot get statements or policyArns")
        if any(each.when for each in self.statements):
            raise ValueError("`when` names an addon's options, and an app has none")
        return self

    @property
    def all_queues(self) -> dict[str, AppQueue]:
        return _with_the_lone(self.queue, self.queues)

    @property
    def all_buckets(self) -> dict[str, AppBucket]:
        return _with_the_lone(self.bucket, self.buckets)


class AppAzure(ModuleControls):
    """An app's workload identity, on an ARO or AKS cluster."""

    roles: list[Role] = []
    """Those that the identity is assigned."""


def _with_the_lone(one: Any, several: dict[str, Any]) -> dict[str, Any]:
    return {ONLY: one, **several} if one else several
