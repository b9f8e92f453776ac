module "account" {
  source = "../account"
}

locals {
  partition = module.account.partition
  place     = "${module.account.region}:${module.account.account_id}"
  issuer    = var.oidc_provider_arn == null ? "" : split(":oidc-provider/", var.oidc_provider_arn)[1]
  role_arn  = var.role_name == null ? var.role_arn : aws_iam_role.this[0].arn

  trust = {
    irsa = {
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = var.oidc_provider_arn }
      Condition = {
        StringEquals = {
          "${local.issuer}:aud" = "sts.amazonaws.com"
          "${local.issuer}:sub" = [for name in var.service_accounts : "system:serviceaccount:${var.namespace}:${name}"]
        }
      }
    }
    podIdentity = {
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
      Condition = {
        StringEquals = {
          "aws:RequestTag/eks-cluster-arn"            = "arn:${local.partition}:eks:${local.place}:cluster/${var.cluster_name}"
          "aws:RequestTag/kubernetes-namespace"       = var.namespace
          "aws:RequestTag/kubernetes-service-account" = var.service_accounts
        }
      }
    }
  }

  named_resources = {
    queue    = local.queue_arn[*]
    zones    = [for id in local.zone_ids : "arn:${local.partition}:route53:::hostedzone/${id}"]
    bucket   = [for name in local.bucket_name[*] : "arn:${local.partition}:s3:::${name}"]
    objects  = [for name in local.bucket_name[*] : "arn:${local.partition}:s3:::${name}/*"]
    logGroup = [for group in var.log_group[*] : "arn:${local.partition}:logs:${local.place}:log-group:${group.name}:*"]
    nodeRole = module.node_role[*].arn
  }
}

resource "aws_iam_role" "this" {
  count = var.role_name == null ? 0 : 1

  name                 = var.role_name
  path                 = var.adopted_role.path
  description          = var.adopted_role.description
  max_session_duration = var.adopted_role.max_session_duration
  assume_role_policy   = coalesce(var.adopted_role.trust_policy, jsonencode({ Version = "2012-10-17", Statement = [local.trust[var.identity]] }))
  permissions_boundary = var.permissions_boundary
  tags                 = merge(var.tags, var.adopted_role.tags)
}

# Inline, since that may hold 10,240 characters, and a managed policy 6,144.
resource "aws_iam_role_policy" "this" {
  count = var.policy_name == null ? 0 : 1

  name = var.policy_name
  role = var.role_name == null ? var.policy_role_name : aws_iam_role.this[0].name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for statement in var.statements : merge(
        {
          Effect   = statement.effect
          Action   = statement.actions
          Resource = flatten([for resource in statement.resources : try(local.named_resources[resource], local.app_queue_arns[resource], local.app_bucket_arns[resource], resource)])
        },
        { for key in ["Condition"] : key => statement.conditions if length(statement.conditions) > 0 },
      )
    ]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each = setunion(var.policy_arns, [for name in var.managed_policies : "arn:${local.partition}:iam::aws:policy/${name}"])

  role       = var.role_name == null ? var.policy_role_name : aws_iam_role.this[0].name
  policy_arn = each.key
}

resource "aws_eks_pod_identity_association" "this" {
  for_each = var.identity == "podIdentity" ? var.service_accounts : toset([])

  cluster_name    = var.cluster_name
  namespace       = var.namespace
  service_account = each.key
  role_arn        = local.role_arn
  tags            = var.tags
}
