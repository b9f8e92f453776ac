"""What a cluster stands on, in a state of its own, so that nothing that happens to a cluster can touch it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from bridge import TerraformModule
from components.azure import names
from components.azure.checks import infrastructure_problems
from components.azure.clouds import CLOUDS
from components.azure.modules import MODULES, azurerm
from components.azure.settings import AzureSettings, DnsZoneSettings, KeyVaultSettings, NetworkSettings
from components.catalog.checks import refuse
from components.catalog.templates import once_known
from components.parts import Facts


class AzureInfrastructure(pulumi.ComponentResource):
    """The resource group, VNet, DNS zone and key vaults, each made or else the customer's and left alone.

    It also serves as a `components.parts.Cluster` with no Kubernetes.
    """

    connection = None
    leftovers_command = None

    facts: Facts
    resources: Sequence[pulumi.Resource]
    control_plane_subnet_id: pulumi.Input[str] | None
    worker_subnet_id: pulumi.Input[str] | None
    dns_zone_id: pulumi.Input[str] | None
    key_vault_id: pulumi.Input[str] | None
    key_vault_has_rbac: pulumi.Input[bool]
    connection_vault_id: pulumi.Input[str] | None

    def __init__(
        self,
        name: str,
        *,
        azure: AzureSettings | Mapping[str, Any],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = AzureSettings.model_validate(azure)
        refuse(name, infrastructure_problems(name, settings))
        super().__init__("gitops-bridge:azure:AzureInfrastructure", name, None, opts)
        network = settings.network or NetworkSettings()
        zone, vault = settings.dns_zone or DnsZoneSettings(), settings.key_vault or KeyVaultSettings()
        vaults = names.new_vaults(name, settings)
        self.resources = []
        outputs: Any = None
        if names.makes_infrastructure(name, settings) or vault.id is not None:
            before = opts.depends_on if opts else None
            module = self._module(name, settings, network, zone, vault, before)
            self.resources, outputs = [module], module.outputs

        self.control_plane_subnet_id = network.control_plane_subnet_id
        self.worker_subnet_id = network.worker_subnet_id
        if network.cidr:
            self.control_plane_subnet_id = outputs["subnet_ids"]["control-plane"]
            self.worker_subnet_id = outputs["subnet_ids"]["workers"]
        self.dns_zone_id = outputs["dns_zone_id"] if zone.name else zone.id
        self.key_vault_id = outputs["vault_ids"]["workloads"] if "workloads" in vaults else vault.id
        self.key_vault_has_rbac = True if vault.id is None else outputs["key_vault_has_rbac"]
        given = settings.aro.connection_vault_id if settings.aro else None
        self.connection_vault_id = outputs["vault_ids"]["connection"] if "connection" in vaults else given

        has_group = settings.resource_group.existing is not None or names.makes_group(name, settings)
        cloud = {
            "tenantId": settings.tenant_id,
            "subscriptionId": settings.subscription_id,
            "resourceGroup": names.resource_group(name, settings) if has_group else None,
            "location": settings.location,
            "dnsZoneId": self.dns_zone_id,
            "nameServers": outputs["name_servers"] if zone.name else None,
            "keyVaultId": self.key_vault_id,
            "keyVaultUrl": None if self.key_vault_id is None else outputs["key_vault_url"],
        }
        if self.worker_subnet_id is not None:
            cloud |= network_facts(self.control_plane_subnet_id, self.worker_subnet_id)
        self.facts = {
            "cluster": {"name": name},
            "azure": {key: value for key, value in cloud.items() if value is not None},
        }
        self.register_outputs({})

    def _module(
        self,
        name: str,
        azure: AzureSettings,
        network: NetworkSettings,
        zone: DnsZoneSettings,
        vault: KeyVaultSettings,
        before: Any,
    ) -> TerraformModule:
        return TerraformModule(
            f"{name}.network",
            source=MODULES / "infrastructure",
            vars={
                "name": name,
                "tenant_id": azure.tenant_id,
                "location": azure.location,
                "resource_group": {
                    "name": names.resource_group(name, azure),
                    "create": names.makes_group(name, azure),
                },
                "cidr": network.cidr,
                "dns_zone_name": zone.name,
                "vaults": names.new_vaults(name, azure),
                "former_vaults": names.former_vaults(name, azure),
                "subscription_id": azure.subscription_id,
                "sign_in": azure.sign_in_flags(),
                "vault_public_access": vault.public_access,
                "vault_private_zone": CLOUDS[azure.environment].vault_private_zone,
                "existing_vault": None if vault.id is None else {"id": vault.id},
                "tags": azure.tags,
            },
            providers={"azurerm": azurerm(azure)},
            protect=network.protect,
            imports=network.imports,
            opts=pulumi.ResourceOptions(parent=self, depends_on=before),
        )


def network_facts(control_plane_subnet_id: Any, worker_subnet_id: Any) -> dict[str, Any]:
    return {
        "vnetId": once_known(lambda known: names.vnet_of(known[0]), [worker_subnet_id]),
        "controlPlaneSubnetId": control_plane_subnet_id,
        "workerSubnetId": worker_subnet_id,
    }
