terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 3.0" }
  }
}

variable "charts" {
  type = string
}

variable "role" {
  type = string
}

data "aws_eks_cluster" "this" {
  name = "prod"
}

resource "helm_release" "dns" {
  name       = "external-dns"
  namespace  = "kube-system"
  repository = var.charts
  chart      = "external-dns"
  version    = "1.21.1"
  wait       = false

  set      = [{ name = "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn", value = var.role }]
  set_list = [{ name = "domainFilters", value = ["example.com", "example.org"] }]

  set_sensitive   = [{ name = "podAnnotations.hook", value = "marked-in-the-state" }]
  set_wo          = [{ name = "podAnnotations.key", value = "absent-from-the-state" }]
  set_wo_revision = 1
}
