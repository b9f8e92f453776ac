mock_provider "azurerm" {
  mock_data "azurerm_key_vault" {
    defaults = { vault_uri = "https://theirs.vault.azure.net/", rbac_authorization_enabled = false }
  }
}

variables {
  name           = "prod"
  tenant_id      = "11111111-1111-4111-8111-111111111111"
  location       = "eastus2"
  resource_group = { name = "theirs", create = false }
}

run "what_exists_is_only_read" {
  command = plan

  variables {
    existing_vault = { id = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/keys/providers/Microsoft.KeyVault/vaults/theirs" }
  }

  assert {
    condition     = length(azurerm_resource_group.this) + length(azurerm_virtual_network.this) + length(azurerm_key_vault.this) == 0
    error_message = "Something would be made."
  }

  assert {
    condition     = output.key_vault_url == "https://theirs.vault.azure.net/" && !output.key_vault_has_rbac
    error_message = "The vault is not read."
  }
}

run "the_smallest_network_has_room_for_ARO_and_a_public_vault_no_endpoint" {
  command = plan

  variables {
    cidr                = "10.0.0.0/25"
    vaults              = { workloads = "prod-one" }
    vault_public_access = true
  }

  assert {
    condition = { for name, each in azurerm_subnet.cluster : name => one(each.address_prefixes) } == {
      control-plane = "10.0.0.0/27", workers = "10.0.0.64/26"
    }
    error_message = "The subnets are wrong."
  }

  assert {
    condition     = length(azurerm_private_endpoint.vault) + length(azurerm_private_dns_zone.vaults) == 0
    error_message = "A public vault has an endpoint."
  }
}

run "nothing_is_added_to_the_customers_network" {
  command = plan

  variables {
    vaults = { connection = "prod-admin" }
  }

  assert {
    condition     = length(azurerm_private_endpoint.vault) + length(azurerm_subnet.endpoints) == 0 && output.key_vault_url == null
    error_message = "Their network would be changed, or the administrator's vault handed over."
  }
}
