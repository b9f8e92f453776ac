"""The `aws:` block of a cluster. Rules that span several fields are in `checks`."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bridge.settings import Later, ModuleControls, Settings, matching
from components.catalog.aws import Arn, Identity, Tags
from components.fields import Cidr

AccountId = Annotated[str, matching(r"\d{12}", "an account id of 12 digits")]
Region = Annotated[str, matching(r"[a-z]{2,4}(-[a-z]+)+-\d+", "a region, such as us-west-2")]
KubernetesVersion = Annotated[str, matching(r"1\.\d\d+", 'a minor version, such as "1.34"')]
ClusterName = Annotated[
    str, matching(r"[A-Za-z0-9][\w-]{0,99}", "a name of up to 100 letters, digits, - and _")
]
VpcId = Annotated[str, matching(r"vpc-[0-9a-f]+", "a VPC id, such as vpc-0a1b2c3d")]
SubnetIds = Later[list[Later[Annotated[str, matching(r"subnet-[0-9a-f]+", "a subnet id")]]]]
SecurityGroupId = Annotated[str, matching(r"sg-[0-9a-f]+", "a security group id")]
SecurityGroupIds = Later[Annotated[list[Later[SecurityGroupId]], Field(min_length=1)]]
LogType = Literal["api", "audit", "authenticator", "controllerManager", "scheduler"]
RetentionDays = Literal[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653
]


class AssumeRole(Settings):
    arn: Arn
    external_id: str | None = None
    session_name: str | None = None


class NetworkSettings(ModuleControls):
    """A new VPC (`cidr`), or one that exists (`vpcId`), which is never changed."""

    alternatives = (
        frozenset({"cidr", "availabilityZones", "natGateways"}),
        frozenset({"vpcId", "privateSubnetIds", "publicSubnetIds"}),
    )

    cidr: Cidr | None = None
    """From /16 to /22."""
    availability_zones: Annotated[list[str], Field(min_length=2, max_length=6)] | None = None
    """By default the region's first three that EKS supports. Add to the end only."""
    nat_gateways: Literal["perZone", "single", "none"] = "perZone"

    vpc_id: Later[VpcId] | None = None
    private_subnet_ids: SubnetIds | None = None
    """Where nodes run: at least two, in different zones."""
    public_subnet_ids: SubnetIds = []


class Taint(Settings):
    key: str
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class NodeGroup(Settings):
    instance_types: list[str] = Field(default=["m6i.large"], min_length=1)
    min_size: int = Field(default=2, ge=0)
    max_size: int = Field(default=4, ge=1)
    """Between the two, the size is left to an autoscaler."""
    spot: bool = False
    ami_type: str = "AL2023_x86_64_STANDARD"
    release_version: str | None = None
    """Pins the AMI. By default it is the newest at creation and at each Kubernetes upgrade."""
    disk_size: int = Field(default=50, ge=20)
    """In GiB."""
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    subnet_ids: SubnetIds | None = None
    name: str | None = None
    """The exact name, to import a group. A generated one lets a replacement start before the old goes."""
    role_arn: Later[Arn] | None = None
    """A node role of your own."""
    launch_template: bool = True
    """Ours encrypts the disk and keeps pods from the node's credentials. Off, to import a group with none."""


class FargateSelector(Settings):
    namespace: str
    labels: dict[str, str] = {}


class FargateProfile(Settings):
    selectors: list[FargateSelector] = Field(min_length=1, max_length=5)


class AccessEntry(Settings):
    principal_arn: Later[Arn]
    policy: Literal["clusterAdmin", "admin", "adminView", "edit", "view"] | None = None
    """One of EKS's access policies."""
    namespaces: list[str] = []
    """Limits the policy to these."""
    groups: list[str] = []
    """Kubernetes groups, for your own RBAC."""


class ManagedAddon(Settings):
    enabled: bool = True
    version: str | None = None
    """By default, EKS's default for the cluster's Kubernetes version."""
    configuration: dict[str, Any] = {}
    role_arn: Later[Arn] | None = None


def switch(value: Any) -> Any:
    """`true` and `false` stand for `{enabled: ...}`."""
    return {"enabled": value} if isinstance(value, bool) else value


CORE_ADDONS = ("vpc-cni", "kube-proxy", "coredns", "eks-pod-identity-agent")


