output "client_id" {
  description = "The id with which the service account signs in."
  value       = azurerm_user_assigned_identity.this.client_id
}

output "principal_id" {
  description = "The identity's object id."
  value       = azurerm_user_assigned_identity.this.principal_id
}

output "zone_ids" {
  description = "The resource ids of its DNS zones."
  value       = local.zone_ids
}

output "domain_filters" {
  description = "The names of its DNS zones."
  value       = distinct([for id in local.zone_ids : lower(basename(id))])
}

output "zone_subscription_id" {
  description = "The subscription of its first DNS zone."
  value       = try(split("/", local.zone_ids[0])[2], null)
}

output "zone_resource_group" {
  description = "The resource group of its first DNS zone."
  value       = try(split("/", local.zone_ids[0])[4], null)
}

output "name_servers" {
  description = "By zone that was made here, the servers to delegate it to."
  value       = { for name, zone in azurerm_dns_zone.this : name => sort(zone.name_servers) }
}
