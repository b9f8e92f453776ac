"""An addon's `adopted` section: AWS resources that were made elsewhere, described as they are."""

from typing import Literal

from pydantic import Field, JsonValue

from bridge.settings import Settings
from components.catalog.aws import Tags

Document = dict[str, JsonValue]
"""In AWS's own JSON form."""


class AdoptedPart(Settings):
    tags: Tags = {}
    """Besides the addon's."""


class AdoptedPolicy(AdoptedPart):
    path: str | None = None
    description: str | None = None
    """IAM cannot change it, so another plans a new policy."""
    document: Document


class _AnyRole(AdoptedPart):
    path: str | None = None
    description: str | None = None
    max_session_duration: int | None = None
    trust_policy: Document | None = None
    """In place of ours."""


class AdoptedRole(_AnyRole):
    policies: dict[str, AdoptedPolicy] = {}
    """Managed policies that are the addon's own, by name."""
    inline_policies: dict[str, Document] = {}


class AdoptedProfile(AdoptedPart):
    name: str
    path: str | None = None


class AdoptedNodeRole(_AnyRole):
    """It has the policies of the addon's `nodePolicyArns`, and no others."""

    permissions_boundary: str | None = None
    instance_profile: AdoptedProfile | None = None
    access_entry: AdoptedPart | None = None


class AdoptedRule(AdoptedPart):
    name: str
    description: str | None = None
    pattern: Document
    target_id: str


class AdoptedQueue(AdoptedPart):
    retention_seconds: int = Field(default=300, ge=60, le=1_209_600)
    encrypted: bool = True
    kms_key_id: str | None = None
    """In place of SQS's own key."""
    policy: Document | None = None
    rules: dict[str, AdoptedRule] = {}
    """The EventBridge rules that feed it."""


class AdoptedLogGroup(AdoptedPart):
    name: str
    retention_days: int = 0
    """With 0, for ever."""
    kms_key_id: str | None = None


class Adopted(Settings):
    """`stacks adopt` writes it. The addon gets no queue, node role, log group or bucket beyond these."""

    on_delete: Literal["destroy", "forget"] = "destroy"
    """With `forget`, removing the addon leaves its AWS resources as they are."""
    catalog_policy: bool = False
    """Gives the role the catalog's permissions too."""
    role: AdoptedRole = AdoptedRole.model_construct()
    node_role: AdoptedNodeRole | None = None
    queue: AdoptedQueue | None = None
    log_group: AdoptedLogGroup | None = None
    lifecycle_hook_name: str | None = None
