"""An ARO cluster: a new one, one that exists, or one that `pulumi_azure_native` manages."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self, cast

import pulumi

from bridge import Connection, TerraformModule
from bridge.errors import Problem
from components.azure import names
from components.azure.checks import cluster_problems
from components.azure.cluster_vars import creation_vars
from components.azure.infrastructure import AzureInfrastructure, network_facts
from components.azure.modules import MODULES, azurerm
from components.azure.settings import AroSettings, AzureSettings
from components.azure.versions import kubernetes_version
from components.catalog.checks import refuse
from components.catalog.templates import once_known
from components.owner import owner
from components.parts import Facts

_TYPE = "gitops-bridge:azure:AroCluster"
_ID = "/subscriptions/{}/resourceGroups/{}/providers/Microsoft.RedHatOpenShift/openShiftClusters/{}"
_ALL_ROLES_AT_ONCE = 40  # The provider waits 20 s for each role assignment.
_DEPLOYMENT = "azurerm_resource_group_template_deployment.cluster"
_ONLY_RECORDS = (_DEPLOYMENT, "terraform_data.creation")
"""Nothing in Azure goes with these, so `protect` stops neither an upgrade of this package nor a retry."""


class NativeCluster(Protocol):
    """What is read from a `pulumi_azure_native.redhatopenshift.OpenShiftCluster`."""

    @property
    def id(self) -> pulumi.Output[str]: ...
    @property
    def name(self) -> pulumi.Output[str]: ...
    @property
    def location(self) -> pulumi.Output[str]: ...
    @property
    def apiserver_profile(self) -> pulumi.Output[Any]: ...
    @property
    def cluster_profile(self) -> pulumi.Output[Any]: ...
    @property
    def console_profile(self) -> pulumi.Output[Any]: ...
    @property
    def master_profile(self) -> pulumi.Output[Any]: ...
    @property
    def worker_profiles(self) -> pulumi.Output[Any]: ...


class AroCluster(pulumi.ComponentResource):
    """A cluster with its identities, DNS records and connection details, as `azure.aro` describes them.

    `name` is the cluster's id: it names the state and the cloud resources. It declares the
    `AzureInfrastructure` that `azure` describes, where any id may be an Output. `proxy_url` reaches a
    private API, and `ca_data` (PEM in base64) is for one whose certificate no public CA has signed.
    """

    id: str
    azure: AzureSettings
    infrastructure: AzureInfrastructure
    facts: Facts
    connection: Connection
    resources: Sequence[pulumi.Resource]
    leftovers_command = None
    """Its load balancers and nodes are in a group of the service's, which goes with the cluster."""

    def __init__(
        self,
        name: str,
        *,
        azure: AzureSettings | Mapping[str, Any],
        proxy_url: str | None = None,
        ca_data: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = AzureSettings.model_validate(azure)
        aro = settings.aro or AroSettings()
        settings = settings.model_copy(update={"aro": aro})
        refuse(name, cluster_problems(name, settings, aro))
        # Not a child, so that it stays as it is when stacks.yaml drops the cluster and keeps the rest.
        base = self.infrastructure = AzureInfrastructure(name, azure=settings, opts=opts)
        super().__init__(_TYPE, name, None, opts)
        group, aro_name = names.resource_group(name, settings), names.aro_name(name, aro)
        name_servers = base.facts["azure"].get("nameServers")
        module = TerraformModule(
            f"{name}.cluster",
            source=MODULES / "cluster",
            vars={
                "name": aro_name,
                "subscription_id": settings.subscription_id,
                "resource_group": group,
                "sign_in": settings.sign_in_flags(),
                "owner": owner(),
                "dns_zone": None if base.dns_zone_id is None else {"id": base.dns_zone_id},
                "new_zone": None if name_servers is None else {"name_servers": name_servers},
                "tags": settings.tags,
                **(creation_vars(name, settings, aro, base) if aro.is_new else {}),
            },
            providers={"azurerm": azurerm(settings), "azuread": settings.sign_in()},
            parallelism=_ALL_ROLES_AT_ONCE,
            protect=aro.protect,
            # A cluster that has this stack's tag is taken over without its deployment.
            imports={key: each for key, each in aro.imports.items() if not key.startswith(_DEPLOYMENT)},
            forget=_ONLY_RECORDS,
            _spec={"follows": ["cluster"]},
            opts=pulumi.ResourceOptions(parent=self, depends_on=list(base.resources)),
        )
        outputs = module.outputs
        cloud = {
            "location": outputs["location"],
            **network_facts(outputs["control_plane_subnet_id"], outputs["worker_subnet_id"]),
            **base.facts["azure"],
            "clusterName": aro_name,
            "clusterId": once_known(
                lambda known: _ID.format(*known), [settings.subscription_id, group, aro_name]
            ),
            "consoleUrl": outputs["console_url"],
            **({} if aro.service_principal else {"oidcIssuer": outputs["oidc_issuer"]}),
        }
        api = {"kubernetesVersion": outputs["kubernetes_version"], "endpoint": outputs["api_url"]}
        self.resources = [*base.resources, module]
        self._describe(name, settings, api, cloud, ca_data, proxy_url)

    @classmethod
    def from_azure_native(
        cls,
        name: str,
        cluster: NativeCluster,
        *,
        azure: AzureSettings | Mapping[str, Any],
        oidc_issuer: pulumi.Input[str] | None = None,
        proxy_url: str | None = None,
        ca_data: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> Self:
        """Wrap a native cluster. `azure` names the tenant, the subscription and, if there is one, the vault.

        Workload identity needs `oidc_issuer`, which only a cluster with managed identities has.
        """
        given = AzureSettings.model_validate(azure)
        group = given.resource_group.model_copy(
            update={"name": None, "existing": cluster.id.apply(lambda text: text.split("/")[4])}
        )
        aro = (given.aro or AroSettings()).model_copy(update={"existing": cluster.name})
        settings = given.model_copy(update={"resource_group": group, "aro": aro})
        if settings.dns_zone:
            refuse(
                name, [Problem(("azure", "dnsZone"), "a native cluster's records are its program's to make.")]
            )
        self = cls.__new__(cls)
        base = self.infrastructure = AzureInfrastructure(name, azure=settings, opts=opts)
        pulumi.ComponentResource.__init__(self, _TYPE, name, None, opts)
        # A secret among a profile's inputs makes all of it secret, and none of these is.
        profile = pulumi.Output.unsecret(cluster.cluster_profile)
        cloud = {
            **base.facts["azure"],
            **network_facts(cluster.master_profile.subnet_id, cluster.worker_profiles[0].subnet_id),
            "location": cluster.location,
            "clusterName": cluster.name,
            "clusterId": cluster.id,
            "consoleUrl": cluster.console_profile.url,
            **({} if oidc_issuer is None else {"oidcIssuer": oidc_issuer}),
        }
        api = {
            "kubernetesVersion": profile.version.apply(kubernetes_version),
            "endpoint": cluster.apiserver_profile.url.apply(lambda url: url.rstrip("/")),
        }
        self.resources = [*base.resources, cast(pulumi.Resource, cluster)]
        self._describe(name, settings, api, cloud, ca_data, proxy_url)
        return self

    def _describe(
        self,
        name: str,
        azure: AzureSettings,
        api: Facts,
        cloud: Facts,
        ca_data: str | None,
        proxy_url: str | None,
    ) -> None:
        self.id = name
        self.azure = azure
        self.facts = {"cluster": {"name": name, **api}, "azure": cloud}
        self.connection = Connection(
            endpoint=api["endpoint"],
            ca_data=ca_data,
            token_command=["stacks-aro", "token", "--cluster-id", cloud["clusterId"], *azure.sign_in_flags()],
            proxy_url=proxy_url,
        )
        if (vault_id := self.infrastructure.connection_vault_id) is not None:
            details = TerraformModule(
                f"{name}.connection",
                source=MODULES / "connection",
                vars={
                    "cluster_id": cloud["clusterId"],
                    "api_url": api["endpoint"],
                    "sign_in": azure.sign_in_flags(),
                    "vault_id": vault_id,
                    "ca_data": ca_data or "",
                },
                opts=pulumi.ResourceOptions(parent=self, depends_on=list(self.resources)),
            )
            self.resources = [*self.resources, details]
        self.register_outputs({})
