# terraform-aws-modules' Karpenter and IRSA modules beside plain releases, and the single-addon module.

module "karpenter" {
  source  = "terraform-aws-modules/eks/aws//modules/karpenter"
  version = "21.19.0"

  cluster_name         = "prod"
  enable_inline_policy = true
}

resource "helm_release" "karpenter" {
  name       = "karpenter"
  namespace  = "kube-system"
  repository = var.charts
  chart      = "karpenter"
  version    = "1.14.1"
  wait       = false
  values     = [yamlencode({ settings = { clusterName = "prod", interruptionQueue = module.karpenter.queue_name } })]
}

module "dns_role" {
  source  = "terraform-aws-modules/iam/aws//modules/iam-role-for-service-accounts"
  version = "6.5.0"

  name                          = "dns"
  attach_external_dns_policy    = true
  external_dns_hosted_zone_arns = [data.aws_route53_zone.this.arn]

  oidc_providers = {
    this = {
      provider_arn               = data.aws_iam_openid_connect_provider.this.arn
      namespace_service_accounts = ["kube-system:external-dns", "staging:external-dns"]
    }
  }
}

resource "random_password" "webhook" {
  length  = 20
  special = false
}

resource "helm_release" "dns" {
  name       = "external-dns"
  namespace  = "kube-system"
  repository = var.charts
  chart      = "external-dns"
  version    = "1.21.1"
  wait       = false

  set {
    name  = "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn"
    value = module.dns_role.arn
  }

  set_sensitive {
    name  = "podAnnotations.hook"
    value = random_password.webhook.result
  }
}

module "orders" {
  source  = "aws-ia/eks-blueprints-addon/aws"
  version = "1.1.1"

  name          = "orders"
  namespace     = "kube-system"
  repository    = var.charts
  chart         = "orders"
  chart_version = "1.0.0"
  set           = [{ name = "serviceAccount.name", value = "orders" }]

  create_role       = true
  role_name         = "orders"
  set_irsa_names    = ["serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn"]
  policy_statements = [{ actions = ["s3:GetObject"], resources = ["arn:aws:s3:::orders/&{aws:username}/*"] }]
  oidc_providers    = { this = { provider_arn = data.aws_iam_openid_connect_provider.this.arn, service_account = "orders" } }
}
