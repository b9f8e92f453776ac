# A template makes the cluster, as azurerm's own resource has no managed identities, keeps the secrets in
# its state, and answers most changes by replacing the cluster.

locals {
  is_new = var.create != null
  type   = "Microsoft.RedHatOpenShift/openShiftClusters"
  groups = "/subscriptions/${var.subscription_id}/resourceGroups"
  id     = "${local.groups}/${var.resource_group}/providers/${local.type}/${var.name}"

  owner_tag = "gitops-bridge-stack"
  switch    = { true = "Enabled", false = "Disabled" }

  secrets = merge(
    { for each in var.pull_secret[*] : "pullSecret" => each },
    { for each in var.service_principal[*] : "clientSecret" => each.secret },
  )

  sign_in = merge(
    { for each in var.service_principal[*] : "servicePrincipalProfile" => {
      clientId     = each.client_id
      clientSecret = "[parameters('clientSecret')]"
    } },
    { for _ in azurerm_user_assigned_identity.cluster : "platformWorkloadIdentityProfile" => {
      platformWorkloadIdentities = {
        for name, each in azurerm_user_assigned_identity.operator : name => { resourceId = each.id }
      }
    } },
  )

  resources = [for new in var.create[*] : merge(
    { for each in azurerm_user_assigned_identity.cluster : "identity" => {
      type                   = "UserAssigned"
      userAssignedIdentities = { (each.id) = {} }
    } },
    {
      type       = local.type
      apiVersion = "2025-07-25"
      name       = var.name
      location   = new.location
      tags       = "[parameters('tags')]" # In the template itself, a value in brackets would be run.
      properties = merge(local.sign_in, {
        clusterProfile = merge(
          { for each in var.install_version[*] : "version" => each },
          { for _ in var.pull_secret[*] : "pullSecret" => "[parameters('pullSecret')]" },
          {
            domain               = new.domain
            resourceGroupId      = "${local.groups}/aro-${lower(var.name)}-${substr(sha256(lower(local.id)), 0, 8)}"
            fipsValidatedModules = local.switch[new.fips]
          },
        )
        networkProfile = {
          podCidr      = new.pod_cidr
          serviceCidr  = new.service_cidr
          outboundType = new.outbound_type
          # Otherwise the service refuses a subnet that has a security group.
          preconfiguredNSG = local.switch[anytrue([for id in var.attached_ids : strcontains(lower(id), "/networksecuritygroups/")])]
        }
        masterProfile = {
          vmSize           = new.control_plane_vm_size
          subnetId         = new.control_plane_subnet_id
          encryptionAtHost = local.switch[new.encryption_at_host]
        }
        workerProfiles = [{
          name             = "worker"
          vmSize           = new.worker_vm_size
          diskSizeGB       = new.worker_disk_size
          count            = new.worker_count
          subnetId         = new.worker_subnet_id
          encryptionAtHost = local.switch[new.encryption_at_host]
        }]
        apiserverProfile = { visibility = new.api_visibility }
        ingressProfiles  = [{ name = "default", visibility = new.ingress_visibility }]
      })
    },
  )]
}

data "azurerm_resources" "namesakes" {
  count = local.is_new ? 1 : 0

  type = local.type
  name = var.name
}

# Deleting this deletes the cluster. It is recorded first, so that a cluster that fails half-way is covered too.
resource "terraform_data" "cluster" {
  count = local.is_new ? 1 : 0

  triggers_replace = local.id
  input            = { owner = var.owner, sign_in = var.sign_in }

  # The service needs its roles in order to delete the cluster too.
  depends_on = [azurerm_role_assignment.network, azurerm_role_assignment.federation]

  provisioner "local-exec" {
    when        = destroy
    interpreter = concat(["stacks-aro", "delete", "--owner=${self.input.owner}"], self.input.sign_in)
    command     = "--cluster-id=${self.triggers_replace}"
    quiet       = true
  }

  lifecycle {
    ignore_changes = [triggers_replace]

    precondition {
      condition = alltrue([
        for each in data.azurerm_resources.namesakes[0].resources :
        lookup(each.tags, local.owner_tag, "") == var.owner if lower(each.id) == lower(local.id)
      ])
      error_message = "The cluster ${var.name} exists in ${var.resource_group}, and its tag ${local.owner_tag} is not ${var.owner}. If this stack made it, put the tag back. If not, use it with `aro: {existing: ${var.name}}`, or choose another name."
    }

    postcondition {
      condition     = lower(self.triggers_replace) == lower(local.id)
      error_message = "The cluster is ${self.triggers_replace}. Azure cannot change its name, resource group or subscription: put them back, or destroy it first."
    }
  }
}

