variable "name" {
  description = "The identity's name."
  type        = string
}

variable "subscription_id" {
  description = "The identity's subscription."
  type        = string
}

variable "resource_group" {
  description = "The identity's resource group."
  type        = string
}

variable "location" {
  description = "The identity's location."
  type        = string
}

variable "oidc_issuer" {
  description = "The cluster's issuer of service account tokens."
  type        = string
}

variable "service_account" {
  description = "The one service account that may sign in as the identity."
  type        = object({ namespace = string, name = string })
}

variable "roles" {
  description = "The roles of the identity, by the GUID of their definition."
  type        = list(object({ id = string, scope = string }))
  default     = []
}

variable "listed_roles" {
  description = "More roles, of which one can be added or removed without touching the others."
  type        = set(object({ id = string, scope = string }))
  default     = []
}

variable "key_vault_has_rbac" {
  description = "False if a role is on a vault that access policies govern, where it would grant nothing."
  type        = bool
  default     = true
}

variable "tags" {
  description = "Tags for the identity."
  type        = map(string)
  default     = {}
}

variable "zones" {
  description = "Public DNS zones whose records it may change: new ones by name, and existing ones by id. With lists_them, it may also read their resource group."
  type        = object({ names = optional(list(string), []), ids = optional(list(string), []), lists_them = optional(bool, false) })
  default     = {}
}
