locals {
  zone_name = one([for zone in var.dns_zone[*] : lower(basename(zone.id))])
}

resource "azurerm_dns_a_record" "this" {
  for_each = var.dns_zone == null ? {} : { api = "api", ingress = "*.apps" }

  name                = trimsuffix("${each.value}.${local.domain}", ".${local.zone_name}")
  zone_name           = local.zone_name
  resource_group_name = split("/", var.dns_zone.id)[4]
  ttl                 = 300
  records             = [local.live["${each.key}_ip"]]
  tags                = var.tags

  depends_on = [terraform_data.is_running]

  lifecycle {
    precondition {
      condition     = endswith(".${local.domain}", ".${local.zone_name}")
      error_message = "The cluster's domain, ${local.domain}, is not in the zone ${local.zone_name}."
    }
  }
}

locals {
  domain = local.is_new ? var.create.domain : local.live.domain
}

# Puts them in the plan, where `stacks` announces them: the handoff comes only once they are delegated to.
resource "terraform_data" "name_servers" {
  count = var.new_zone == null ? 0 : 1

  input = var.new_zone.name_servers
}
