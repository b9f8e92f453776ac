locals {
  id   = "/subscriptions/${var.subscription_id}/resourceGroups/${var.resource_group}/providers/Microsoft.ContainerService/managedClusters/${var.name}"
  live = data.external.cluster.result

  has_workload_identity = coalesce(var.planned.workload_identity, local.live.workload_identity == "true")
}

# azurerm's data source would keep the cluster's kubeconfigs in the state.
data "external" "cluster" {
  program = concat(["stacks-aks", "describe", "--cluster-id=${local.id}"], var.sign_in)

  lifecycle {
    postcondition {
      condition     = self.result.endpoint != ""
      error_message = "There is no AKS cluster ${var.name} in the resource group ${var.resource_group}. If one of the modules here makes it, set azure.aks.existing to that module's output."
    }
  }
}
