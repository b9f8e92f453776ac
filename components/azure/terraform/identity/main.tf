resource "azurerm_user_assigned_identity" "this" {
  name                = var.name
  resource_group_name = var.resource_group
  location            = var.location
  tags                = var.tags

  lifecycle {
    precondition {
      condition     = var.oidc_issuer != null
      error_message = "The cluster has no workload identity. ARO needs managed identities in place of a service principal, and AKS needs oidc_issuer_enabled and workload_identity_enabled."
    }

    precondition {
      condition     = var.key_vault_has_rbac
      error_message = "The key vault uses access policies, so a role on it would grant nothing. Switch it to Azure RBAC, or use another."
    }
  }
}

# There is one, since Azure refuses overlapping writes of an identity's credentials.
resource "azurerm_federated_identity_credential" "this" {
  name                      = "service-account"
  user_assigned_identity_id = azurerm_user_assigned_identity.this.id
  issuer                    = var.oidc_issuer
  subject                   = "system:serviceaccount:${var.service_account.namespace}:${var.service_account.name}"
  audience                  = ["api://AzureADTokenExchange"]
}

resource "azurerm_role_assignment" "this" {
  count = length(var.roles)

  scope                            = var.roles[count.index].scope
  role_definition_id               = "/subscriptions/${var.subscription_id}/providers/Microsoft.Authorization/roleDefinitions/${var.roles[count.index].id}"
  principal_id                     = azurerm_user_assigned_identity.this.principal_id
  principal_type                   = "ServicePrincipal"
  skip_service_principal_aad_check = true
}

resource "azurerm_role_assignment" "listed" {
  for_each = { for role in var.listed_roles : "${role.id} on ${role.scope}" => role }

  scope                            = each.value.scope
  role_definition_id               = "/subscriptions/${var.subscription_id}/providers/Microsoft.Authorization/roleDefinitions/${each.value.id}"
  principal_id                     = azurerm_user_assigned_identity.this.principal_id
  principal_type                   = "ServicePrincipal"
  skip_service_principal_aad_check = true
}
