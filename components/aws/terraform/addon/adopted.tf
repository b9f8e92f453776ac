# What was made elsewhere is described as it is, so that importing it changes nothing. Documents are JSON.

variable "adopted_role" {
  description = "How the role differs from one of ours, and the policies that came with it."
  type = object({
    path                 = optional(string)
    description          = optional(string)
    max_session_duration = optional(number)
    trust_policy         = optional(string)
    tags                 = optional(map(string), {})
    policies             = optional(map(object({ path = string, description = string, document = string, tags = map(string) })), {})
    inline_policies      = optional(map(string), {})
  })
  default = {}
}

variable "adopted_node_role" {
  description = "How the nodes' role differs from one of ours. It has a profile and an entry only if they are given."
  type = object({
    path                 = string
    description          = string
    max_session_duration = number
    trust_policy         = string
    permissions_boundary = string
    tags                 = map(string)
    instance_profile     = object({ name = string, path = string, tags = map(string) })
    access_entry         = object({ tags = map(string) })
  })
  default = null
}

variable "adopted_queue" {
  description = "How the queue differs from one of ours, and the rules that feed it in place of ours."
  type = object({
    encrypted  = bool
    kms_key_id = string
    policy     = string
    tags       = map(string)
    rules      = map(object({ name = string, description = string, pattern = string, target_id = string, tags = map(string) }))
  })
  default = null
}

resource "aws_iam_policy" "adopted" {
  for_each = var.adopted_role.policies

  name        = each.key
  path        = each.value.path
  description = each.value.description
  policy      = each.value.document
  tags        = merge(var.tags, each.value.tags)
}

resource "aws_iam_role_policy_attachment" "adopted" {
  for_each = var.adopted_role.policies

  role       = aws_iam_role.this[0].name
  policy_arn = aws_iam_policy.adopted[each.key].arn
}

resource "aws_iam_role_policy" "adopted" {
  for_each = var.adopted_role.inline_policies

  name   = each.key
  role   = aws_iam_role.this[0].name
  policy = each.value
}
