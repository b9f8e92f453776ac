variable "name" {
  description = "The cluster's name in Azure."
  type        = string
}

variable "subscription_id" {
  description = "The cluster's subscription."
  type        = string
}

variable "resource_group" {
  description = "The group of the cluster and its identities."
  type        = string
}

variable "sign_in" {
  description = "The flags with which stacks-aro signs in as the providers do."
  type        = list(string)
}

variable "owner" {
  description = "Marks a new cluster as this stack's, so that no other is taken for it."
  type        = string
}

variable "create" {
  description = "The cluster to make. Azure fixes all of this at creation. Null reads one that exists."
  default     = null
  type = object({
    location                = string
    domain                  = string
    control_plane_subnet_id = string
    worker_subnet_id        = string
    api_visibility          = optional(string, "Private")
    ingress_visibility      = optional(string, "Private")
    outbound_type           = optional(string, "Loadbalancer")
    fips                    = optional(bool, false)
    encryption_at_host      = optional(bool, false)
    pod_cidr                = optional(string, "10.128.0.0/14")
    service_cidr            = optional(string, "172.30.0.0/16")
    control_plane_vm_size   = optional(string, "Standard_D8s_v5")
    worker_vm_size          = optional(string, "Standard_D4s_v5")
    worker_count            = optional(number, 3)
    worker_disk_size        = optional(number, 128)
  })
}

variable "install_version" {
  description = "The OpenShift version to install. Null leaves it to the service."
  type        = string
  default     = null
}

variable "pull_secret" {
  description = "Where Red Hat's pull secret is in Key Vault."
  type        = object({ vault_id = string, name = string })
  default     = null
}

variable "service_principal" {
  description = "The cluster's service principal. Null makes managed identities."
  default     = null
  type = object({
    client_id = string
    secret    = object({ vault_id = string, name = string })
  })
}

variable "object_ids" {
  description = "Object ids that need no look-up in Microsoft Graph: resource_provider and service_principal."
  type        = map(string)
  default     = {}
}

variable "grant_resource_provider" {
  description = "Whether to give the ARO service its role on the network."
  type        = bool
  default     = true
}

variable "attached_ids" {
  description = "The subnets' route tables, NAT gateways and network security groups."
  type        = list(string)
  default     = []
}

variable "dns_zone" {
  description = "The public zone that gets the records of the API and the ingress."
  type        = object({ id = string })
  default     = null
}

variable "tags" {
  description = "Tags for what is made. The cluster itself keeps those that it was made with."
  type        = map(string)
  default     = {}
}

variable "new_zone" {
  description = "Where the parent must delegate the zone, if that was made with the cluster."
  type        = object({ name_servers = list(string) })
  default     = null
}
