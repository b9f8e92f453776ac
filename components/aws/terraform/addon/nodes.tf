locals {
  hooked_groups = var.lifecycle_hooks == null ? toset([]) : var.lifecycle_hooks.groups
  opened_groups = try(var.node_ingress.enabled, false) ? var.node_ingress.security_group_ids : toset([])

  instance_profile = var.adopted_node_role == null ? { name = try(var.node_role.name, null), path = null, tags = {} } : var.adopted_node_role.instance_profile
  access_entry     = var.adopted_node_role == null ? { tags = {} } : var.adopted_node_role.access_entry
}

module "node_role" {
  source = "../node-role"
  count  = var.node_role == null ? 0 : 1

  name                 = var.node_role.name
  path                 = try(var.adopted_node_role.path, null)
  description          = try(var.adopted_node_role.description, null)
  max_session_duration = try(var.adopted_node_role.max_session_duration, null)
  trust_policy         = try(var.adopted_node_role.trust_policy, null)
  replace_policies     = var.adopted_node_role != null
  policy_arns          = var.node_role.policy_arns
  permissions_boundary = var.adopted_node_role == null ? var.permissions_boundary : var.adopted_node_role.permissions_boundary
  tags                 = merge(var.tags, try(var.adopted_node_role.tags, {}))
}

resource "aws_iam_instance_profile" "nodes" {
  count = local.instance_profile == null ? 0 : length(module.node_role)

  name = local.instance_profile.name
  path = local.instance_profile.path
  role = module.node_role[0].name
  tags = merge(var.tags, local.instance_profile.tags)
}

resource "aws_eks_access_entry" "nodes" {
  count = local.access_entry == null ? 0 : length(module.node_role)

  cluster_name  = var.cluster_name
  principal_arn = module.node_role[0].arn
  type          = "EC2_LINUX"
  tags          = merge(var.tags, local.access_entry.tags)
}

resource "aws_autoscaling_lifecycle_hook" "this" {
  for_each = local.hooked_groups

  name                   = var.lifecycle_hooks.name
  autoscaling_group_name = each.key
  lifecycle_transition   = "autoscaling:EC2_INSTANCE_TERMINATING"
  default_result         = "CONTINUE"
  heartbeat_timeout      = 300
}

resource "aws_autoscaling_group_tag" "this" {
  for_each = local.hooked_groups

  autoscaling_group_name = each.key

  tag {
    key                 = var.lifecycle_hooks.tag
    value               = "true"
    propagate_at_launch = true
  }
}

data "aws_ec2_managed_prefix_list" "service" {
  count = length(local.opened_groups) > 0 ? 1 : 0

  name = "com.amazonaws.${module.account.region}.${var.node_ingress.service}"
}

resource "aws_vpc_security_group_ingress_rule" "service" {
  for_each = local.opened_groups

  description       = "From ${var.node_ingress.service} to the pods of ${var.cluster_name}"
  security_group_id = each.key
  prefix_list_id    = data.aws_ec2_managed_prefix_list.service[0].id
  ip_protocol       = "tcp"
  from_port         = 0
  to_port           = 65535
  tags              = var.tags
}
