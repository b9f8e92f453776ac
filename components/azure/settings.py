"""The `azure:` block of a cluster. Rules that span several fields are in `checks`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from bridge.settings import Later, ModuleControls, Settings, matching
from components.catalog.azure import Uuid
from components.fields import Cidr, Labels, LabelValue

_IN_GROUP = r"(?i)/subscriptions/[0-9a-f-]{36}/resourceGroups/[^/]+/providers/Microsoft\."
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"

GITOPS_NAMESPACE = "openshift-gitops"
"""Where the operator puts its Argo CD."""

Location = Annotated[str, matching(r"[a-z]+\d*[a-z]*", "a location, such as eastus2")]
GroupName = Annotated[str, matching(r"[\w().-]{0,89}[\w()-]", "a resource group's name")]
ClusterName = Annotated[
    str, matching(r"[A-Za-z0-9]([\w-]{0,61}[A-Za-z0-9])?", "a name of up to 63 letters, digits, - and _")
]
VaultName = Annotated[
    str, matching(r"(?!.*--)[A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9]", "a name of 3 to 24 letters, digits and -")
]
VaultSecretName = Annotated[str, matching(r"[A-Za-z0-9-]{1,127}", "a secret's name in Key Vault")]
ZoneName = Annotated[str, matching(rf"({_LABEL}\.)+{_LABEL}", "a domain name in lower case")]
Domain = Annotated[
    str, matching(rf"(?=[a-z])({_LABEL}\.)*{_LABEL}", "a domain name in lower case that starts with a letter")
]
VmSize = Annotated[str, matching(r"Standard_\w[\w-]*", "a VM size, such as Standard_D8s_v5")]
SubnetId = Annotated[
    str, matching(_IN_GROUP + r"Network/virtualNetworks/[^/]+/subnets/[^/]+", "a subnet's resource id")
]
AttachedId = Annotated[
    str,
    matching(
        _IN_GROUP + r"Network/(routeTables|natGateways|networkSecurityGroups)/[^/]+",
        "the resource id of a route table, a NAT gateway or a network security group",
    ),
]
VaultId = Annotated[str, matching(_IN_GROUP + r"KeyVault/vaults/[^/]+", "a key vault's resource id")]
ZoneId = Annotated[str, matching(_IN_GROUP + r"Network/dnsZones/[^/]+", "a public DNS zone's resource id")]
TagName = Annotated[str, matching(r"[^<>%&\\?/]{1,512}", r"a tag name: up to 512 characters, and no <>%&\?/")]
Visibility = Literal["private", "public"]
Environment = Literal["public", "usgovernment"]


class ResourceGroupSettings(Settings):
    """A new group (`name`), or one that exists (`existing`), which is never changed or destroyed."""

    alternatives = (frozenset({"name"}), frozenset({"existing"}))

    name: GroupName | None = None
    """By default the cluster's id."""
    existing: Later[GroupName] | None = None


class NetworkSettings(ModuleControls):
    """A new VNet (`cidr`), or subnets that exist. `protect` and `import` cover all the infrastructure."""

    alternatives = (frozenset({"cidr"}), frozenset({"controlPlaneSubnetId", "workerSubnetId", "attachedIds"}))

    cidr: Cidr | None = None
    """/25 or larger. The workers get one half, the control plane and private endpoints a quarter each."""

    control_plane_subnet_id: Later[SubnetId] | None = None
    worker_subnet_id: Later[SubnetId] | None = None
    attached_ids: list[Later[AttachedId]] = []
    """The subnets' route tables, NAT gateways and security groups, on which the cluster needs roles too."""


class DnsZoneSettings(Settings):
    """The public zone for the API's and the ingress's records: a new one (`name`), or one that exists."""

    alternatives = (frozenset({"name"}), frozenset({"id"}))

    name: ZoneName | None = None
    id: Later[ZoneId] | None = None


class KeyVaultSettings(Settings):
    """The vault of the workloads' secrets: a new one, or one that exists (`id`)."""

    alternatives = (frozenset({"name"}), frozenset({"id"}))

    name: VaultName | None = None
    """By default the cluster's id and a hash, as the name must be unique in all of Azure."""
    id: Later[VaultId] | None = None
    public_access: bool = False
    """For the vaults that are made here. Without it, a new VNet gets a private endpoint for each."""


class VaultSecret(Settings):
    """Resource Manager reads it, so it passes through no plan, log or state."""

    name: VaultSecretName
    vault_id: Later[VaultId] | None = None
    """A vault that is enabled for template deployment. By default `keyVault.id`."""


class ServicePrincipal(Settings):
    client_id: Later[Uuid]
    secret: VaultSecret
    object_id: Later[Uuid] | None = None
    """By default it is looked up in Microsoft Graph."""


class ControlPlane(Settings):
    vm_size: VmSize = "Standard_D8s_v5"


