"""The cloud side of the team's own apps on an ARO or AKS cluster."""

from collections.abc import Iterator, Mapping
from typing import Any

import pulumi

from bridge import TerraformModule
from components.azure.aks_cluster import AksCluster
from components.azure.app_checks import azure_app_problems
from components.azure.cluster import AroCluster
from components.azure.modules import MODULES, azurerm
from components.azure.workload_identity import account_annotations, identity_variables
from components.catalog.app_needs import module_of
from components.catalog.checks import refuse
from components.gitops.settings import AppSettings, enabled_apps
from components.parts import AppIdentity
from gitops.model import WORKLOAD_IDENTITY_LABEL


class AzureApps(pulumi.ComponentResource):
    """One Terraform module for each app that has `azure`. Give it to `Handoff` as `identities`.

    Index it by an app's name for what that hands over: `apps["orders"].facts["clientId"]`.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster: AroCluster | AksCluster,
        apps: Mapping[str, AppSettings | Mapping[str, Any]],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        wanting = {key: app for key, app in enabled_apps(apps).items() if app.azure}
        refuse(name, azure_app_problems(wanting, cluster.facts["azure"]))
        super().__init__("gitops-bridge:azure:AzureApps", name, None, opts)
        self._apps = {key: self._identity(name, cluster, key, app) for key, app in wanting.items()}
        self.register_outputs({})

    def __iter__(self) -> Iterator[AppIdentity]:
        return iter(self._apps.values())

    def __getitem__(self, name: str) -> AppIdentity:
        return self._apps[name]

    def _identity(
        self, name: str, cluster: AroCluster | AksCluster, key: str, app: AppSettings
    ) -> AppIdentity:
        assert app.azure
        label, namespace, account = module_of(app.release(key)), app.namespace_of(key), app.account_name(key)
        module = TerraformModule(
            f"{name}.{label}",
            source=MODULES / "identity",
            vars={
                **identity_variables(cluster, label, namespace, account),
                "listed_roles": [dict(each) for each in app.azure.roles],
            },
            providers={"azurerm": azurerm(cluster.azure)},
            protect=app.azure.protect,
            imports=app.azure.imports,
            opts=pulumi.ResourceOptions(parent=self, depends_on=list(cluster.resources)),
        )
        client_id = module.outputs["client_id"]
        facts = {"namespace": namespace, "serviceAccount": account}
        return AppIdentity(
            key,
            {**facts, "clientId": client_id, "principalId": module.outputs["principal_id"]},
            account_annotations(cluster, client_id),
            pod_labels={WORKLOAD_IDENTITY_LABEL: "true"},
            revision=client_id,
            resources=[module],
        )
