"""An EKS cluster: a new one, one that exists, or one that `pulumi_aws` manages."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Self, cast

import pulumi
from pulumi import UNKNOWN

from bridge import Connection, TerraformModule
from bridge.errors import Problem
from bridge.settings import ModuleControls
from components.aws.account import MODULES, account_facts
from components.aws.checks import eks_problems
from components.aws.cluster_vars import cluster_vars, eks_name, oidc_provider, role_names, spared
from components.aws.credentials import command
from components.aws.makers import EksMakers
from components.aws.settings import AwsSettings, EksSettings
from components.aws.surroundings import Surroundings
from components.catalog.checks import refuse
from components.catalog.templates import once_known
from components.owner import owner
from components.parts import Command, Facts

_TYPE = "gitops-bridge:aws:EksCluster"
_READ = ["kubernetes_version", "endpoint", "ca_data", "oidc_issuer", "subnet_ids", "security_group_id"]
"""The outputs that change when someone else changes an existing cluster."""

SubnetIds = pulumi.Input[Sequence[pulumi.Input[str]]]


class NativeCluster(Protocol):
    """What is read from a `pulumi_aws.eks.Cluster`."""

    @property
    def arn(self) -> pulumi.Output[str]: ...
    @property
    def name(self) -> pulumi.Output[str]: ...
    @property
    def version(self) -> pulumi.Output[str]: ...
    @property
    def endpoint(self) -> pulumi.Output[str]: ...
    @property
    def certificate_authority(self) -> pulumi.Output[Any]: ...
    @property
    def identities(self) -> pulumi.Output[Any]: ...
    @property
    def vpc_config(self) -> pulumi.Output[Any]: ...


class EksCluster(pulumi.ComponentResource):
    """A cluster with its nodes, access entries and managed addons, as `aws.eks` describes them.

    `name` is the cluster's id: it names the state and the cloud resources. `proxy_url` reaches a private
    endpoint, and `ca_data` (PEM in base64) replaces the cluster's CA if that proxy has its own.

    If `aws.eks.existing` is a `TerraformModule`'s output, the cluster's facts follow that module. Give the
    modules of its network as `depends_on`.
    """

    id: str
    aws: AwsSettings
    facts: Facts
    connection: Connection
    resources: Sequence[pulumi.Resource]
    leftovers_command: Command
    providers: Mapping[str, Mapping[str, Any]]
    """Terraform provider settings for modules in the cluster's account and region."""
    fargate_role_name: str | None = None
    _surroundings: Surroundings | None = None
    _from_scratch: pulumi.Input[bool] = False

    def __init__(
        self,
        name: str,
        *,
        vpc_id: pulumi.Input[str] | None = None,
        subnet_ids: SubnetIds | None = None,
        public_subnet_ids: SubnetIds = (),
        aws: AwsSettings | Mapping[str, Any] | None = None,
        proxy_url: str | None = None,
        ca_data: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = AwsSettings.model_validate(aws or {})
        eks = settings.eks or EksSettings()
        refuse(name, eks_problems(name, settings, eks))
        if eks.is_new and (vpc_id is None or subnet_ids is None):
            refuse(name, [Problem(("vpc_id",), "a new cluster needs vpc_id and subnet_ids.")])
        super().__init__(_TYPE, name, None, opts)
        before = opts.depends_on if opts and isinstance(opts.depends_on, Sequence) else []
        variables = cluster_vars(name, settings, eks)
        variables |= {"owner": owner(), "vpc_id": vpc_id, "subnet_ids": subnet_ids}
        makers = None if eks.existing is None else EksMakers.behind(eks.existing, before)
        module = TerraformModule(
            f"{name}.cluster",
            source=MODULES / "cluster",
            vars=variables if makers is None else _as_planned(variables, makers),
            providers={"aws": settings.provider()},
            protect=eks.protect,
            imports=eks.imports,
            hooks=_sweep(name, settings, eks),
            forget=spared(eks),
            _spec=None
            if makers is None
            else {"after": makers.apply(lambda it: it.revision), "follows": _READ},
            opts=pulumi.ResourceOptions(parent=self, depends_on=list(before)),
        )
        outputs = module.outputs
        if makers is not None:
            self._surroundings = Surroundings(name, settings, makers, module, subnet_ids, self)
            found = self._surroundings.module.outputs["public_subnet_ids"]
            public_subnet_ids = pulumi.Output.from_input(public_subnet_ids).apply(
                lambda given: given or found
            )
        cloud = {
            **account_facts(settings, module.outputs["account"]),
            "clusterName": eks_name(name, eks),
            "clusterArn": outputs["arn"],
            "vpcId": outputs["vpc_id"],
            "privateSubnetIds": outputs["subnet_ids"],
            "publicSubnetIds": public_subnet_ids or [],
            "clusterSecurityGroupId": outputs["security_group_id"],
            "oidcIssuer": outputs["oidc_issuer"],
        }
        if oidc_provider(settings, eks) != "none":
            cloud["oidcProviderArn"] = outputs["oidc_provider_arn"]
        self.fargate_role_name = role_names(name, eks).get("fargate")
        self._from_scratch = eks.is_new and outputs._once_recorded("from_scratch")
        self.resources = [module]
        api = {"kubernetesVersion": outputs["kubernetes_version"], "endpoint": outputs["endpoint"]}
        goes_with_us = True if makers is None else makers.apply(lambda each: each.destroy_it)
        self._describe(name, settings, api, cloud, ca_data or outputs["ca_data"], proxy_url, goes_with_us)

    @classmethod
    def from_pulumi_aws(
        cls,
        name: str,
        cluster: NativeCluster,
        *,
        oidc_provider_arn: pulumi.Input[str] | None = None,
        subnet_ids: SubnetIds | None = None,
        nodes: Sequence[pulumi.Resource] = (),
        aws: AwsSettings | Mapping[str, Any] | None = None,
        proxy_url: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> Self:
        """Wrap a native cluster, making nothing. IRSA needs `oidc_provider_arn`; Pod Identity does not.

        `subnet_ids` are where Karpenter's nodes run, by default the cluster's own. `nodes` are the
        node groups or Fargate profiles that must be there before the GitOps engine, and outlive its apps.
        """
        self = cls.__new__(cls)
        pulumi.ComponentResource.__init__(self, _TYPE, name, None, opts)
        arn = cluster.arn.apply(lambda text: text.split(":"))
        cloud = {
            "accountId": arn[4],
            "partition": arn[1],
            "region": arn[3],
            "clusterName": cluster.name,
            "clusterArn": cluster.arn,
            "vpcId": cluster.vpc_config.vpc_id,
            "privateSubnetIds": subnet_ids or cluster.vpc_config.subnet_ids.apply(sorted),
            "publicSubnetIds": [],
            "clusterSecurityGroupId": cluster.vpc_config.cluster_security_group_id,
            "oidcIssuer": cluster.identities[0].oidcs[0].issuer,
        }
        if oidc_provider_arn is not None:
            cloud["oidcProviderArn"] = oidc_provider_arn
        self.resources = [cast(pulumi.Resource, cluster), *nodes]
        api = {"kubernetesVersion": cluster.version, "endpoint": cluster.endpoint}
        settings = AwsSettings.model_validate(aws or {})
        ca_data = cluster.certificate_authority.data
        self._describe(name, settings, api, cloud, ca_data, proxy_url, True)
        return self

    def _describe(
        self,
        name: str,
        aws: AwsSettings,
        api: Facts,
        cloud: Facts,
        ca_data: pulumi.Input[str],
        proxy_url: str | None,
        goes_with_us: pulumi.Input[bool],
    ) -> None:
        if aws.eks and aws.eks.node_security_group_ids is not None:
            cloud = {**cloud, "nodeSecurityGroupIds": aws.eks.node_security_group_ids}
        self.id = name
        self.aws = aws
        self.facts = {"cluster": {"name": name, **api}, "aws": cloud}
        self.providers = {"aws": {"region": cloud["region"], **aws.provider()}}
        target = (cloud["clusterName"], aws.region or cloud["region"], aws)
        self.connection = Connection(
            endpoint=api["endpoint"],
            ca_data=ca_data,
            token_command=command("stacks-eks-token", *target),
            proxy_url=proxy_url,
        )
        # A cluster that stays keeps its other tenants' load balancers, so waiting for none would never end.
        leftovers = command("stacks-eks-leftovers", *target)
        self.leftovers_command = once_known(lambda known: leftovers if known[0] else None, [goes_with_us])
        self.register_outputs({})


def _sweep(name: str, aws: AwsSettings, eks: EksSettings) -> dict[str, str]:
    """A hook, so that the plan shows it, and a teardown that stops halfway still owes it."""
    if not (eks.is_new and aws.region):
        return {}
    words = command("stacks-eks-leftovers", eks_name(name, eks), aws.region, aws)
    return {"postDestroy": shlex.join([*words, "--sweep"])}


def _as_planned(variables: Mapping[str, Any], makers: pulumi.Output[EksMakers]) -> dict[str, Any]:
    """In a preview AWS still has the cluster as it was, so what its module plans takes precedence."""
    name, subnet_ids = variables["name"], variables["subnet_ids"]
    return {
        **variables,
        "name": makers.apply(lambda each: UNKNOWN if each.is_pending else name),
        "kubernetes_version": makers.apply(lambda each: each.cluster.get("version")),
        "subnet_ids": makers.apply(lambda each: each.subnet_ids) if subnet_ids is None else subnet_ids,
    }


def module_beside(
    cluster: EksCluster,
    name: str,
    folder: str,
    variables: Mapping[str, Any],
    parent: pulumi.Resource,
    controls: ModuleControls | None = None,
    forget: Sequence[str] = (),
    on_delete: Literal["destroy", "forget"] = "destroy",
) -> TerraformModule:
    """One of our modules that serves the cluster: after it, and with its credentials, boundary and tags."""
    inherited = {
        "cluster_name": cluster.facts["aws"]["clusterName"],
        "permissions_boundary": cluster.aws.permissions_boundary,
        "tags": cluster.aws.tags,
    }
    controls = controls or ModuleControls()
    return TerraformModule(
        name,
        source=MODULES / folder,
        vars=inherited | dict(variables),
        providers=cluster.providers,
        protect=controls.protect,
        imports=controls.imports,
        forget=forget,
        on_delete=on_delete,
        opts=pulumi.ResourceOptions(parent=parent, depends_on=list(cluster.resources)),
    )
