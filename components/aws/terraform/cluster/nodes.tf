module "node_role" {
  source = "../node-role"
  count  = var.role_names.nodes == null ? 0 : 1

  name                 = var.role_names.nodes
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

# A group's size belongs to the autoscaler. Reading it, where ignoring it is usual, lets min_size rise past it.
data "aws_eks_node_groups" "live" {
  count = local.is_live && length(var.node_groups) > 0 ? 1 : 0

  cluster_name = var.name
}

locals {
  generated_suffix_length = 26

  live_group_names = {
    for key, group in var.node_groups : key => [
      for name in sort(flatten(data.aws_eks_node_groups.live[*].names)) : name
      if group.name != null ? name == group.name : substr(name, 0, max(0, length(name) - local.generated_suffix_length)) == group.name_prefix
    ]
  }
}

data "aws_eks_node_group" "live" {
  for_each = { for key, names in local.live_group_names : key => names[0] if length(names) > 0 }

  cluster_name    = var.name
  node_group_name = each.value
}

resource "aws_launch_template" "nodes" {
  for_each = { for key, group in var.node_groups : key => group if group.launch_template }

  name_prefix            = "eks-${each.key}-"
  update_default_version = true
  vpc_security_group_ids = var.node_security_group_ids
  tags                   = var.tags

  # With one hop, only pods on the host's network can get the node's credentials.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  block_device_mappings {
    device_name = startswith(each.value.ami_type, "BOTTLEROCKET") ? "/dev/xvdb" : "/dev/xvda"

    ebs {
      volume_size           = each.value.disk_size
      volume_type           = "gp3"
      encrypted             = true
      delete_on_termination = true
    }
  }

  dynamic "tag_specifications" {
    for_each = toset(["instance", "volume"])

    content {
      resource_type = tag_specifications.key
      tags          = merge(var.tags, { Name = "${var.name}-${each.key}" })
    }
  }
}

resource "aws_eks_node_group" "this" {
  for_each = var.node_groups

  cluster_name           = local.cluster_name
  version                = local.cluster_version
  node_group_name        = each.value.name
  node_group_name_prefix = each.value.name_prefix
  node_role_arn          = each.value.role_arn != null ? each.value.role_arn : module.node_role[0].arn
  subnet_ids             = each.value.subnet_ids != null ? each.value.subnet_ids : local.subnet_ids
  instance_types         = each.value.instance_types
  capacity_type          = each.value.spot ? "SPOT" : "ON_DEMAND"
  ami_type               = each.value.ami_type
  release_version        = each.value.release_version
  disk_size              = each.value.launch_template ? null : each.value.disk_size
  labels                 = each.value.labels
  tags                   = var.tags

  scaling_config {
    min_size     = each.value.min_size
    max_size     = each.value.max_size
    desired_size = min(each.value.max_size, max(each.value.min_size, try(data.aws_eks_node_group.live[each.key].scaling_config[0].desired_size, 0)))
  }

  dynamic "launch_template" {
    for_each = each.value.launch_template ? [aws_launch_template.nodes[each.key]] : []

    content {
      id      = launch_template.value.id
      version = launch_template.value.latest_version
    }
  }

  dynamic "taint" {
    for_each = each.value.taints

    content {
      key    = taint.value.key
      value  = taint.value.value
      effect = { NoSchedule = "NO_SCHEDULE", PreferNoSchedule = "PREFER_NO_SCHEDULE", NoExecute = "NO_EXECUTE" }[taint.value.effect]
    }
  }

  lifecycle {
    create_before_destroy = true
  }

  depends_on = [aws_eks_addon.before_nodes]
}
