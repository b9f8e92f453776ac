locals {
  # A node is not ready without these. The others are not healthy without a node.
  needed_by_nodes = ["vpc-cni", "kube-proxy"]

  # Someone else's cluster may have its own settings for the CNI or CoreDNS.
  conflicts = {
    on_create = var.existing ? "NONE" : "OVERWRITE"
    on_update = var.existing ? "PRESERVE" : "OVERWRITE"
  }

  addon_versions = {
    for name, addon in var.managed_addons : name => addon.version != null ? addon.version : data.aws_eks_addon_version.default[name].version
  }
}

data "aws_eks_addon_version" "default" {
  for_each = { for name, addon in var.managed_addons : name => addon if addon.version == null }

  addon_name         = each.key
  kubernetes_version = local.cluster_version
}

resource "aws_eks_addon" "before_nodes" {
  for_each = { for name, addon in var.managed_addons : name => addon if contains(local.needed_by_nodes, name) }

  cluster_name                = local.cluster_name
  addon_name                  = each.key
  addon_version               = local.addon_versions[each.key]
  configuration_values        = each.value.configuration
  service_account_role_arn    = each.value.role_arn
  resolve_conflicts_on_create = local.conflicts.on_create
  resolve_conflicts_on_update = local.conflicts.on_update
  tags                        = var.tags

  # On someone else's cluster it may have run before we managed it, and must outlive us.
  preserve = var.existing
}

resource "aws_eks_addon" "after_nodes" {
  for_each = { for name, addon in var.managed_addons : name => addon if !contains(local.needed_by_nodes, name) }

  cluster_name                = local.cluster_name
  addon_name                  = each.key
  addon_version               = local.addon_versions[each.key]
  configuration_values        = each.value.configuration
  service_account_role_arn    = each.value.role_arn
  resolve_conflicts_on_create = local.conflicts.on_create
  resolve_conflicts_on_update = local.conflicts.on_update
  preserve                    = var.existing
  tags                        = var.tags

  depends_on = [aws_eks_node_group.this, aws_eks_fargate_profile.this]
}
