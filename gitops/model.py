"""The handoff document, and the chart-of-charts' values that extend it.

The models check and describe documents. The documents themselves stay plain JSON, so that no
value is ever coerced or renamed on its way through.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from gitops import types
from gitops.types import Text

Document = dict[str, Any]
SourceType = Literal["helm", "kustomize", "directory"]

SCHEMA_VERSION = 1
SECTIONS = ("cluster", "aws", "azure", "addons", "custom")
"""Those that the values have under the same key."""
DOCUMENT_SECTIONS = (*SECTIONS, "apps")
APP_FACTS = "appFacts"
"""Where the values have the document's `apps`, since their own `apps` are the releases."""
IDENTITY_ANNOTATIONS = {
    "roleArn": "eks.amazonaws.com/role-arn",
    "clientId": "azure.workload.identity/client-id",
}
"""By an addon's fact, the annotation that gives its service account that identity."""
WORKLOAD_IDENTITY_LABEL = "azure.workload.identity/use"
"""Azure gives a pod its service account's identity only if the pod has this label."""
NUMERIC_TEXTS = {("aws", "accountId"): "123456789012"}
"""Facts that YAML takes for a number whatever their digits, each with a sample."""


class Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        strict=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class ClusterFacts(Section):
    name: Text
    environment: Text | None = None
    kubernetes_version: Text | None = None
    endpoint: types.Url | None = None
    """The Kubernetes API."""


class AwsFacts(Section):
    account_id: types.AccountId
    partition: types.Partition
    region: types.Region
    vpc_id: types.VpcId | None = None
    private_subnet_ids: list[types.SubnetId] | None = None
    public_subnet_ids: list[types.SubnetId] | None = None
    cluster_name: Text | None = None
    """The EKS cluster's own name."""
    cluster_arn: types.Arn | None = None
    cluster_security_group_id: types.SecurityGroupId | None = None
    node_security_group_ids: list[types.SecurityGroupId] | None = None
    """Where `aws.eks.nodeSecurityGroupIds` gives them."""
    oidc_provider_arn: types.OidcProviderArn | None = None
    oidc_issuer: types.Url | None = None


class AzureFacts(Section):
    tenant_id: types.Uuid
    subscription_id: types.Uuid
    resource_group: Text | None = None
    location: Text | None = None
    cluster_name: Text | None = None
    cluster_id: types.AzureId | None = None
    vnet_id: types.AzureId | None = None
    control_plane_subnet_id: types.AzureId | None = None
    worker_subnet_id: types.AzureId | None = None
    dns_zone_id: types.AzureId | None = None
    name_servers: list[Text] | None = None
    """Of a zone that was made with the cluster."""
    key_vault_id: types.AzureId | None = None
    key_vault_url: types.Url | None = None
    console_url: types.Url | None = None
    oidc_issuer: types.Url | None = None


class AddonFacts(Section):
    """What an addon's chart needs to know. A catalog entry may add keys of its own."""

    model_config = ConfigDict(extra="allow")

    namespace: Text | None = None
    service_account: Text | None = None
    role_arn: types.RoleArn | None = None
    """The IAM role that trusts the service account."""
    client_id: types.Uuid | None = None
    """The Azure identity that trusts the service account."""
    queue_name: types.QueueName | None = None
    queue_url: types.QueueUrl | None = None
    queue_arn: types.Arn | None = None
    node_role_name: Text | None = None
    node_role_arn: types.RoleArn | None = None
    instance_profile_name: Text | None = None
    zone_ids: list[Text] | None = None
    domain_filters: list[Text] | None = None
    bucket_name: Text | None = None
    log_group_name: Text | None = None


class QueueFacts(Section):
    name: types.QueueName
    url: types.QueueUrl
    arn: types.Arn


class AppQueueFacts(QueueFacts):
    dead_letter: QueueFacts | None = None


class BucketFacts(Section):
    name: Text
    arn: types.Arn


class AppFacts(Section):
    """What one of the team's apps has in the cloud."""

    namespace: Text
    service_account: Text
    identity: Literal["irsa", "podIdentity"] | None = None
    role_arn: types.RoleArn | None = None
    """The IAM role that trusts the service account."""
    client_id: types.Uuid | None = None
    """The Azure identity that trusts the service account."""
    principal_id: types.Uuid | None = None
    """That identity's object id, for more role assignments."""
    queue_name: types.QueueName | None = None
    queue_url: types.QueueUrl | None = None
    queue_arn: types.Arn | None = None
    dead_letter_queue_name: types.QueueName | None = None
    dead_letter_queue_url: types.QueueUrl | None = None
    dead_letter_queue_arn: types.Arn | None = None
    bucket_name: Text | None = None
    bucket_arn: types.Arn | None = None
    queues: dict[str, AppQueueFacts] | None = None
    buckets: dict[str, BucketFacts] | None = None


class _Facts(Section):
    schema_version: Literal[1]
    cluster: ClusterFacts
    aws: AwsFacts | None = None
    azure: AzureFacts | None = None
    addons: dict[str, AddonFacts]
    custom: dict[str, Any]
    """The `handoff` section of stacks.yaml."""


class Handoff(_Facts):
    """Everything that Terraform tells GitOps about one cluster. It holds no secrets."""

    apps: dict[str, AppFacts] | None = None
    """Those that have `aws` or `azure`."""


class App(Section):
    """One release that GitOps owns, under its release name."""

    name: Text | None = None
    """Its key in stacks.yaml, if it has been renamed."""
    application: Text
    """The name of its Application or HelmRelease."""
    namespace: Text
    wave: int
    project: Text | None = None
    """Its Argo CD project, if not that of `gitops`."""
    repo: Text | None = None
    """Left out for a chart in a Git repository that the configuration does not name."""
    chart: Text | None = None
    path: Text | None = None
    type: Literal["kustomize", "directory"] | None = None
    """What `path` holds, if not a chart. Its `values` then reach it as a ConfigMap."""
    kustomize: dict[str, Any] | None = None
    """What Argo CD lays over a Kustomization."""
    service_account: Text | None = None
    """One that is published with the handoff, and that Argo CD does not prune."""
    version: Text
    """The chart's version, or the Git revision of `path`."""
    values: dict[str, Any]
    ignore_differences: list[dict[str, Any]] | None = None
    """Parts of its objects that Argo CD neither compares nor syncs again."""


class Delivery(Section):
    """Where the Applications go."""

    cluster_id: Text
    namespace: Text
    project: Text
    destination: dict[Literal["server", "name"], Text] = Field(min_length=1, max_length=1)
    enabled: list[Text]
    """The keys of `apps` to render. A key that is merely there, or missing, switches nothing."""


class Values(_Facts):
    """The chart-of-charts' values: the handoff, and each app's chart, version and values."""

    gitops: Delivery
    apps: dict[str, App]
    app_facts: dict[str, AppFacts] | None = None
    """The handoff's `apps`."""


def document_in(values: Mapping[str, Any]) -> Document:
    """The handoff that these values extend."""
    shared = {key: values[key] for key in ("schemaVersion", *SECTIONS) if key in values}
    return shared | ({"apps": values[APP_FACTS]} if APP_FACTS in values else {})


def workloads(document: Mapping[str, Any]) -> Iterator[tuple[str, Document]]:
    """The facts of each addon and each app, with their path."""
    for section in ("addons", "apps"):
        yield from ((f"{section}.{name}", facts) for name, facts in document.get(section, {}).items())
