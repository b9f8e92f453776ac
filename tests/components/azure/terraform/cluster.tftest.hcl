mock_provider "azurerm" {
  mock_resource "azurerm_user_assigned_identity" {
    defaults = {
      id           = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/prod/providers/Microsoft.ManagedIdentity/userAssignedIdentities/one"
      principal_id = "44444444-4444-4444-8444-444444444444"
    }
  }

  mock_data "azurerm_resources" {
    defaults = { resources = [] }
  }
}

mock_provider "azuread" {
  mock_data "azuread_service_principal" {
    defaults = { object_id = "55555555-5555-4555-8555-555555555555" }
  }
}

mock_provider "external" {
  mock_data "external" {
    defaults = {
      result = {
        api_url                 = "https://api.prod.example.com:6443"
        api_ip                  = "192.0.2.10"
        ingress_ip              = "192.0.2.20"
        console_url             = "https://console-openshift-console.apps.prod.example.com/"
        domain                  = "prod.example.com"
        version                 = "4.20.1"
        kubernetes_version      = "1.33"
        oidc_issuer             = ""
        location                = "eastus2"
        control_plane_subnet_id = "a"
        worker_subnet_id        = "b"
        changeable              = "{}"
      }
    }
  }
}

variables {
  name            = "prod"
  subscription_id = "22222222-2222-4222-8222-222222222222"
  resource_group  = "prod"
  sign_in         = []
  owner           = "test/prod"
  install_version = "4.19.20"
  create = {
    location                = "eastus2"
    domain                  = "prod.example.com"
    control_plane_subnet_id = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets/a"
    worker_subnet_id        = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets/b"
  }
  dns_zone = {
    id = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/dns/providers/Microsoft.Network/dnsZones/example.com"
  }
}

run "an_existing_cluster_is_only_read" {
  command = plan

  variables {
    create          = null
    install_version = null
    dns_zone        = null
  }

  assert {
    condition = 0 == sum([
      length(terraform_data.cluster), length(terraform_data.creation), length(azurerm_user_assigned_identity.operator),
      length(azurerm_user_assigned_identity.cluster), length(azurerm_role_assignment.network),
      length(data.azuread_service_principal.this),
    ])
    error_message = "Something would be made."
  }
}

run "a_service_principal_gets_the_network_and_no_identities" {
  command = plan

  variables {
    service_principal = { client_id = "33333333-3333-4333-8333-333333333333", secret = { vault_id = "v", name = "sp" } }
    object_ids        = { resource_provider = "66666666-6666-4666-8666-666666666666" }
  }

  assert {
    condition     = length(azurerm_user_assigned_identity.operator) + length(azurerm_user_assigned_identity.cluster) == 0
    error_message = "There are identities."
  }

  assert {
    condition = { for key, each in azurerm_role_assignment.network : key => each.principal_id } == {
      "resource_provider/vnet" = "66666666-6666-4666-8666-666666666666"
      "service_principal/vnet" = "55555555-5555-4555-8555-555555555555"
    }
    error_message = "The wrong principals get roles."
  }

  assert {
    condition     = terraform_data.creation[0].input.parameters.clientSecret.reference.secretName == "sp"
    error_message = "The secret is no reference."
  }
}

run "a_route_table_gets_each_network_role_and_the_service_may_have_its_own_already" {
  command = plan

  variables {
    attached_ids            = ["/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/net/providers/Microsoft.Network/routeTables/r"]
    grant_resource_provider = false
  }

  assert {
    condition     = length([for each in azurerm_role_assignment.network : 1 if each.scope == var.attached_ids[0]]) == 7
    error_message = "Not every operator that uses the network has its role on the route table."
  }

  assert {
    condition     = length(azurerm_role_assignment.network) == 18 && length(data.azuread_service_principal.this) == 0
    error_message = "The service is granted or looked up."
  }
}

run "anothers_cluster_of_that_name_is_never_taken_over" {
  command = plan

  override_data {
    target = data.azurerm_resources.namesakes
    values = {
      resources = [{
        id                  = "/subscriptions/22222222-2222-4222-8222-222222222222/resourcegroups/PROD/providers/Microsoft.RedHatOpenShift/OpenShiftClusters/prod"
        name                = "prod"
        resource_group_name = "PROD"
        type                = "Microsoft.RedHatOpenShift/OpenShiftClusters"
        location            = "eastus2"
        tags                = {}
      }]
    }
  }

  expect_failures = [terraform_data.cluster]
}

run "a_domain_outside_the_zone_is_refused" {
  command = plan

  variables {
    dns_zone = { id = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/dns/providers/Microsoft.Network/dnsZones/ample.com" }
  }

  expect_failures = [azurerm_dns_a_record.this]
}

run "managed_identities" {
  assert {
    condition     = length(azurerm_user_assigned_identity.operator) == 8 && length(azurerm_user_assigned_identity.cluster) == 1
    error_message = "There are not nine identities."
  }

  assert {
    condition = { for each in azurerm_dns_a_record.this : each.name => one(each.records) } == {
      "api.prod" = "192.0.2.10", "*.apps.prod" = "192.0.2.20"
    }
    error_message = "The records are wrong."
  }

  assert {
    condition     = output.oidc_issuer == null
    error_message = "An issuer that is absent is not null."
  }
}

run "the_version_may_follow_an_upgrade" {
  variables {
    install_version = "4.20.0"
  }

  assert {
    condition     = strcontains(jsonencode(terraform_data.creation[0].input), "4.19.20")
    error_message = "The template would be sent again."
  }
}

run "the_version_upgrades_nothing" {
  command = plan

  variables {
    install_version = "4.20.10"
  }

  expect_failures = [terraform_data.is_running]
}

run "a_new_name_is_refused" {
  command = plan

  variables {
    name = "other"
  }

  expect_failures = [terraform_data.cluster]
}

run "calling_it_existing_does_not_delete_it" {
  command = plan

  variables {
    create = null
  }

  expect_failures = [terraform_data.is_new, terraform_data.made_with]
}
