variable "name" {
  description = "The start of the names of what is made."
  type        = string
}

variable "tenant_id" {
  description = "The tenant whose identities the vaults trust."
  type        = string
}

variable "location" {
  description = "Where to make things. Null if nothing is made."
  type        = string
  default     = null
}

variable "resource_group" {
  description = "The group that holds everything, and whether to make it."
  type        = object({ name = string, create = bool })
}

variable "cidr" {
  description = "The range of a new VNet. Null makes none."
  type        = string
  default     = null
}

variable "dns_zone_name" {
  description = "The name of a new public DNS zone. Null makes none."
  type        = string
  default     = null
}

variable "vaults" {
  description = "The names of the key vaults to make, by purpose: workloads or connection."
  type        = map(string)
  default     = {}
}

variable "former_vaults" {
  description = "The names that earlier releases gave them. A vault that has one keeps it."
  type        = map(string)
  default     = {}
}

variable "subscription_id" {
  description = "Where to look for those."
  type        = string
  default     = null
}

variable "sign_in" {
  description = "The flags with which stacks-aro signs in as the providers do."
  type        = list(string)
  default     = []
}

variable "vault_public_access" {
  description = "Whether the new vaults answer on the internet. If not, a new VNet gets an endpoint for each."
  type        = bool
  default     = false
}

variable "vault_private_zone" {
  description = "The private DNS zone in which this cloud looks up vaults' private endpoints."
  type        = string
  default     = "privatelink.vaultcore.azure.net"
}

variable "existing_vault" {
  description = "A vault of the customer's for workloads, which is only read."
  type        = object({ id = string })
  default     = null
}

variable "tags" {
  description = "Tags for everything that is made."
  type        = map(string)
  default     = {}
}
