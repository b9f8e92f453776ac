# The resources whose APIs the sandbox implements or adjusts.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }

  backend "s3" {
    bucket         = "provider-test-state"
    key            = "state"
    use_lockfile   = true
    use_path_style = true
  }
}

variable "upgraded" {
  type = bool
}

locals {
  version = var.upgraded ? "1.34" : "1.33"
  tags    = var.upgraded ? { after = "yes" } : { before = "yes" }
}

provider "aws" {
  region              = "us-west-2"
  allowed_account_ids = ["410987654321"]

  assume_role {
    role_arn = "arn:aws:iam::410987654321:role/deploy"
  }

  default_tags {
    tags = local.tags
  }
}

resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "this" {
  count      = 2
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.${count.index}.0/24"

  availability_zone = ["us-west-2a", "us-west-2b"][count.index]
}

resource "aws_nat_gateway" "this" {
  connectivity_type = "private"
  subnet_id         = aws_subnet.this[0].id
}

resource "aws_iam_role" "this" {
  name = "provider-test"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "eks.amazonaws.com" } }]
  })
}

resource "aws_kms_key" "this" {}

resource "aws_eks_cluster" "this" {
  name                      = "provider-test"
  version                   = local.version
  role_arn                  = aws_iam_role.this.arn
  enabled_cluster_log_types = var.upgraded ? ["audit"] : ["api", "audit"]

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }

  encryption_config {
    resources = ["secrets"]

    provider {
      key_arn = aws_kms_key.this.arn
    }
  }

  vpc_config {
    subnet_ids              = aws_subnet.this[*].id
    endpoint_private_access = var.upgraded
  }
}

resource "aws_iam_openid_connect_provider" "this" {
  url            = aws_eks_cluster.this.identity[0].oidc[0].issuer
  client_id_list = [var.upgraded ? "after" : "before"]
}

resource "aws_launch_template" "this" {
  name = "provider-test"

  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = var.upgraded ? 1 : 2
  }
}

resource "aws_eks_node_group" "this" {
  cluster_name    = aws_eks_cluster.this.name
  node_group_name = "system"
  version         = aws_eks_cluster.this.version
  node_role_arn   = aws_iam_role.this.arn
  subnet_ids      = aws_subnet.this[*].id
  labels          = local.tags

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = var.upgraded ? 3 : 2
  }

  taint {
    key    = var.upgraded ? "after" : "before"
    effect = "NO_SCHEDULE"
  }
}

resource "aws_autoscaling_group_tag" "this" {
  autoscaling_group_name = aws_eks_node_group.this.resources[0].autoscaling_groups[0].name

  tag {
    key                 = "managed"
    value               = "yes"
    propagate_at_launch = true
  }
}

resource "aws_eks_fargate_profile" "this" {
  cluster_name           = aws_eks_cluster.this.name
  fargate_profile_name   = "jobs"
  pod_execution_role_arn = aws_iam_role.this.arn
  subnet_ids             = aws_subnet.this[*].id

  selector {
    namespace = "jobs"
  }
}

data "aws_eks_addon_version" "this" {
  addon_name         = "vpc-cni"
  kubernetes_version = local.version
}

resource "aws_eks_addon" "this" {
  cluster_name  = aws_eks_cluster.this.name
  addon_name    = "vpc-cni"
  addon_version = data.aws_eks_addon_version.this.version

  pod_identity_association {
    service_account = "aws-node"
    role_arn        = aws_iam_role.this.arn
  }
}

resource "aws_eks_access_entry" "this" {
  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_iam_role.this.arn
}

resource "aws_eks_access_policy_association" "this" {
  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_eks_access_entry.this.principal_arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"

  access_scope {
    type = "cluster"
  }
}

resource "aws_eks_pod_identity_association" "this" {
  cluster_name    = aws_eks_cluster.this.name
  namespace       = "apps"
  service_account = "orders"
  role_arn        = aws_iam_role.this.arn
}

resource "aws_sqs_queue" "this" {
  name = "provider-test"
}

resource "aws_route53_zone" "this" {
  name          = "dev.example.com"
  force_destroy = true
}

resource "aws_route53_record" "this" {
  zone_id = aws_route53_zone.this.id
  name    = "www"
  type    = "A"
  ttl     = 60
  records = ["192.0.2.1"]
}

resource "aws_s3_bucket" "this" {
  bucket = "provider-test"
}

output "facts" {
  value = {
    cluster       = aws_eks_cluster.this.arn
    vpc_matches   = aws_eks_cluster.this.vpc_config[0].vpc_id == aws_vpc.this.id
    queue         = aws_sqs_queue.this.url
    node_version  = aws_eks_node_group.this.version
    addon_version = aws_eks_addon.this.addon_version
  }
}
