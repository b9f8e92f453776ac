locals {
  dns_zone_contributor = "befefa01-2a29-4197-83a8-272ff33ce314"
  reader               = "acdd72a7-3385-48ef-bd42-f606fba81ae7"

  # Spelled out, so that a first plan knows them, and so do the addons that refer to them.
  zone_ids = concat(
    [for name in var.zones.names : "/subscriptions/${var.subscription_id}/resourceGroups/${var.resource_group}/providers/Microsoft.Network/dnsZones/${name}"],
    var.zones.ids,
  )
  zones       = { for id in local.zone_ids : lower(id) => id... }
  zone_groups = { for id in local.zone_ids : lower(join("/", slice(split("/", id), 0, 5))) => join("/", slice(split("/", id), 0, 5))... }
}

resource "azurerm_dns_zone" "this" {
  for_each = toset(var.zones.names)

  name                = each.value
  resource_group_name = var.resource_group
  tags                = var.tags
}

resource "azurerm_role_assignment" "zone" {
  for_each   = local.zones
  depends_on = [azurerm_dns_zone.this]

  scope                            = each.value[0]
  role_definition_id               = "/subscriptions/${split("/", each.key)[2]}/providers/Microsoft.Authorization/roleDefinitions/${local.dns_zone_contributor}"
  principal_id                     = azurerm_user_assigned_identity.this.principal_id
  principal_type                   = "ServicePrincipal"
  skip_service_principal_aad_check = true
}

resource "azurerm_role_assignment" "zone_group" {
  for_each = var.zones.lists_them ? local.zone_groups : {}

  scope                            = each.value[0]
  role_definition_id               = "/subscriptions/${split("/", each.key)[2]}/providers/Microsoft.Authorization/roleDefinitions/${local.reader}"
  principal_id                     = azurerm_user_assigned_identity.this.principal_id
  principal_type                   = "ServicePrincipal"
  skip_service_principal_aad_check = true

  lifecycle {
    precondition {
      condition     = length(local.zone_groups) == 1
      error_message = "It looks for its zones in one resource group, and these are in ${join(" and ", keys(local.zone_groups))}."
    }
  }
}
