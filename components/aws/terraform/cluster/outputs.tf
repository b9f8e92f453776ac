locals {
  cluster = one(concat(
    [for each in aws_eks_cluster.this : { arn = each.arn, endpoint = each.endpoint, ca = each.certificate_authority, vpc = each.vpc_config }],
    [for each in data.aws_eks_cluster.live : { arn = each.arn, endpoint = each.endpoint, ca = each.certificate_authority, vpc = each.vpc_config } if var.existing],
  ))
}

output "account" {
  description = "The account_id, partition and region that hold the cluster."
  value       = module.account
}

output "arn" {
  description = "The cluster's ARN."
  value       = local.cluster.arn
}

output "kubernetes_version" {
  description = "The control plane's minor version."
  value       = local.cluster_version
}

output "endpoint" {
  description = "The Kubernetes API's URL."
  value       = local.cluster.endpoint
}

output "ca_data" {
  description = "The API's CA, as PEM in base64."
  value       = local.cluster.ca[0].data
}

output "vpc_id" {
  description = "The cluster's VPC."
  value       = local.cluster.vpc[0].vpc_id
}

output "subnet_ids" {
  description = "Where nodes run."
  value       = local.subnet_ids
}

output "security_group_id" {
  description = "The group that EKS made for the control plane and the nodes."
  value       = local.cluster.vpc[0].cluster_security_group_id
}

output "authentication_mode" {
  description = "How an existing cluster lets principals in, or null."
  value       = var.existing ? local.live_authentication_mode : null
}

output "oidc_issuer" {
  description = "The URL of the issuer of service account tokens."
  value       = local.issuer
}

output "oidc_provider_arn" {
  description = "That issuer in IAM, or null."
  value       = one(concat(aws_iam_openid_connect_provider.this[*].arn, data.aws_iam_openid_connect_provider.existing[*].arn))
}

output "from_scratch" {
  description = "Whether this module made the cluster, and has given it every default from the start."
  value       = anytrue(terraform_data.start[*].input.from_scratch)
}
