"""What an addon's and an app's workload identity have in common."""

from typing import Any

from components.azure.aks_cluster import AksCluster
from components.azure.cluster import AroCluster
from components.catalog.templates import once_known


def identity_variables(
    cluster: AroCluster | AksCluster, name: str, namespace: str, account: Any
) -> dict[str, Any]:
    """Those of the `identity` module, but for its roles."""
    azure, facts = cluster.azure, cluster.facts["azure"]
    return {
        "name": once_known(lambda known: f"{known[0]}-{name}", [facts["clusterName"]]),
        "subscription_id": azure.subscription_id,
        "resource_group": facts["resourceGroup"],
        "location": facts["location"],
        "oidc_issuer": facts["oidcIssuer"],
        "service_account": {"namespace": namespace, "name": account},
        "tags": azure.tags,
    }


def account_annotations(cluster: AroCluster | AksCluster, client_id: Any) -> dict[str, Any]:
    return {
        "azure.workload.identity/client-id": client_id,
        "azure.workload.identity/tenant-id": cluster.azure.tenant_id,
    }