class Workers(Settings):
    """The first workers. From then on their number is the cluster's own business."""

    vm_size: VmSize = "Standard_D4s_v5"
    count: int = Field(default=3, ge=2, le=50)
    disk_size: int = Field(default=128, ge=128)
    """In GiB."""


class GitOpsOperator(Settings):
    channel: str = "latest"
    source: str = "redhat-operators"
    """The CatalogSource in openshift-marketplace."""


class AcmSettings(Settings):
    """Registers the cluster with Advanced Cluster Management."""

    hub: str
    """The cluster in stacks.yaml that runs it."""
    cluster_set: LabelValue = "default"
    labels: Labels = {}


CREATION_KEYS = frozenset(
    {"name", "version", "domain", "apiVisibility", "ingressVisibility", "outbound", "fips"}
    | {"encryptionAtHost", "podCidr", "serviceCidr", "controlPlane", "workers", "pullSecret"}
    | {"servicePrincipal", "grantResourceProvider", "resourceProviderObjectId"}
)


class AroSettings(ModuleControls):
    """A new cluster, or one that exists (`existing`), which is never changed or destroyed in Azure."""

    alternatives = (frozenset({"existing"}), CREATION_KEYS)

    existing: Later[ClusterName] | None = None

    name: ClusterName | None = None
    """By default the cluster's id."""
    version: Annotated[str, matching(r"4\.\d+\.\d+", "a full version, such as 4.19.20")] | None = None
    """The version to install, by default the service's. Upgrades are OpenShift's own."""
    domain: Domain | None = None
    """One label, for a name under aroapp.io, or a domain of your own. Default: the id, in `dnsZone`."""
    api_visibility: Visibility = "private"
    ingress_visibility: Visibility = "private"
    outbound: Literal["loadBalancer", "userDefinedRouting"] = "loadBalancer"
    fips: bool = False
    encryption_at_host: bool = False
    pod_cidr: Cidr = "10.128.0.0/14"
    service_cidr: Cidr = "172.30.0.0/16"
    control_plane: ControlPlane = Field(default_factory=ControlPlane)
    workers: Workers = Field(default_factory=Workers)
    pull_secret: VaultSecret | None = None
    """Red Hat's, without which the cluster has no operator catalog."""
    service_principal: ServicePrincipal | None = None
    """Without one, the cluster has managed identities."""
    grant_resource_provider: bool = True
    """Give the ARO service its role on the VNet. Off, where it has that already."""
    resource_provider_object_id: Later[Uuid] | None = None
    """The ARO service's object id in your tenant. By default it is looked up in Microsoft Graph."""

    connection_vault_id: Later[VaultId] | None = None
    """Gets the URLs and the administrator's credentials. By default a new cluster has a vault for them."""
    gitops_operator: GitOpsOperator = Field(default_factory=GitOpsOperator)
    acm: AcmSettings | None = None

    @property
    def is_new(self) -> bool:
        return self.existing is None


class AksSettings(Settings):
    """An AKS cluster that exists, or that one of your modules makes. It is never changed in Azure."""

    existing: Later[ClusterName] | None = None
    """Required: its name, or the output of the module that makes it."""
    resource_group: Later[GroupName] | None = None
    """The group that it is in, which gets the addons' identities too. Default: `azure.resourceGroup`."""


class AzureSettings(Settings):
    alternatives = (frozenset({"aro"}), frozenset({"aks"}))

    tenant_id: Uuid | None = None
    """Required: the environment's is never used."""
    subscription_id: Uuid | None = None
    """Required: the environment's is never used."""
    client_id: Uuid | None = None
    """The application to sign in as, in place of ARM_CLIENT_ID."""
    environment: Environment = "public"
    location: Location | None = None
    tags: dict[TagName, Annotated[str, Field(max_length=256)]] = Field(default={}, max_length=49)

    resource_group: ResourceGroupSettings = Field(default_factory=ResourceGroupSettings)
    network: NetworkSettings | None = None
    dns_zone: DnsZoneSettings | None = None
    key_vault: KeyVaultSettings | None = None
    """A new cluster gets one even without this."""
    aro: AroSettings | None = None
    aks: AksSettings | None = None

    def sign_in(self) -> dict[str, str]:
        """Settings for Terraform's `azuread` provider, which `azurerm` has too."""
        given = {"tenant_id": self.tenant_id, "client_id": self.client_id, "environment": self.environment}
        return {key: value for key, value in given.items() if value}

    def sign_in_flags(self) -> list[str]:
        """The same, for `stacks-aro` and `stacks-aks`."""
        return [f"--{key.replace('_', '-')}={value}" for key, value in self.sign_in().items()]

    def provider(self) -> dict[str, Any]:
        """Settings for Terraform's `azurerm` provider."""
        return {**self.sign_in(), "subscription_id": self.subscription_id, "features": {}}
