output "public_subnet_ids" {
  description = "Where internet-facing load balancers go."
  value       = local.public
}

output "zones" {
  description = "By scheme, the number of zones in which the load balancer controller finds a subnet."
  value = {
    internet-facing = length(distinct([for id in local.public : data.aws_subnet.each[id].availability_zone]))
    internal        = length(distinct([for id in local.internal : data.aws_subnet.each[id].availability_zone]))
  }
}

output "unfit_node_subnet_ids" {
  description = "Those of the nodes' subnets that are public, or have no default route."
  value = [
    for id, routes in local.routes : id
    if contains(var.node_subnet_ids, id) && (contains(local.on_the_internet, id) || !contains(routes[*].cidr_block, "0.0.0.0/0"))
  ]
}

output "tagged_security_group_ids" {
  description = "The groups that are tagged for the cluster, but for those of its classic load balancers."
  value       = [for id, group in data.aws_security_group.tagged : id if !startswith(group.name, "k8s-elb-")]
}
