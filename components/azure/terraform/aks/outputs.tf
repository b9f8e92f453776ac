output "endpoint" {
  description = "The Kubernetes API."
  value       = local.live.endpoint
}

output "ca_data" {
  description = "The API's CA, as PEM in base64."
  value       = local.live.ca_data
}

output "kubernetes_version" {
  description = "The minor version of Kubernetes that the cluster runs."
  value       = regex("^\\d+\\.\\d+", coalesce(var.planned.kubernetes_version, local.live.kubernetes_version))
}

output "location" {
  description = "Where the cluster is."
  value       = local.live.location
}

output "node_resource_group" {
  description = "The group in which AKS keeps the cluster's nodes and disks."
  value       = local.live.node_resource_group
}

output "oidc_issuer" {
  description = "The issuer of service account tokens. Null unless the cluster has workload identity."
  value       = local.has_workload_identity && local.live.oidc_issuer != "" ? local.live.oidc_issuer : null
}
