# As in gitops-bridge's examples: Terraform makes the roles, and ApplicationSets install the charts.

locals {
  addons = {
    enable_karpenter                    = true
    enable_aws_load_balancer_controller = true
    enable_external_dns                 = true
    enable_external_secrets             = true
  }
}

data "aws_autoscaling_group" "nodes" {
  name = "nodes"
}

module "addons" {
  source  = "aws-ia/eks-blueprints-addons/aws"
  version = "1.23.0"

  cluster_name          = "prod"
  cluster_endpoint      = data.aws_eks_cluster.this.endpoint
  cluster_version       = data.aws_eks_cluster.this.version
  oidc_provider_arn     = data.aws_iam_openid_connect_provider.this.arn
  create_delay_duration = "0s"
  observability_tag     = null

  create_kubernetes_resources         = false
  enable_karpenter                    = true
  enable_aws_load_balancer_controller = true
  enable_external_dns                 = true
  enable_external_secrets             = true
  external_dns_route53_zone_arns      = [data.aws_route53_zone.this.arn]

  # Every other addon that has anything in AWS.
  enable_aws_cloudwatch_metrics       = true
  enable_aws_efs_csi_driver           = true
  enable_aws_for_fluentbit            = true
  enable_aws_fsx_csi_driver           = true
  enable_aws_gateway_api_controller   = true
  enable_aws_node_termination_handler = true
  enable_aws_privateca_issuer         = true
  enable_cert_manager                 = true
  enable_cluster_autoscaler           = true
  enable_fargate_fluentbit            = true
  enable_velero                       = true

  aws_node_termination_handler_asg_arns = [data.aws_autoscaling_group.nodes.arn]
  cluster_autoscaler                    = { image_tag_override = "v1.34.0" }
  karpenter_sqs                         = { kms_master_key_id = "alias/aws/sqs", sse_enabled = false }
  velero                                = { s3_backup_location = "arn:aws:s3:::backups/prod" }
}

module "bridge" {
  source  = "gitops-bridge-dev/gitops-bridge/helm"
  version = "0.1.0"

  argocd = { repository = var.charts, chart_version = "0.0.1", wait = false }
  apps   = { addons = templatefile("${path.module}/addons.yaml", { charts = var.charts }) }

  cluster = {
    cluster_name = "production"
    environment  = "prod"
    addons       = local.addons
    metadata = merge(module.addons.gitops_metadata, {
      aws_cluster_name = "prod"
      addons_repo_url  = "https://git.example.com/addons.git"
      cost_center      = "0042"
    })
  }
}
