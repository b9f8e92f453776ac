locals {
  hooked_groups = var.lifecycle_hooks == null ? toset([]) : var.lifecycle_hooks.groups
  opened_groups = try(var.node_ingress.enabled, false) ? var.node_ingress.security_group_ids : toset([])
}

module "node_role" {
  source = "../node-role"
  count  = var.node_role == null ? 0 : 1

  name                 = var.node_role.name
  policy_arns          = var.node_role.policy_arns
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

resource "aws_iam_instance_profile" "nodes" {
  count = length(module.node_role)

  name = var.node_role.name
  role = module.node_role[0].name
  tags = var.tags
}

resource "aws_eks_access_entry" "nodes" {
  count = length(module.node_role)

  cluster_name  = var.cluster_name
  principal_arn = module.node_role[0].arn
  type          = "EC2_LINUX"
  tags          = var.tags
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
