"""An AKS cluster that exists, or that a module of the user's makes. It is read, and never changed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from bridge import Connection, TerraformModule
from bridge.errors import Problem
from components.azure.aks_checks import aks_problems, with_the_clusters_group
from components.azure.infrastructure import AzureInfrastructure
from components.azure.modules import MODULES
from components.azure.settings import AzureSettings
from components.catalog.checks import refuse
from components.catalog.templates import once_known
from components.makers import Makers
from components.parts import Facts

_ID = "/subscriptions/{}/resourceGroups/{}/providers/Microsoft.ContainerService/managedClusters/{}"
_READ = ["endpoint", "ca_data", "kubernetes_version", "oidc_issuer", "node_resource_group"]
"""The outputs that change when someone else changes the cluster."""


class AksMakers(Makers):
    cluster_type = "azurerm_kubernetes_cluster"

    @property
    def is_pending(self) -> bool:
        """Whether the cluster, or its issuer, may be there only once these modules have applied."""
        if not (cluster := self.cluster):
            return self.change_it_unseen
        return cluster["id"] is None or bool(
            cluster["oidc_issuer_enabled"] and not cluster["oidc_issuer_url"]
        )

    @property
    def version(self) -> Any:
        """Microsoft's modules upgrade a cluster with azapi, and leave its own resource as it is."""
        return (
            pulumi.UNKNOWN
            if self.planned("azapi_update_resource")
            else self.cluster.get("kubernetes_version")
        )


class AksCluster(pulumi.ComponentResource):
    """The cluster that `azure.aks` names. `name` is its id here, which names its states.

    `existing` may be a module's output. Put any other module that must come first in `depends_on`.
    """

    id: str
    azure: AzureSettings
    infrastructure: AzureInfrastructure
    facts: Facts
    addon_facts: Facts
    """`facts`, and what only the addons' placeholders can name."""
    connection: Connection
    resources: Sequence[pulumi.Resource]
    leftovers_command = None
    """Its load balancers and nodes are in the node resource group, which goes with the cluster."""

    def __init__(
        self,
        name: str,
        *,
        azure: AzureSettings | Mapping[str, Any],
        proxy_url: str | None = None,
        ca_data: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        given = AzureSettings.model_validate(azure)
        refuse(name, aks_problems(given, given.aks) if given.aks else [Problem(("azure",), "give aks.")])
        assert given.aks and given.aks.existing is not None
        settings, aks_name = with_the_clusters_group(given), given.aks.existing
        group = (
            settings.resource_group.existing if given.aks.resource_group is None else given.aks.resource_group
        )
        base = self.infrastructure = AzureInfrastructure(name, azure=settings, opts=opts)
        super().__init__("gitops-bridge:azure:AksCluster", name, None, opts)
        before = opts.depends_on if opts and isinstance(opts.depends_on, Sequence) else []
        makers = AksMakers.behind(aks_name, before)
        module = TerraformModule(
            f"{name}.cluster",
            source=MODULES / "aks",
            vars={
                "name": makers.apply(lambda each: pulumi.UNKNOWN if each.is_pending else aks_name),
                "resource_group": group,
                "subscription_id": settings.subscription_id,
                "sign_in": settings.sign_in_flags(),
                # In a preview Azure still has the cluster as it was, so what its module plans comes first.
                "planned": {
                    "kubernetes_version": makers.apply(lambda each: each.version),
                    "workload_identity": makers.apply(
                        lambda each: each.cluster.get("workload_identity_enabled")
                    ),
                },
            },
            on_delete="forget",  # It only reads, and a teardown must not need the cluster for it.
            _spec={"after": makers.apply(lambda each: each.revision), "follows": _READ},
            opts=pulumi.ResourceOptions(parent=self, depends_on=list(before)),
        )
        outputs = module.outputs
        cluster_id = once_known(lambda known: _ID.format(*known), [settings.subscription_id, group, aks_name])
        api = {"kubernetesVersion": outputs["kubernetes_version"], "endpoint": outputs["endpoint"]}
        cloud = {
            **base.facts["azure"],
            "resourceGroup": group,
            "location": outputs["location"],
            "clusterName": aks_name,
            "clusterId": cluster_id,
            "oidcIssuer": outputs["oidc_issuer"],
        }
        self.id, self.azure, self.resources = name, settings, [*base.resources, module]
        self.facts = {"cluster": {"name": name, **api}, "azure": cloud}
        # Not in the handoff, since the schema in a chart-of-charts from an earlier release would refuse it.
        self.addon_facts = {
            **self.facts,
            "azure": {**cloud, "nodeResourceGroup": outputs["node_resource_group"]},
        }
        self.connection = Connection(
            endpoint=outputs["endpoint"],
            ca_data=ca_data or outputs["ca_data"],
            token_command=["stacks-aks", "token", "--cluster-id", cluster_id, *settings.sign_in_flags()],
            proxy_url=proxy_url,
        )
        self.register_outputs({})
