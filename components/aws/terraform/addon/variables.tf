# A variable is unknown as a whole in a first preview if any part of it is. So what decides how many
# resources there are is kept apart from what usually comes from other modules.

variable "cluster_name" {
  description = "The cluster's name in EKS."
  type        = string
}

variable "oidc_provider_arn" {
  description = "The cluster's OIDC provider, for IRSA."
  type        = string
  default     = null
}

variable "identity" {
  description = "How pods get the role: irsa or podIdentity. Null if the addon's pods have none."
  type        = string
  default     = null
}

variable "namespace" {
  description = "The namespace of the service accounts."
  type        = string
}

variable "service_accounts" {
  description = "The service accounts that may use the role."
  type        = set(string)
  default     = []
}

variable "role_name" {
  description = "The role to make, or null."
  type        = string
  default     = null
}

variable "role_arn" {
  description = "A role that exists, in place of a new one."
  type        = string
  default     = null
}

variable "policy_name" {
  description = "The inline policy that holds the statements, or null if there are none."
  type        = string
  default     = null
}

variable "policy_role_name" {
  description = "A role that exists and gets the inline policy, for an addon that has no role."
  type        = string
  default     = null
}

variable "statements" {
  description = "A resource is an ARN, *, one of queue, zones, bucket, objects, logGroup and nodeRole, or an app's queues.KEY or buckets.KEY."
  type = list(object({
    effect     = string
    actions    = list(string)
    resources  = list(string)
    conditions = map(map(list(string)))
  }))
  default = []
}

variable "managed_policies" {
  description = "AWS's own policies to attach, by name."
  type        = set(string)
  default     = []
}

variable "policy_arns" {
  description = "Other managed policies to attach."
  type        = set(string)
  default     = []
}

variable "queue" {
  description = "A queue, and the EventBridge rules that feed it."
  type = object({
    name              = string
    retention_seconds = number
    rules             = map(object({ name = string, source = string, detail_type = string }))
  })
  default = null
}

variable "new_zones" {
  description = "Public hosted zones to make. With force_destroy, their records go with them."
  type        = object({ names = set(string), force_destroy = bool })
  default     = { names = [], force_destroy = false }
}

variable "zone_ids" {
  description = "Hosted zones that exist."
  type        = list(string)
  default     = []
}

variable "new_bucket" {
  description = "A bucket to make. With force_destroy, its objects go with it."
  type        = object({ name_prefix = string, force_destroy = bool })
  default     = null
}

variable "bucket_name" {
  description = "A bucket that exists."
  type        = string
  default     = null
}

variable "log_group" {
  description = "A log group to make."
  type        = object({ name = string, retention_days = number, kms_key_id = optional(string), tags = optional(map(string), {}) })
  default     = null
}

variable "node_role" {
  description = "A role for the nodes that the addon starts."
  type        = object({ name = string, policy_arns = set(string) })
  default     = null
}

variable "node_ingress" {
  description = "An AWS service, as its prefix list names it, that may reach what is in these security groups."
  type        = object({ service = string, enabled = bool, security_group_ids = set(string) })
  default     = null
}

variable "lifecycle_hooks" {
  description = "Auto Scaling groups whose instances wait for the addon before they terminate, and their tag."
  type        = object({ name = string, groups = set(string), tag = string })
  default     = null
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds every role made here."
  type        = string
  default     = null
}

variable "tags" {
  description = "Put on every resource."
  type        = map(string)
  default     = {}
}
