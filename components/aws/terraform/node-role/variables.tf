variable "name" {
  description = "The role's name."
  type        = string
}

variable "path" {
  description = "The role's path."
  type        = string
  default     = null
}

variable "description" {
  description = "The role's description."
  type        = string
  default     = null
}

variable "max_session_duration" {
  description = "In seconds."
  type        = number
  default     = null
}

variable "trust_policy" {
  description = "JSON, in place of the policy that trusts EC2."
  type        = string
  default     = null
}

variable "replace_policies" {
  description = "Leaves out the managed policies that every node needs, for a role that has its own."
  type        = bool
  default     = false
}

variable "policy_arns" {
  description = "Managed policies, besides those that every node needs."
  type        = set(string)
  default     = []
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
