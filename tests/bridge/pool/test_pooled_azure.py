"""The real azurerm and azuread providers in the pool, on the stand-in."""

import pytest

from benchmarks.compare import comparisons
from tests.bridge.pool.harness import module_of

pytestmark = [pytest.mark.slow, pytest.mark.long]

TWO_SUBSCRIPTIONS = """
    terraform {
      required_providers {
        azurerm = { source = "hashicorp/azurerm", configuration_aliases = [azurerm.hub] }
        azuread = { source = "hashicorp/azuread" }
      }
    }
    data "azuread_client_config" "this" {}
    resource "azurerm_resource_group" "own" {
      name     = "own"
      location = "westeurope"
    }
    resource "azurerm_resource_group" "hub" {
      provider = azurerm.hub
      name     = "hub"
      location = "eastus"
    }
    resource "azurerm_virtual_network" "this" {
      name                = "own"
      location            = "westeurope"
      resource_group_name = azurerm_resource_group.own.name
      address_space       = ["10.0.0.0/16"]
    }
"""


def test_two_subscriptions_plan_and_apply_as_under_stock_tofu(tmp_path):
    source = module_of(tmp_path, TWO_SUBSCRIPTIONS).project_dir / "source/module"
    tenant = {"tenant_id": "00000000-0000-4000-8000-000000000000"}
    settings = {
        key: {**tenant, "features": {}, "subscription_id": f"{digit * 8}-0000-4000-8000-000000000000"}
        for key, digit in (("azurerm", "1"), ("azurerm.hub", "2"))
    }

    found = dict(
        comparisons(tmp_path, azure=True, source=str(source), providers={**settings, "azuread": tenant})
    )

    assert len(found) == 5
    assert found == {what: [] for what in found}
