"""What our Azure modules are all given: providers, and the way for `stacks-aro` to sign in and connect."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi

from bridge import Connection
from components.azure.settings import AzureSettings
from gitops.text import to_json

MODULES = Path(__file__).parent / "terraform"


def azurerm(azure: AzureSettings) -> dict[str, Any]:
    """Ours register nothing in the subscription, and leave a deleted vault recoverable."""
    return {
        **azure.provider(),
        "resource_provider_registrations": "none",
        "features": {"key_vault": {"purge_soft_delete_on_destroy": False}},
    }


def as_text(connection: Connection | pulumi.Output[Mapping[str, Any]]) -> pulumi.Output[str]:
    """For the `--connection` of `stacks-aro`."""
    if isinstance(connection, Connection):
        connection = pulumi.Output.from_input(connection.fields())
    return connection.apply(lambda known: to_json({key: value for key, value in known.items() if value}))
