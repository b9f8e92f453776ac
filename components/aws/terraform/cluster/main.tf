module "account" {
  source = "../account"
}

data "aws_eks_clusters" "all" {
  count = var.existing ? 0 : 1
}

# The cluster as it is before this run: someone else's, or ours once it has been made.
data "aws_eks_cluster" "live" {
  count = local.is_live ? 1 : 0

  name = var.name

  lifecycle {
    postcondition {
      condition     = !var.existing || try(self.tags[local.owner_tag], null) != var.owner
      error_message = "The cluster ${var.name} was made by this stack, so calling it `existing` would delete it."
    }
  }
}

locals {
  new       = var.existing ? 0 : 1
  is_live   = var.existing ? true : contains(data.aws_eks_clusters.all[0].names, var.name)
  owner_tag = "gitops-bridge/stack"
  partition = module.account.partition

  live_version = one(data.aws_eks_cluster.live[*].version)
  next_minor   = local.live_version == null ? null : tonumber(split(".", local.live_version)[1]) + 1

  # Whatever reads these waits for the control plane, in an upgrade too.
  cluster_name    = one(var.existing ? data.aws_eks_cluster.live[*].name : aws_eks_cluster.this[*].name)
  cluster_version = var.existing ? coalesce(var.kubernetes_version, local.live_version) : one(aws_eks_cluster.this[*].version)
  issuer          = one(var.existing ? data.aws_eks_cluster.live[*].identity[0].oidc[0].issuer : aws_eks_cluster.this[*].identity[0].oidc[0].issuer)

  # EKS refuses a subnet in a zone that the cluster did not start in, so a network's new zone is for nodes alone.
  live_subnet_ids          = flatten(data.aws_eks_cluster.live[*].vpc_config[0].subnet_ids)
  keeps_subnets            = local.is_live && !var.vpc_is_given && alltrue([for id in local.live_subnet_ids : contains(local.subnet_ids, id)])
  control_plane_subnet_ids = local.keeps_subnets ? local.live_subnet_ids : local.subnet_ids

  # An imported cluster keeps aws-auth: EKS cannot switch it on again, and its users would be locked out.
  live_authentication_mode = try(data.aws_eks_cluster.live[0].access_config[0].authentication_mode, null)
  authentication_mode      = coalesce(local.live_authentication_mode, "API") == "API" ? "API" : "API_AND_CONFIG_MAP"

  makes_role  = var.role_names.cluster != null
  subnet_ids  = var.subnet_ids != null ? var.subnet_ids : sort(data.aws_eks_cluster.live[0].vpc_config[0].subnet_ids)
  encrypts    = !var.existing && var.secrets_key != "none"
  kms_key_arn = var.secrets_key == "create" ? one(aws_kms_key.secrets[*].arn) : var.kms_key_arn
}

resource "aws_eks_cluster" "this" {
  count = local.new

  name                          = var.name
  version                       = var.kubernetes_version
  role_arn                      = local.makes_role ? aws_iam_role.cluster[0].arn : var.role_arn
  enabled_cluster_log_types     = var.logs
  bootstrap_self_managed_addons = false
  tags                          = merge(var.tags, { (local.owner_tag) = var.owner })

  access_config {
    authentication_mode                         = local.authentication_mode
    bootstrap_cluster_creator_admin_permissions = true
  }

  vpc_config {
    subnet_ids              = local.control_plane_subnet_ids
    security_group_ids      = aws_security_group.api[*].id
    endpoint_private_access = true
    endpoint_public_access  = length(var.public_access_cidrs) > 0
    public_access_cidrs     = length(var.public_access_cidrs) > 0 ? var.public_access_cidrs : null
  }

  dynamic "kubernetes_network_config" {
    for_each = var.service_cidr[*]

    content {
      service_ipv4_cidr = var.service_cidr
    }
  }

  dynamic "encryption_config" {
    for_each = local.encrypts ? ["secrets"] : []

    content {
      resources = ["secrets"]

      provider {
        key_arn = local.kms_key_arn
      }
    }
  }

  lifecycle {
    # These count at creation alone, and would have an imported cluster replaced.
    ignore_changes = [bootstrap_self_managed_addons, access_config[0].bootstrap_cluster_creator_admin_permissions]

    precondition {
      condition     = var.kubernetes_version == null || local.next_minor == null ? true : tonumber(split(".", var.kubernetes_version)[1]) <= local.next_minor
      error_message = "EKS upgrades one minor version at a time. ${var.name} runs ${coalesce(local.live_version, "none")}: go to 1.${coalesce(local.next_minor, 0)} first."
    }

    # The node groups make tofu create a replacement first, and the name would be taken.
    precondition {
      condition     = one(data.aws_eks_cluster.live[*].status) != "FAILED"
      error_message = "EKS could not create ${var.name}, and keeps its name. To try again, run `aws eks delete-cluster --name ${var.name}`, and `up` once it is gone. Or run `stacks destroy`."
    }

    precondition {
      condition     = local.is_live || length(local.creators_entries) == 0
      error_message = "Whoever creates a cluster gets an access entry from EKS, which would refuse a second. Take ${join(", ", local.creators_entries)} out of `accessEntries`, or create it as another principal."
    }
  }

  # EKS needs its role's policies until it has removed its network interfaces, and would make a log group that never expires.
  depends_on = [aws_iam_role_policy_attachment.cluster, aws_iam_role_policy.secrets, aws_cloudwatch_log_group.cluster]
}

# EKS never changes a cluster's key. The provider would report that it had, and the role would lose the true one.
resource "terraform_data" "secrets_key" {
  count = local.encrypts ? 1 : 0

  input            = { arn = local.kms_key_arn, origin = var.secrets_key }
  triggers_replace = aws_eks_cluster.this[0].endpoint

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = self.input.origin == "create" || var.secrets_key == "given"
      error_message = "EKS cannot change the key that encrypts Secrets. Put `kmsKeyArn: ${self.input.arn}` back."
    }

    postcondition {
      condition     = self.input.arn == local.kms_key_arn
      error_message = "EKS cannot change the key that encrypts Secrets, which is ${self.input.arn}."
    }
  }
}

# Some defaults would change a cluster that runs already, so only one that starts with them gets them.
resource "terraform_data" "start" {
  count = local.new

  input = { from_scratch = !local.is_live }

  lifecycle {
    ignore_changes = [input]
  }
}

resource "aws_cloudwatch_log_group" "cluster" {
  count = local.new

  name              = "/aws/eks/${var.name}/cluster"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_kms_key" "secrets" {
  count = var.secrets_key == "create" ? local.new : 0

  description         = "Secrets of the EKS cluster ${var.name}"
  enable_key_rotation = true
  tags                = var.tags
}

data "aws_vpc" "this" {
  count = local.new

  id = var.vpc_id

  lifecycle {
    postcondition {
      condition     = !var.vpc_is_given || try(self.tags[local.owner_tag], null) != var.owner
      error_message = "The VPC ${var.vpc_id} was made by this stack, so naming it by `vpcId` would delete it. Put its `cidr` back."
    }
  }
}

# EKS's own group is on every node too, so access to the API alone needs another.
resource "aws_security_group" "api" {
  count = local.new

  name_prefix = "${var.name}-api-"
  description = "Clients of the private Kubernetes API"
  vpc_id      = var.vpc_id
  tags        = merge(var.tags, { Name = "${var.name}-api" })

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = sort(setunion([data.aws_vpc.this[0].cidr_block], var.private_access_cidrs))
  }
}
