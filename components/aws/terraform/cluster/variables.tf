variable "name" {
  description = "The cluster's name in EKS."
  type        = string
}

variable "owner" {
  description = "Tags a new cluster, to tell it from one that was there already."
  type        = string
}

variable "existing" {
  description = "Use the cluster of that name, and leave its control plane as it is."
  type        = bool
  default     = false
}

variable "kubernetes_version" {
  description = "A minor version. With null, EKS chooses at creation. An existing cluster is about to have it."
  type        = string
  default     = null
}

variable "vpc_id" {
  description = "The VPC of a new cluster."
  type        = string
  default     = null
}

variable "vpc_is_given" {
  description = "Whether the VPC is said to be someone else's."
  type        = bool
  default     = false
}

variable "subnet_ids" {
  description = "Private subnets for the control plane and the nodes. Null takes an existing cluster's own."
  type        = list(string)
  default     = null
}

variable "node_security_group_ids" {
  description = "The node groups' security groups. With null, EKS gives them the cluster's."
  type        = list(string)
  default     = null
}

variable "public_access_cidrs" {
  description = "Who may reach the API from the internet. With none, the endpoint is private."
  type        = list(string)
  default     = []
}

variable "private_access_cidrs" {
  description = "Who may reach the private endpoint, besides the VPC."
  type        = set(string)
  default     = []
}

variable "service_cidr" {
  description = "The range of Services' addresses. With null, EKS chooses."
  type        = string
  default     = null
}

variable "secrets_key" {
  description = "The KMS key that encrypts Secrets: create, given (see kms_key_arn) or none."
  type        = string
  default     = "create"
}

variable "kms_key_arn" {
  description = "The given key."
  type        = string
  default     = null
}

variable "logs" {
  description = "The control plane's log types to keep."
  type        = set(string)
  default     = ["api", "audit", "authenticator"]
}

variable "log_retention_days" {
  description = "How long those logs are kept."
  type        = number
  default     = 90
}

variable "oidc_provider" {
  description = "The cluster's OIDC provider in IAM: create, find or none."
  type        = string
  default     = "create"
}

variable "role_names" {
  description = "The roles to make. Null leaves one out."
  type = object({
    cluster = optional(string)
    nodes   = optional(string)
    fargate = optional(string)
  })
}

variable "role_arn" {
  description = "The control plane's role, if role_names has none for it."
  type        = string
  default     = null
}

variable "node_groups" {
  description = "Managed node groups. Each has a name or a name_prefix."
  type = map(object({
    name            = optional(string)
    name_prefix     = optional(string)
    instance_types  = list(string)
    min_size        = number
    max_size        = number
    spot            = bool
    ami_type        = string
    release_version = optional(string)
    disk_size       = number
    labels          = map(string)
    taints          = list(object({ key = string, value = optional(string), effect = string }))
    subnet_ids      = optional(list(string))
    role_arn        = optional(string)
    launch_template = bool
  }))
  default = {}
}

variable "fargate_profiles" {
  description = "The pods that run on Fargate, by profile name."
  type = map(object({
    selectors = list(object({ namespace = string, labels = map(string) }))
  }))
  default = {}
}

variable "access_entries" {
  description = "Who may use the cluster. A policy is the name of an EKS access policy."
  type = map(object({
    principal_arn = string
    policy        = optional(string)
    namespaces    = list(string)
    groups        = list(string)
  }))
  default = {}
}

variable "managed_addons" {
  description = "EKS's own addons, by name. A null version follows the cluster's; configuration is JSON."
  type = map(object({
    version       = optional(string)
    configuration = optional(string)
    role_arn      = optional(string)
  }))
  default = {}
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
