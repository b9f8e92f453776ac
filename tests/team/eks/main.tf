# Stands in for terraform-aws-modules/eks, under its names. As there, the cluster's name is known in a plan.

variable "name" { type = string }
variable "kubernetes_version" { type = string }
variable "vpc_id" { type = string }
variable "subnet_ids" { type = list(string) }
variable "include_oidc_root_ca_thumbprint" { type = bool }

resource "aws_iam_role" "this" {
  name               = "${var.name}-cluster"
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "eks.amazonaws.com" } }] })
}

resource "aws_eks_cluster" "this" {
  count = 1

  name     = var.name
  version  = var.kubernetes_version
  role_arn = aws_iam_role.this.arn

  access_config {
    authentication_mode = "API_AND_CONFIG_MAP"
  }

  vpc_config {
    subnet_ids              = var.subnet_ids
    endpoint_public_access  = false
    endpoint_private_access = true
  }
}

resource "aws_iam_openid_connect_provider" "oidc_provider" {
  url            = aws_eks_cluster.this[0].identity[0].oidc[0].issuer
  client_id_list = ["sts.amazonaws.com"]
}

resource "aws_security_group" "node" {
  vpc_id = var.vpc_id
  tags   = { "kubernetes.io/cluster/${var.name}" = "owned" }
}

output "cluster_name" { value = aws_eks_cluster.this[0].name }
output "node_security_group_id" { value = aws_security_group.node.id }
