variable "cluster_id" {
  description = "The cluster's resource id."
  type        = string
}

variable "api_url" {
  description = "The cluster's Kubernetes API."
  type        = string
}

variable "sign_in" {
  description = "The flags with which stacks-aro signs in as the providers do."
  type        = list(string)
}

variable "vault_id" {
  description = "The vault that gets the URLs and the administrator's credentials."
  type        = string
}

variable "ca_data" {
  description = "The CA for the kubeconfig, as a PEM in base64. Empty for a publicly signed certificate."
  type        = string
  default     = ""
}
