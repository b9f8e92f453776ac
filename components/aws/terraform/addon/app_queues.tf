variable "queues" {
  description = "An app's queues, by key. Messages that fail max_receives times go to the dead-letter queue."
  type = map(object({
    name                       = string
    retention_seconds          = number
    visibility_timeout_seconds = number
    dead_letter                = optional(object({ name = string, max_receives = number }))
  }))
  default = {}
}

locals {
  dead_letters = { for key, queue in var.queues : key => queue.dead_letter if queue.dead_letter != null }

  # By what a statement calls them. Spelt out, as the addon's own queue is.
  app_queue_arns = merge(
    { for key, queue in var.queues : "queues.${key}" => "arn:${local.partition}:sqs:${local.place}:${queue.name}" },
    { for key, queue in local.dead_letters : "queues.${key}.deadLetter" => "arn:${local.partition}:sqs:${local.place}:${queue.name}" },
  )
}

# These have no policy, which leaves that to a module of the team's that feeds them from SNS or S3.
resource "aws_sqs_queue" "app" {
  for_each = var.queues

  name                       = each.value.name
  fifo_queue                 = endswith(each.value.name, ".fifo")
  message_retention_seconds  = each.value.retention_seconds
  visibility_timeout_seconds = each.value.visibility_timeout_seconds
  sqs_managed_sse_enabled    = true
  tags                       = var.tags
}

resource "aws_sqs_queue" "dead_letter" {
  for_each = local.dead_letters

  name       = each.value.name
  fifo_queue = endswith(each.value.name, ".fifo")
  # The longest, since a message keeps the age that it had in its first queue.
  message_retention_seconds = 1209600
  sqs_managed_sse_enabled   = true
  tags                      = var.tags
}

resource "aws_sqs_queue_redrive_policy" "app" {
  for_each = local.dead_letters

  queue_url = aws_sqs_queue.app[each.key].url
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letter[each.key].arn
    maxReceiveCount     = each.value.max_receives
  })
}

output "queues" {
  description = "An app's queues, by key."
  value       = { for key, queue in aws_sqs_queue.app : key => { name = queue.name, url = queue.url, arn = queue.arn } }
}

output "dead_letter_queues" {
  description = "Their dead-letter queues, by the same keys."
  value       = { for key, queue in aws_sqs_queue.dead_letter : key => { name = queue.name, url = queue.url, arn = queue.arn } }
}
