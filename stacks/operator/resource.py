"""The ClusterStack resource. Its CRD is generated from these models, so every docstring is public."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from bridge.settings import Settings

GROUP, VERSION, KIND, PLURAL = "stacks.gitops-bridge.io", "v1alpha1", "ClusterStack", "clusterstacks"
API_VERSION = f"{GROUP}/{VERSION}"
FINALIZER = f"{GROUP}/destroy"
STACK_LABEL = f"{GROUP}/stack"
RUN_NOW_ANNOTATION = f"{GROUP}/requested-at"

Action = Literal["reconcile", "destroy"]
Result = Literal["unchanged", "changed", "pending", "drifted", "skipped", "failed"]

Label = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=63)]
ObjectName = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", max_length=253)]
Duration = Annotated[str, Field(pattern=r"^([0-9]{1,5}[hms]){1,3}$", max_length=18)]
Renaming = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+(:[A-Za-z0-9._-]+)?$", max_length=507)]

_UNITS = {"h": 3600, "m": 60, "s": 1}


def duration(text: str) -> timedelta:
    return timedelta(seconds=sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", text)))


def rules(*checks: tuple[str, str]) -> dict[str, Any]:
    """CEL rules and their messages, which the API server enforces."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


class Part(Settings):
    # The API server refuses unknown keys. One that it lets through belongs to a newer CRD.
    model_config = ConfigDict(extra="ignore")

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Source(Part):
    repository: str = Field(
        pattern=r"^(https?://[^\s@/]+/|ssh://\w[^\s/]*/|\w[\w.-]*@\w[\w.-]*:)\S+$", max_length=1024
    )
    """An https://, http://, ssh:// or user@host: address, with no password in it."""
    revision: str = Field(default="HEAD", pattern=r"^\w[^\s~^:?*\[\\]*$", max_length=255)
    """A branch, a tag or a full commit id."""
    path: str = Field(default=".", max_length=1024)
    """The folder that holds stacks.yaml, or the module."""

    @property
    def pinned(self) -> str | None:
        return self.revision if re.fullmatch(r"[0-9a-f]{40}", self.revision) else None


class Module(Part):
    source: str | None = Field(default=None, pattern=r"^[A-Za-z0-9]\S*$", max_length=1024)
    """A registry address, a git URL or an archive, in place of spec.source."""
    version: str | None = None
    """For a registry module."""
    vars: dict[str, Any] = {}
    """Its variables, exactly as written. They win over varsFrom."""
    providers: dict[str, dict[str, Any]] = {}
    """Terraform provider settings, by local name or name.alias."""


class VarsFrom(Part):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.configMap) != has(self.secret)", "give either configMap or secret")
        )
    )

    config_map: ObjectName | None = None
    """A ConfigMap in this namespace."""
    secret: ObjectName | None = None
    """A Secret in this namespace. Its values are sensitive."""
    vars_keys: list[Renaming] | None = None
    """Take only these keys. key:variable renames one."""
    optional: bool = False
    """Go on if the object, or one of varsKeys, is missing."""
    module: str | None = None
    """The one module of the cluster that it is for. Default: each module takes the keys that it declares."""


class OutputsSecret(Part):
    name: ObjectName
    """A Secret in this namespace, which must not exist for another purpose."""
    outputs: list[Renaming] | None = None
    """Write only these. output:key renames one. For a cluster, an output is named MODULE.OUTPUT."""


