"""One addon's entry under `addons:`."""

from typing import Annotated, Any

from pydantic import ConfigDict

from bridge.settings import Later, ModuleControls, matching
from components.catalog.adopted import Adopted
from components.catalog.aws import Identity, QueueName, RoleSettings, Tags
from components.differences import IgnoredDifference

_LABEL = r"[a-z0-9]([a-z0-9-]{0,%d}[a-z0-9])?"
Namespace = Annotated[str, matching(_LABEL % 61, "a namespace: up to 63 lower-case letters, digits and -")]
ReleaseName = Annotated[
    str, matching(_LABEL % 51, "a release name: up to 53 lower-case letters, digits and -")
]
AccountName = Annotated[
    str,
    matching(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "a service account name: lower case, digits, . and -"),
]


class AddonSettings(ModuleControls):
    """Any other key is one of the addon's own options, and is checked against its definition."""

    model_config = ConfigDict(extra="allow")

    enabled: bool = True
    app: bool = True
    """With false, it gets its cloud resources and its part of the handoff, but no Application."""
    create_release: bool = False
    """With true, Terraform installs the chart in place of GitOps."""

    version: str | None = None
    repo: Later[str] | None = None
    release: ReleaseName | None = None
    namespace: Namespace | None = None
    service_account: AccountName | None = None
    wave: int | None = None
    values: dict[str, Any] = {}
    """Helm values. They beat the generated ones."""
    replace_values: bool = False
    """With true, `values` are all that the chart gets."""
    ignore_differences: list[IgnoredDifference] = []
    """Added to the addon's own. With Argo CD only."""

    identity: Identity | None = None
    """By default the cluster's."""
    role: RoleSettings = RoleSettings.model_construct()
    queue_name: QueueName | None = None
    tags: Tags = {}
    adopted: Adopted | None = None
    """Its AWS resources as an earlier owner made them, in place of those that the catalog describes."""

    @property
    def has_catalog_policy(self) -> bool:
        return self.adopted is None or self.adopted.catalog_policy

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}