# Apart from the above, since a failure taints this, and what is tainted runs no provisioner at its destruction.
resource "terraform_data" "creation" {
  count = local.is_new ? 1 : 0

  input = {
    template = {
      "$schema"      = "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#"
      contentVersion = "1.0.0.0"
      parameters     = merge({ tags = { type = "Object" } }, { for name, _ in local.secrets : name => { type = "SecureString" } })
      resources      = local.resources
    }
    parameters = merge(
      { tags = { value = merge(var.tags, { (local.owner_tag) = var.owner }) } },
      { for name, each in local.secrets : name => {
        reference = { keyVault = { id = each.vault_id }, secretName = each.name }
      } },
    )
  }

  depends_on = [terraform_data.cluster]

  provisioner "local-exec" {
    interpreter = concat(["stacks-aro", "create", "--owner=${var.owner}"], var.sign_in)
    command     = "--cluster-id=${local.id}"
    environment = { DEPLOYMENT = jsonencode(self.input) }
    quiet       = true
  }

  lifecycle {
    ignore_changes = [input]
  }
}

# Earlier releases made the cluster with this. It cannot stand for the cluster: Azure prunes old deployments,
# and azurerm cannot delete a failed one.
removed {
  from = azurerm_resource_group_template_deployment.cluster

  lifecycle {
    destroy = false
  }
}

locals {
  no_switching = "A cluster cannot switch between `existing` and being made here: that could delete it. Put the setting back."

  fixed = merge({ existing = tostring(!local.is_new) }, [for new in var.create[*] : {
    for key, value in merge(new, {
      name              = var.name
      resource_group    = var.resource_group
      subscription_id   = var.subscription_id
      service_principal = var.service_principal != null
    }) : key => lower(value)
  }]...)
}

# Recorded at once, unlike the next: a run that is cut short may still have made the cluster.
resource "terraform_data" "is_new" {
  input = local.is_new

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input == local.is_new
      error_message = local.no_switching
    }
  }
}

# Remembers what the cluster was made with, so that a change is refused: neither ignored nor a replacement.
resource "terraform_data" "made_with" {
  input      = local.fixed
  depends_on = [terraform_data.creation]

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input.existing == local.fixed.existing
      error_message = local.no_switching
    }

    postcondition {
      condition = alltrue([for key, was in self.input : key == "existing" || was == lookup(local.fixed, key, was)])
      error_message = "Azure cannot change these on a running cluster: ${join(", ", [
        for key, was in self.input : "${key} (was ${was})" if was != lookup(local.fixed, key, was)
      ])}. Put them back. For more or other workers use addons.machinePools; for anything else, a new cluster."
    }
  }
}

locals {
  # Unknown until the cluster is made. With `depends_on`, or conditions of its own, the read below would also
  # wait for any other change, and all that uses the cluster's address or issuer would plan to be replaced.
  id_once_made = terraform_data.made_with.id == "" ? "" : local.id
}

data "external" "cluster" {
  program = concat(["stacks-aro", "describe", "--cluster-id=${local.id_once_made}"], var.sign_in)
}

locals {
  live = data.external.cluster.result
}

resource "terraform_data" "is_running" {
  lifecycle {
    precondition {
      condition     = local.live.api_url != ""
      error_message = "There is no running cluster ${var.name} in the resource group ${var.resource_group}.${local.is_new ? " It was deleted outside this stack: run `destroy --skip-unreachable`, then `up`." : ""}"
    }

    precondition {
      condition = alltrue([
        for wanted in var.install_version[*] : try(
          format("%d%03d%03d", split(".", wanted)...) <= format("%d%03d%03d", split(".", local.live.version)...),
          true,
        )
      ])
      error_message = join(" ", compact([
        "The cluster runs ${local.live.version}, and `version` only chooses what is installed. Upgrade it in OpenShift first.",
        local.live.oidc_issuer == "" ? "" : "Before each new minor version, run `az aro update --name ${var.name} --resource-group ${var.resource_group} --upgradeable-to VERSION`.",
        "ARO installs no channel: set one with `oc adm upgrade channel stable-4.MINOR`, then run `oc adm upgrade --to VERSION`.",
      ]))
    }
  }
}
