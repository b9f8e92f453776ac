resource "aws_iam_role" "cluster" {
  count = local.makes_role ? 1 : 0

  name                 = var.role_names.cluster
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "eks.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "cluster" {
  count = local.makes_role ? 1 : 0

  role       = aws_iam_role.cluster[0].name
  policy_arn = "arn:${local.partition}:iam::aws:policy/AmazonEKSClusterPolicy"
}

resource "aws_iam_role_policy" "secrets" {
  count = local.encrypts && local.makes_role ? 1 : 0

  name = "secrets"
  role = aws_iam_role.cluster[0].name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants"]
      Resource = local.kms_key_arn
    }]
  })
}

# IAM checks the issuer's certificate against its own trusted CAs, so no thumbprint is fetched.
resource "aws_iam_openid_connect_provider" "this" {
  count = var.oidc_provider == "create" ? 1 : 0

  url            = local.issuer
  client_id_list = ["sts.amazonaws.com"]
  tags           = var.tags
}

data "aws_iam_openid_connect_provider" "existing" {
  count = var.oidc_provider == "find" ? 1 : 0

  url = local.issuer
}

data "aws_caller_identity" "current" {}

locals {
  # A session's ARN has its role's name, without the role's path.
  caller = regex("^arn:[^:]+:[^:]+::(?P<account>\\d+):(?:assumed-role/(?P<role>[^/]+))?", data.aws_caller_identity.current.arn)

  creators_entries = [
    for name, entry in var.access_entries : name
    if entry.principal_arn == data.aws_caller_identity.current.arn || (
      strcontains(entry.principal_arn, ":${local.caller.account}:role/") && basename(entry.principal_arn) == local.caller.role
    )
  ]
}

resource "aws_eks_access_entry" "this" {
  for_each = var.access_entries

  cluster_name      = local.cluster_name
  principal_arn     = each.value.principal_arn
  kubernetes_groups = each.value.groups
  tags              = var.tags
}

resource "aws_eks_access_policy_association" "this" {
  for_each = { for name, entry in var.access_entries : name => entry if entry.policy != null }

  cluster_name  = local.cluster_name
  principal_arn = aws_eks_access_entry.this[each.key].principal_arn
  policy_arn    = "arn:${local.partition}:eks::aws:cluster-access-policy/${each.value.policy}"

  access_scope {
    type       = length(each.value.namespaces) > 0 ? "namespace" : "cluster"
    namespaces = each.value.namespaces
  }
}
