# Reads the VPC of a cluster that was built elsewhere, the way its controllers will. It makes nothing.

data "aws_subnet" "first" {
  id = var.node_subnet_ids[0]
}

data "aws_subnets" "all" {
  filter {
    name   = "vpc-id"
    values = [data.aws_subnet.first.vpc_id]
  }
}

data "aws_subnet" "each" {
  for_each = toset(data.aws_subnets.all.ids)

  id = each.key
}

data "aws_route_tables" "all" {
  vpc_id = data.aws_subnet.first.vpc_id
}

data "aws_route_table" "each" {
  for_each = toset(data.aws_route_tables.all.ids)

  route_table_id = each.key
}

data "aws_security_groups" "tagged" {
  filter {
    name   = "vpc-id"
    values = [data.aws_subnet.first.vpc_id]
  }

  filter {
    name   = "tag-key"
    values = [local.cluster_tag]
  }
}

data "aws_security_group" "tagged" {
  for_each = toset(data.aws_security_groups.tagged.ids)

  id = each.key
}

locals {
  cluster_tag = "kubernetes.io/cluster/${var.cluster_name}"

  # A subnet with no table of its own has the VPC's main one.
  table_of = merge([
    for id, table in data.aws_route_table.each : {
      for each in table.associations : (each.main ? "main" : each.subnet_id) => id if each.main || each.subnet_id != ""
    }
  ]...)
  routes = {
    for id in keys(data.aws_subnet.each) :
    id => try(data.aws_route_table.each[local.table_of[id]].routes, data.aws_route_table.each[local.table_of.main].routes, [])
  }
  on_the_internet = [
    for id, routes in local.routes : id if anytrue([for each in routes : can(regex("^igw-", each.gateway_id))])
  ]

  # The load balancer controller skips a subnet that is tagged for other clusters only.
  usable = {
    for id, subnet in data.aws_subnet.each : id => subnet
    if contains(keys(subnet.tags), local.cluster_tag) || !anytrue([for key in keys(subnet.tags) : startswith(key, "kubernetes.io/cluster/")])
  }
  tagged = {
    for role in ["elb", "internal-elb"] :
    role => [for id, subnet in local.usable : id if contains(["", "1"], lookup(subnet.tags, "kubernetes.io/role/${role}", "none"))]
  }

  # It goes by the role tags, and by the routes where no subnet has one.
  public   = length(local.tagged.elb) > 0 ? local.tagged.elb : [for id in keys(local.usable) : id if contains(local.on_the_internet, id)]
  internal = length(local.tagged.internal-elb) > 0 ? local.tagged.internal-elb : [for id in keys(local.usable) : id if !contains(local.on_the_internet, id)]
}
