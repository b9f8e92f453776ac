output "api_url" {
  description = "The Kubernetes API."
  value       = local.live.api_url
}

output "console_url" {
  description = "The web console."
  value       = local.live.console_url
}

output "kubernetes_version" {
  description = "The minor version of Kubernetes that the cluster runs now."
  value       = local.live.kubernetes_version
}

output "location" {
  description = "Where the cluster is."
  value       = local.live.location
}

output "control_plane_subnet_id" {
  description = "The control plane's subnet."
  value       = local.live.control_plane_subnet_id
}

output "worker_subnet_id" {
  description = "The first workers' subnet."
  value       = local.live.worker_subnet_id
}

output "oidc_issuer" {
  description = "The issuer of service account tokens. Null on a cluster with a service principal."
  value       = local.live.oidc_issuer == "" ? null : local.live.oidc_issuer
}

output "cluster" {
  description = "What can change on the cluster resource. Of an existing one, only what this stack relies on."
  value = merge(
    { for key in ["version", "api_ip", "ingress_ip"] : key => local.live[key] },
    { for key, value in jsondecode(coalesce(local.live.changeable, "{}")) : key => value if local.is_new || key == "failed" },
  )
}
