terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.74" }
  }
}

variable "name" { type = string }
variable "location" { type = string }

resource "azurerm_resource_group" "this" {
  name     = var.name
  location = var.location
}

resource "azurerm_kubernetes_cluster" "this" {
  name                = var.name
  dns_prefix          = var.name
  location            = azurerm_resource_group.this.location
  resource_group_name = azurerm_resource_group.this.name
  kubernetes_version  = "1.34"

  # The addons' identities need both.
  oidc_issuer_enabled       = true
  workload_identity_enabled = true

  local_account_disabled = true

  azure_active_directory_role_based_access_control {
    tenant_id          = data.azurerm_client_config.current.tenant_id
    azure_rbac_enabled = true
  }

  default_node_pool {
    name       = "system"
    vm_size    = "Standard_D4s_v5"
    node_count = 2

    upgrade_settings {
      max_surge = "10%"
    }
  }

  identity {
    type = "SystemAssigned"
  }
}

data "azurerm_client_config" "current" {}

# Whoever runs `stacks` installs Argo CD.
resource "azurerm_role_assignment" "administrator" {
  scope              = azurerm_kubernetes_cluster.this.id
  principal_id       = data.azurerm_client_config.current.object_id
  role_definition_id = "/subscriptions/${data.azurerm_client_config.current.subscription_id}/providers/Microsoft.Authorization/roleDefinitions/b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b" # Azure Kubernetes Service RBAC Cluster Admin
}

output "name" { value = azurerm_kubernetes_cluster.this.name }
output "resource_group" { value = azurerm_resource_group.this.name }
