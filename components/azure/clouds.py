"""The Azure clouds that we can sign in to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Endpoints:
    login: str
    resource_manager: str


@dataclass(frozen=True)
class AzureCloud:
    endpoints: Endpoints
    vault_private_zone: str
    registry_suffix: str
    name: str
    """As the Go SDK's users call it in their settings."""


CLOUDS = {
    "public": AzureCloud(
        Endpoints("https://login.microsoftonline.com", "https://management.azure.com"),
        "privatelink.vaultcore.azure.net",
        "azurecr.io",
        "AzurePublicCloud",
    ),
    "usgovernment": AzureCloud(
        Endpoints("https://login.microsoftonline.us", "https://management.usgovcloudapi.net"),
        "privatelink.vaultcore.usgovcloudapi.net",
        "azurecr.us",
        "AzureUSGovernmentCloud",
    ),
}
