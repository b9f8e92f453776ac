"""What an addon is, as data. The packaged ones and those under a cluster's `catalog:` have this form."""

import re
import sys
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from bridge.settings import Later, Settings, matching
from components.catalog.aws import AwsNeeds
from components.catalog.azure import AzureNeeds
from components.catalog.settings import Namespace, ReleaseName
from components.differences import IgnoredDifference

CloudName = Literal["aws", "azure", "aro", "aks"]
"""`azure` stands for both `aro` and `aks`."""


def is_among(cloud: CloudName | None, clouds: Collection[CloudName]) -> bool:
    """An empty list stands for any cluster."""
    return not clouds or cloud in clouds or (cloud in ("aro", "aks") and "azure" in clouds)


class Option(Settings):
    """A key that the addon's entry under `addons:` may have."""

    description: str = ""
    type: Literal["string", "integer", "boolean", "list", "map", "any"] = "string"
    """A `list` holds strings."""
    default: Any = None
    pattern: re.Pattern[str] | None = None
    """What a string, or each string of a list, must match."""
    choices: list[Any] = []
    clouds: list[CloudName] = []
    """Where it has a meaning. Anywhere, if empty."""
    requires: str | None = None
    """Another addon, without which it has none."""


class ServiceAccount(Settings):
    name: str
    path: str = "serviceAccount"
    """Where in its values the chart reads the account's `name` and `annotations`."""
    field: str | None = None
    """The handoff field for its name. The first account's is `serviceAccount`."""
    pod_annotations: str | None = None
    """Where the chart reads its pods' annotations. One names the identity, so that a new one rolls them."""


class Generated(IgnoredDifference):
    """What a chart generates anew at each render, or what may only be set when its object is made."""

    unless: str | list[str] = []
    """Options, or dotted paths of Helm values, with which the user gives it instead."""

    def is_among(self, given: Collection[str]) -> bool:
        return any(each in given for each in ([self.unless] if isinstance(self.unless, str) else self.unless))


CIRCUMSTANCES = ("aws", "azure", "aro", "aks", "fargate", "catalogPolicy")
"""The kind of cluster; that the addon's pods run on Fargate; that its role has the catalog's rights alone."""


class Case(Settings):
    """More of a definition, for where all that it names holds."""

    when: list[str] = []
    """Circumstances, and other addons that are enabled."""
    since: Annotated[str, matching(r"\d+\.\d+\.\d+", "a version, such as 1.2.0")] | None = None
    """The first version of the chart that can take these values."""
    assumes: dict[str, Any] = {}
    """The chart's defaults that it relies on, by dotted path. It does not hold if the user changes one."""
    values: dict[str, Any] = {}
    ignore_differences: list[Generated] = []

    def holds(self, true: Collection[str], version: str, given: Mapping[str, Any]) -> bool:
        return (
            all(each in true for each in self.when)
            and _numbers(version) >= _numbers(self.since or "")
            and all(given.get(path, default) == default for path, default in self.assumes.items())
        )


def _numbers(version: str) -> list[int]:
    """Of a range, those of its lower bound. `*` has none, and is the newest."""
    numbers = [int(each) for each in re.findall(r"\d+", version)]
    return [*numbers, 0, 0, 0][:3] if numbers or not version else [sys.maxsize]


class Companion(Settings):
    """Another chart in the addon's namespace: a packaged one, or one from the addon's repository."""

    chart: ReleaseName
    version: str | None = None
    """With none, it is packaged."""
    wave: int = 0
    values: dict[str, Any] = {}
    overrides: str | None = None
    """The option that holds the user's values for it."""
    when: str | None = None
    """An option that must be set for it to be installed."""
    each: str | None = None
    """A map option. Each entry is the values of a release, CHART-KEY, whose `name` is the key."""


class AksNeeds(AzureNeeds):
    """What an addon needs on AKS, in place of `azure`, and the parts of its definition that differ there."""

    namespace: Namespace | None = None
    options: dict[str, Option] = {}
    """Laid over the addon's."""
    needs_one_of: list[str] | None = None


class AddonDefinition(Settings):
    """Text in it may hold `<<cluster.*>>`, `<<aws.*>>`, `<<azure.*>>`, `<<addon.*>>` and `<<options.*>>`."""

    description: str = ""
    clouds: list[CloudName] = []
    """Where it can run. Anywhere, if empty."""

    chart: str
    repo: Later[str] | None = None
    version: str | None = None
    packaged: bool = False
    """The chart is in `charts/`, beside the chart-of-charts, and has no `repo` or `version`."""
    release: ReleaseName | None = None
    """By default the chart's name."""
    namespace: Namespace
    wave: int = 0
    """Lower waves come first and go last. Negative ones stay until load balancers and nodes are gone."""
    service_accounts: list[ServiceAccount] = []
    """Those that its role trusts. The first is the one that `serviceAccount` renames."""
    values: dict[str, Any] = {}
    values_alongside: dict[str, dict[str, Any]] = {}
    """More values, for when the named addon is enabled too."""
    ignore_differences: list[Generated] = []
    cases: list[Case] = []
    companions: list[Companion] = []

    options: dict[str, Option] = {}
    needs_one_of: list[str] = []
    """Options of which at least one must be set, where they have a meaning."""
    requires: list[str] = []
    conflicts: list[str] = []
    unfit_for: dict[CloudName, str] = {}
    """By kind of cluster, why it cannot work there until the user gives it values or options."""

    handoff: dict[str, Any] = {}
    """More fields for its section of the handoff."""
    flat_keys: dict[str, str] = {}
    """gitops-bridge's names for its fields, where they are not ours in snake_case."""

    aws: AwsNeeds | None = None
    azure: AzureNeeds | None = None
    aks: AksNeeds | None = None

    def on(self, cloud: CloudName | None) -> Self:
        """As it is on that kind of cluster."""
        if cloud == "aws" and self.aws and self.aws.namespace:
            return self.model_copy(update={"namespace": self.aws.namespace})
        if cloud != "aks" or (aks := self.aks) is None:
            return self
        changes = {
            "azure": aks,
            "namespace": aks.namespace or self.namespace,
            "options": self.options | aks.options,
            "needs_one_of": self.needs_one_of if aks.needs_one_of is None else aks.needs_one_of,
        }
        return self.model_copy(update=changes)

    def values_on(self, cloud: CloudName | None) -> dict[str, Any]:
        """The values that its chart gets on that kind of cluster alone."""
        needs = self.aws if cloud == "aws" else self.on(cloud).azure if cloud else None
        return dict(needs.values) if needs else {}

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.packaged and (self.repo is None or self.version is None):
            raise ValueError("a chart needs a repo and a version, unless it is packaged")
        return self
