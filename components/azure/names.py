"""What the settings make, and under which names. Azure fixes each at creation, so none may change."""

import re
from hashlib import sha256
from typing import Any

from components.azure.settings import AroSettings, AzureSettings
from components.catalog.templates import once_known


def resource_group(cluster_id: str, azure: AzureSettings) -> Any:
    group = azure.resource_group
    return group.existing if group.existing is not None else group.name or cluster_id


def aro_name(cluster_id: str, aro: AroSettings) -> Any:
    return aro.existing if aro.existing is not None else aro.name or cluster_id


def unique(cluster_id: str, azure: AzureSettings, purpose: str, length: int, *more: str) -> str:
    """For names that all of Azure shares: a letter first, then lower case, digits and single hyphens."""
    seed = "/".join((f"{azure.subscription_id}/{cluster_id}/{purpose}", *more))
    digest = sha256(seed.lower().encode()).hexdigest()[:6]
    suffix = f"{purpose}-{digest}" if purpose else digest
    return f"{_label(cluster_id)[: length - len(suffix) - 1].rstrip('-')}-{suffix}"


def new_vaults(cluster_id: str, azure: AzureSettings) -> dict[str, str]:
    """By purpose. A deleted vault keeps its name in every location, so each location has its own."""
    return _vaults(cluster_id, azure, azure.location or "")


def former_vaults(cluster_id: str, azure: AzureSettings) -> dict[str, str]:
    """The other names that earlier releases gave them, which a vault that has one keeps."""
    return dict(sorted(_vaults(cluster_id, azure).items() - new_vaults(cluster_id, azure).items()))


def _vaults(cluster_id: str, azure: AzureSettings, *more: str) -> dict[str, str]:
    """The administrator's credentials are kept from the vault that workloads can read."""
    vault, aro = azure.key_vault, azure.aro
    vaults = {}
    if vault.id is None if vault else aro and aro.is_new:
        vaults["workloads"] = (vault and vault.name) or unique(cluster_id, azure, "", 24, *more)
    if aro and aro.is_new and aro.connection_vault_id is None:
        vaults["connection"] = unique(cluster_id, azure, "admin", 24, *more)
    return vaults


def makes_group(cluster_id: str, azure: AzureSettings) -> bool:
    group = azure.resource_group
    return group.existing is None and bool(group.name or azure.aro or _makes_contents(cluster_id, azure))


def makes_infrastructure(cluster_id: str, azure: AzureSettings) -> bool:
    return makes_group(cluster_id, azure) or _makes_contents(cluster_id, azure)


def _makes_contents(cluster_id: str, azure: AzureSettings) -> bool:
    network, zone = azure.network, azure.dns_zone
    return bool((network and network.cidr) or (zone and zone.name) or new_vaults(cluster_id, azure))


def domain(cluster_id: str, azure: AzureSettings, aro: AroSettings) -> Any:
    """In the zone, if there is one. Else one label, which the service puts under aroapp.io."""
    zone = azure.dns_zone
    if aro.domain or zone is None:
        return aro.domain or unique(cluster_id, azure, "", 30)
    return once_known(lambda known: f"{_label(cluster_id)}.{zone_name(known[0])}", [zone.name or zone.id])


def zone_name(name_or_id: str) -> str:
    return name_or_id.rpartition("/")[2].lower()


def vnet_of(subnet_id: str) -> str:
    return subnet_id.rsplit("/", 2)[0]


def _label(cluster_id: str) -> str:
    return re.sub(r"^(?=\d)", "x", re.sub(r"[^a-z0-9]+", "-", cluster_id.lower()).strip("-"))
