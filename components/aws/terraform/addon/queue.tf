locals {
  own_rules = {
    for key, rule in try(var.queue.rules, {}) : key => {
      name        = rule.name
      description = null
      pattern     = jsonencode({ source = [rule.source], detail-type = [rule.detail_type] })
      target_id   = "queue"
      tags        = {}
    }
  }
  rules = merge(local.own_rules, try(var.adopted_queue.rules, {}))

  queue_key = try(var.adopted_queue.kms_key_id, null)

  # Spelt out, so that the queue can hold its own policy, and a plan can show the role's.
  queue_arn = var.queue == null ? null : "arn:${local.partition}:sqs:${local.place}:${var.queue.name}"
}

resource "aws_sqs_queue" "this" {
  count = var.queue == null ? 0 : 1

  name                      = var.queue.name
  message_retention_seconds = var.queue.retention_seconds
  sqs_managed_sse_enabled   = local.queue_key == null ? try(var.adopted_queue.encrypted, true) : null
  kms_master_key_id         = local.queue_key
  tags                      = merge(var.tags, try(var.adopted_queue.tags, {}))

  policy = var.adopted_queue != null ? var.adopted_queue.policy : jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [for rules in [values(aws_cloudwatch_event_rule.this)] : {
        Sid       = "OwnRules"
        Effect    = "Allow"
        Action    = "sqs:SendMessage"
        Resource  = local.queue_arn
        Principal = { Service = "events.amazonaws.com" }
        Condition = { ArnEquals = { "aws:SourceArn" = rules[*].arn } }
      } if length(local.rules) > 0],
      [{
        Sid       = "TlsOnly"
        Effect    = "Deny"
        Action    = "sqs:*"
        Resource  = local.queue_arn
        Principal = "*"
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      }],
    )
  })
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each = local.rules

  name          = each.value.name
  description   = each.value.description
  event_pattern = each.value.pattern
  tags          = merge(var.tags, each.value.tags)
}

resource "aws_cloudwatch_event_target" "this" {
  for_each = local.rules

  rule      = aws_cloudwatch_event_rule.this[each.key].name
  target_id = each.value.target_id
  arn       = aws_sqs_queue.this[0].arn
}
