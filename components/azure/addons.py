"""The cloud side of an ARO or AKS cluster's addons, and the charts that GitOps installs for them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import pulumi
from pydantic.alias_generators import to_snake

from bridge import TerraformModule
from components.azure.addon_checks import azure_addon_problems, has_identity
from components.azure.addon_scope import PLATFORM_PROJECT, has_projects, scope_of
from components.azure.aks_cluster import AksCluster
from components.azure.cluster import AroCluster
from components.azure.modules import MODULES, as_text, azurerm
from components.azure.workload_identity import account_annotations, identity_variables
from components.catalog.azure import ZONE_FACTS, AzureNeeds
from components.catalog.charts import AddonChoices, Catalog, ChartSources, assemble, parse
from components.catalog.checks import addon_problems, refuse
from components.catalog.definition import CloudName
from components.catalog.selection import CloudPart, EnabledAddon, enabled_addons
from components.catalog.templates import Scope, fill, overlay
from components.parts import Addon


class _AzureAddons(pulumi.ComponentResource):
    """One Terraform module for each addon that needs an identity or more facts. It installs no chart.

    Iterate over it for the addons, or index it by name: `addons["externalSecrets"].facts["clientId"]`.
    """

    _cloud: ClassVar[CloudName]
    _token: ClassVar[str]

    def __init__(
        self,
        name: str,
        *,
        cluster: AroCluster | AksCluster,
        addons: AddonChoices,
        catalog: Catalog | None = None,
        chart_repo: pulumi.Input[str] | None = None,
        chart_versions: Mapping[str, str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings, definitions = parse(addons, catalog)
        facts = cluster.addon_facts if isinstance(cluster, AksCluster) else cluster.facts
        refuse(name, addon_problems(settings, definitions, self._cloud))
        enabled = enabled_addons(settings, definitions, self._cloud)
        refuse(name, azure_addon_problems(enabled, cluster.azure, facts))
        super().__init__(self._token, name, None, opts)
        self._name, self._cluster = name, cluster
        sources = ChartSources(chart_repo, chart_versions or {})
        self._addons: dict[str, Addon] = {}
        for addon in enabled:
            scope = scope_of(addon, enabled, cluster.azure, facts)
            needs = addon.definition.azure or AzureNeeds()
            made = assemble(addon, scope, self._cloud_part(addon, needs, scope), sources)
            if needs.identity_secret:
                ids = {"client-id": made.facts["clientId"], "tenant-id": cluster.azure.tenant_id}
                made = replace(made, secrets={needs.identity_secret: ids})
            if has_projects(settings) and addon.name != "openshiftGitops":
                made = replace(made, charts=[replace(each, project=PLATFORM_PROJECT) for each in made.charts])
            self._addons[addon.name] = made
        self.register_outputs({})

    def __iter__(self) -> Iterator[Addon]:
        return iter(self._addons.values())

    def __getitem__(self, name: str) -> Addon:
        return self._addons[name]

    def _cloud_part(self, addon: EnabledAddon, needs: AzureNeeds, scope: Scope) -> CloudPart:
        if has_identity(addon):
            module = self._identity(addon, needs, scope)
            client_id = module.outputs["client_id"]
            zones = {key: module.outputs[to_snake(key)] for key in ZONE_FACTS if needs.zones}
            return CloudPart(
                facts={"clientId": client_id, **zones},
                values=overlay(needs.values, needs.identity_values),
                # External Secrets refuses an id that is both in its Secret and on its service account.
                annotations={} if needs.identity_secret else account_annotations(self._cluster, client_id),
                identity=None if needs.identity_secret else client_id,
                resources=[module],
            )
        if needs.reads_workers:
            module = self._module(addon, "workers", {"reach": as_text(self._cluster.connection)}, {})
            workers = module.outputs["workers"]
            facts = {key: workers[key] for key in needs.facts}
            return CloudPart(facts=facts, values={**needs.values, "workers": workers}, resources=[module])
        return CloudPart(values=needs.values)

    def _identity(self, addon: EnabledAddon, needs: AzureNeeds, scope: Scope) -> TerraformModule:
        cluster, account = self._cluster, addon.service_accounts(scope)[0]
        variables = {
            **identity_variables(cluster, addon.name, addon.namespace, account),
            "roles": [{"id": role.id, "scope": fill(role.scope, scope)} for role in needs.roles],
            "key_vault_has_rbac": cluster.infrastructure.key_vault_has_rbac if needs.uses_vault else True,
        }
        if zones := needs.zones:
            given = fill({"names": zones.names, "ids": zones.ids}, scope)
            variables["zones"] = {**given, "lists_them": zones.lists_them}
        return self._module(addon, "identity", variables, {"azurerm": azurerm(cluster.azure)})

    def _module(
        self, addon: EnabledAddon, folder: str, variables: Mapping[str, Any], providers: Mapping[str, Any]
    ) -> TerraformModule:
        return TerraformModule(
            f"{self._name}.{addon.name}",
            source=MODULES / folder,
            vars=variables,
            providers=providers,
            # A module that only reads has nothing to destroy, and must not need the cluster for that.
            on_delete="destroy" if providers else "forget",
            # Azure would delete a zone with its records, and one that leaves the list may now be given by id.
            forget=["azurerm_dns_zone.this"] if "zones" in variables else [],
            protect=addon.settings.protect,
            imports=addon.settings.imports,
            opts=pulumi.ResourceOptions(parent=self, depends_on=list(self._cluster.resources)),
        )


class AroAddons(_AzureAddons):
    __doc__ = _AzureAddons.__doc__
    _cloud, _token = "aro", "gitops-bridge:azure:AroAddons"


class AksAddons(_AzureAddons):
    __doc__ = _AzureAddons.__doc__
    _cloud, _token = "aks", "gitops-bridge:azure:AksAddons"
