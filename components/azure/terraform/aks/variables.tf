variable "name" {
  description = "The cluster's name."
  type        = string
}

variable "resource_group" {
  description = "The cluster's resource group."
  type        = string
}

variable "subscription_id" {
  description = "The cluster's subscription."
  type        = string
}

variable "sign_in" {
  description = "The flags with which stacks-aks signs in as the providers do."
  type        = list(string)
}

variable "planned" {
  description = "In a preview, what the module that makes the cluster is about to change."
  type        = object({ kubernetes_version = optional(string), workload_identity = optional(bool) })
  default     = {}
}
