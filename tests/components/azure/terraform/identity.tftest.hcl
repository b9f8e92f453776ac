mock_provider "azurerm" {
  mock_resource "azurerm_user_assigned_identity" {
    defaults = {
      id           = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/prod/providers/Microsoft.ManagedIdentity/userAssignedIdentities/one"
      principal_id = "44444444-4444-4444-8444-444444444444"
    }
  }
}

variables {
  name            = "prod-externalSecrets"
  subscription_id = "22222222-2222-4222-8222-222222222222"
  resource_group  = "prod"
  location        = "eastus2"
  oidc_issuer     = "https://issuer.invalid/one"
  service_account = { namespace = "secrets", name = "reader" }
}

run "it_trusts_the_one_service_account" {
  command = plan

  assert {
    condition     = azurerm_federated_identity_credential.this.subject == "system:serviceaccount:secrets:reader"
    error_message = "The subject is wrong."
  }
}

run "an_existing_cluster_without_an_issuer_is_refused" {
  command = plan

  variables {
    oidc_issuer = null
  }

  expect_failures = [azurerm_user_assigned_identity.this]
}

run "a_vault_with_access_policies_is_refused" {
  command = plan

  variables {
    key_vault_has_rbac = false
  }

  expect_failures = [azurerm_user_assigned_identity.this]
}
