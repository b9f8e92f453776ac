variable "cluster_name" {
  description = "The cluster's name in EKS."
  type        = string
}

variable "node_subnet_ids" {
  description = "Where Karpenter's nodes would run. The VPC is that of the first."
  type        = list(string)
}
