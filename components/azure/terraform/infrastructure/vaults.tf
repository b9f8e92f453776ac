data "external" "vault_names" {
  count = length(var.former_vaults) > 0 ? 1 : 0

  program = concat([
    "stacks-aro", "vault-names", "--location=${var.location}",
    "--group-id=/subscriptions/${var.subscription_id}/resourceGroups/${var.resource_group.name}",
    "--names=${jsonencode({ for purpose, former in var.former_vaults : purpose => [var.vaults[purpose], former] })}",
  ], var.sign_in)
}

locals {
  vaults = { for purpose, name in var.vaults : purpose => (
    contains(keys(var.former_vaults), purpose) ? data.external.vault_names[0].result[purpose] : name
  ) }

  private_vaults = var.cidr == null || var.vault_public_access ? {} : local.vaults
  has_endpoints  = length(local.private_vaults) > 0
}

resource "azurerm_key_vault" "this" {
  for_each = local.vaults

  name                          = each.value
  resource_group_name           = local.group
  location                      = var.location
  tenant_id                     = var.tenant_id
  sku_name                      = "standard"
  rbac_authorization_enabled    = true
  public_network_access_enabled = var.vault_public_access
  tags                          = var.tags
}

data "azurerm_key_vault" "existing" {
  count = var.existing_vault == null ? 0 : 1

  name                = split("/", var.existing_vault.id)[8]
  resource_group_name = split("/", var.existing_vault.id)[4]
}

resource "azurerm_subnet" "endpoints" {
  count = local.has_endpoints ? 1 : 0

  name                 = "endpoints"
  resource_group_name  = local.group
  virtual_network_name = azurerm_virtual_network.this[0].name
  address_prefixes     = [cidrsubnet(var.cidr, 2, 1)]
}

resource "azurerm_private_dns_zone" "vaults" {
  count = local.has_endpoints ? 1 : 0

  name                = var.vault_private_zone
  resource_group_name = local.group
  tags                = var.tags
}

resource "azurerm_private_dns_zone_virtual_network_link" "vaults" {
  count = local.has_endpoints ? 1 : 0

  name                  = var.name
  resource_group_name   = local.group
  private_dns_zone_name = azurerm_private_dns_zone.vaults[0].name
  virtual_network_id    = azurerm_virtual_network.this[0].id
  tags                  = var.tags
}

resource "azurerm_private_endpoint" "vault" {
  for_each = local.private_vaults

  name                = each.value
  resource_group_name = local.group
  location            = var.location
  subnet_id           = azurerm_subnet.endpoints[0].id
  tags                = var.tags

  private_service_connection {
    name                           = "vault"
    private_connection_resource_id = azurerm_key_vault.this[each.key].id
    subresource_names              = ["vault"]
    is_manual_connection           = false
  }

  private_dns_zone_group {
    name                 = "vault"
    private_dns_zone_ids = [azurerm_private_dns_zone.vaults[0].id]
  }
}
