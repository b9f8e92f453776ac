# No pod runs in the sandbox, so nothing waits, and no webhook may stand in the way of a Service.

module "addons" {
  source  = "aws-ia/eks-blueprints-addons/aws"
  version = "1.23.0"

  cluster_name          = "prod"
  cluster_endpoint      = data.aws_eks_cluster.this.endpoint
  cluster_version       = data.aws_eks_cluster.this.version
  oidc_provider_arn     = data.aws_iam_openid_connect_provider.this.arn
  create_delay_duration = "0s"
  observability_tag     = null
  tags                  = { team = "platform" }

  eks_addons = {
    coredns = { configuration_values = jsonencode({ replicaCount = 3 }) }
    vpc-cni = {}
  }

  enable_karpenter = true
  karpenter        = { repository = var.charts, chart_version = "1.14.1", set = [{ name = "replicas", value = 1 }] }
  karpenter_node   = { iam_role_path = "/nodes/" }

  enable_aws_load_balancer_controller = true
  aws_load_balancer_controller = {
    repository    = var.charts
    chart_version = "3.5.0"
    role_path     = "/platform/"
    set           = [{ name = "enableServiceMutatorWebhook", value = false }]
  }

  enable_external_dns            = true
  external_dns_route53_zone_arns = [data.aws_route53_zone.this.arn]
  external_dns = {
    name          = "dns"
    repository    = var.charts
    chart_version = "1.21.1"
    values        = [yamlencode({ txtOwnerId = "012345", podAnnotations = { note = "$${{ kept }} {{ as }} $${text}" } })]
    set           = [{ name = "domainFilters", value = "{example.com,example.org}" }]
  }

  enable_external_secrets = true
  external_secrets        = { repository = var.charts, chart_version = "2.9.0" }

  helm_releases = {
    shop = { chart = "orders", chart_version = "1.0.0", repository = var.charts, namespace = "default", wait = false }
  }
}

resource "aws_eks_access_entry" "nodes" {
  cluster_name  = "prod"
  principal_arn = module.addons.karpenter.node_iam_role_arn
  type          = "EC2_LINUX"
}
