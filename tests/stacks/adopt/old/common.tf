# Copied into each old root. The providers find the sandbox through the environment.

terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 2.9" }
  }
}

variable "charts" {
  description = "The Helm repository."
  type        = string
}

data "aws_eks_cluster" "this" {
  name = "prod"
}

data "aws_iam_openid_connect_provider" "this" {
  url = data.aws_eks_cluster.this.identity[0].oidc[0].issuer
}

data "aws_route53_zone" "this" {
  name = "example.com"
}