class Spec(Part):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.cluster) != has(self.module)", "give either cluster or module"),
            (
                "has(self.source) != (has(self.module) && has(self.module.source))",
                "give either source or module.source",
            ),
            (
                "has(self.cluster) ? has(oldSelf.cluster) && self.cluster == oldSelf.cluster "
                ": !has(oldSelf.cluster)",
                "cluster cannot change, since that would abandon what was applied. Make a new ClusterStack",
            ),
        )
    )

    source: Source | None = None
    """The Git repository. A new commit starts a run."""
    cluster: Label | None = None
    """The entry under clusters in stacks.yaml to run."""
    module: Module | None = None
    """Run one Terraform module, with no stacks.yaml. Its state is named after this ClusterStack."""
    approve_plan: str | None = Field(default=None, pattern=r"^(auto|disable|plan-[0-9a-f]{12})$")
    """auto applies, disable only looks for drift, and a plan id applies that plan.
    Default: as in stacks.yaml, or else each plan waits for approval."""
    interval: Duration = Field(
        default="30m", json_schema_extra=rules(("duration(self) >= duration('10s')", "give at least 10s"))
    )
    """The time from the end of one run to the next, if nothing changes."""
    suspend: bool = False
    """Start no Job, not even to destroy. One that is running goes on."""
    disable_drift_detection: bool = False
    """Neither look for drift nor repair it."""
    destroy_on_deletion: bool = False
    """Destroy the infrastructure, without approval, when this object is deleted."""
    vars_from: list[VarsFrom] = Field(default=[], max_length=32)
    """Variables from objects, read at each run. Later ones win."""
    write_outputs_to_secret: OutputsSecret | None = None
    """Where to write the outputs, sensitive ones too."""
    depends_on: list[Label] = Field(default=[], max_length=64)
    """ClusterStacks in this namespace that are applied before this one, and destroyed after it."""
    service_account_name: ObjectName | None = None
    """The Jobs' identity, from the administrator's list. Default: the first on it."""
    image: str | None = None
    """The Jobs' image, from the administrator's list. Default: the controller's."""
    pod_template_patches: list[Label] = Field(default=[], max_length=16)
    """Patches to the Jobs' pod template, by their names on the administrator's list, in order."""


class Condition(Part):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    last_transition_time: datetime
    observed_generation: int


class ChangeSummary(Part):
    summary: str
    """How many changes there are of each kind."""
    changes: list[str] = []
    """The first few, with deletions first. The Job's log has them all."""


class PendingPlan(ChangeSummary):
    id: str
    """Set spec.approvePlan to this to apply exactly this plan."""


class Run(Part):
    job: str
    """The Job's name."""
    action: Action
    revision: str | None = None
    """The commit."""
    inputs: str
    """A digest of all that starts a run when it changes."""
    started_at: datetime


class FinishedRun(Run):
    finished_at: datetime
    result: Result
    message: str = ""
    failures: int = 0
    """How many runs in a row have failed with these inputs."""


class Status(Part):
    observed_generation: int | None = None
    """The generation that the conditions describe."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Ready, Reconciling and Stalled, as kstatus reads them."""
    applied_revision: str | None = None
    """The last commit that was applied in full, or needed no change."""
    changed_at: datetime | None = None
    """When a run last changed something, or ended a series of failures."""
    pending_plan: PendingPlan | None = None
    """The plan that waits for approval."""
    drift: ChangeSummary | None = None
    """What the last run found to differ from what was applied, and did not repair."""
    state: str | None = None
    """Where the state is. A run that finds it moved, and empty, is refused."""
    active_run: Run | None = None
    """The run in progress."""
    last_run: FinishedRun | None = None
    """The last run that ended."""


class Metadata(Part):
    namespace: str
    name: str
    uid: str
    resource_version: int
    generation: int
    deletion_timestamp: datetime | None = None
    finalizers: list[str] = []
    annotations: dict[str, str] = {}


class ClusterStack(Part):
    metadata: Metadata
    spec: Spec
    status: Status = Field(default_factory=Status)

    @property
    def key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.name

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def edition(self) -> tuple[str, int, str]:
        """It differs whenever someone has asked for something new."""
        metadata = self.metadata
        return metadata.uid, metadata.generation, metadata.annotations.get(RUN_NOW_ANNOTATION, "")

    @property
    def ready(self) -> Condition | None:
        return next((each for each in self.status.conditions if each.type == "Ready"), None)