class EksSettings(ModuleControls):
    """A new cluster, or one that exists (`existing`), whose control plane is never changed."""

    alternatives = (
        frozenset({"existing", "createOidcProvider", "nodeSecurityGroupIds"}),
        frozenset(
            {"name", "version", "publicAccessCidrs", "privateAccessCidrs", "serviceCidr"}
            | {"roleArn", "encryptSecrets", "kmsKeyArn", "logs", "logRetentionDays"}
        ),
    )

    existing: Later[ClusterName] | None = None
    """A cluster's name, or the output of the module that makes it."""
    create_oidc_provider: bool = False
    """For an existing cluster that has none in IAM yet."""
    node_security_group_ids: SecurityGroupIds | None = None
    """Those of an existing cluster's nodes, for Karpenter and `nodeGroups`. By default the cluster's own."""

    name: ClusterName | None = None
    """By default the cluster's id."""
    version: KubernetesVersion | None = None
    """Raise it one minor version at a time. Left out, EKS chooses at creation and nothing upgrades it."""
    public_access_cidrs: list[Cidr] = Field(default=[], max_length=40)
    """Who may reach the API from the internet. With none, the endpoint is private."""
    private_access_cidrs: list[Cidr] = []
    """Who may reach the private endpoint, besides the VPC itself."""
    service_cidr: Cidr | None = None
    role_arn: Later[Arn] | None = None
    """The control plane's role, to import a cluster. EKS cannot change it, so another plans a new cluster."""
    encrypt_secrets: bool = True
    """With `kmsKeyArn`, or else a new key that rotates."""
    kms_key_arn: Later[Arn] | None = None
    logs: list[LogType] = ["api", "audit", "authenticator"]
    log_retention_days: RetentionDays = 90

    node_groups: dict[str, NodeGroup] | None = None
    """A new cluster with neither these nor Fargate profiles gets one group, `default`."""
    fargate_profiles: dict[str, FargateProfile] = {}
    access_entries: dict[str, AccessEntry] = {}
    """Whoever creates the cluster is its administrator already."""
    managed_addons: dict[str, Annotated[ManagedAddon, BeforeValidator(switch)]] = {}
    """EKS's own addons. A new cluster has vpc-cni, kube-proxy, coredns and eks-pod-identity-agent."""

    @property
    def is_new(self) -> bool:
        return self.existing is None

    def all_node_groups(self) -> dict[str, NodeGroup]:
        if self.node_groups is None and self.is_new and not self.fargate_profiles:
            return {"default": NodeGroup()}
        return self.node_groups or {}

    def fargate_selectors(self, namespace: str) -> list[FargateSelector]:
        selectors = (each for profile in self.fargate_profiles.values() for each in profile.selectors)
        return [each for each in selectors if fnmatchcase(namespace, each.namespace)]

    def runs_on_fargate(self, namespace: str) -> bool:
        """Whether every pod there does."""
        has_no_nodes = self.is_new and not self.all_node_groups()
        return any(has_no_nodes or not each.labels for each in self.fargate_selectors(namespace))

    def all_managed_addons(self) -> dict[str, ManagedAddon]:
        core = dict.fromkeys(CORE_ADDONS if self.is_new else (), ManagedAddon())
        return {name: addon for name, addon in (core | self.managed_addons).items() if addon.enabled}


class AwsSettings(Settings):
    region: Region | None = None
    """Required in stacks.yaml. A component falls back on the environment's."""
    account_id: AccountId | None = None
    """A guard: credentials of any other account are refused."""
    profile: str | None = None
    assume_role: AssumeRole | None = None
    """Assumed with the profile's credentials, or the environment's, for every call."""
    identity: Identity = "irsa"
    """How addons' pods get their roles."""
    permissions_boundary: Later[Arn] | None = None
    """Set on every role that is made."""
    tags: Tags = {}
    network: NetworkSettings | None = None
    eks: EksSettings | None = None

    @property
    def known_account_id(self) -> str | None:
        """The cluster's account, where the settings alone tell it."""
        return self.account_id or (self.assume_role.arn.split(":")[4] if self.assume_role else None)

    def provider(self) -> dict[str, Any]:
        """Settings for Terraform's `aws` provider."""
        role = self.assume_role
        settings = {
            "region": self.region,
            "profile": self.profile,
            "allowed_account_ids": self.account_id and [self.account_id],
            "assume_role": role
            and {"role_arn": role.arn, **role.model_dump(exclude={"arn"}, exclude_none=True)},
        }
        return {key: value for key, value in settings.items() if value}
