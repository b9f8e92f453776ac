variable "buckets" {
  description = "An app's buckets, by key. One without a name is named after its prefix."
  type        = map(object({ name = optional(string), name_prefix = string, versioning = optional(bool), force_destroy = bool }))
  default     = {}
}

locals {
  app_bucket_names = { for key, bucket in var.buckets : key => coalesce(bucket.name, "${bucket.name_prefix}-${local.bucket_suffix}") }

  # By what a statement calls them.
  app_bucket_arns = merge(
    { for key, name in local.app_bucket_names : "buckets.${key}" => "arn:${local.partition}:s3:::${name}" },
    { for key, name in local.app_bucket_names : "buckets.${key}.objects" => "arn:${local.partition}:s3:::${name}/*" },
  )
}

resource "aws_s3_bucket" "app" {
  for_each = var.buckets

  bucket        = local.app_bucket_names[each.key]
  force_destroy = each.value.force_destroy
  tags          = var.tags
}

resource "aws_s3_bucket_public_access_block" "app" {
  for_each = var.buckets

  bucket                  = aws_s3_bucket.app[each.key].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true

  # It goes with the bucket, which may refuse to go.
  skip_destroy = true
}

resource "aws_s3_bucket_policy" "app" {
  for_each = var.buckets

  bucket = aws_s3_bucket_public_access_block.app[each.key].bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [merge(local.buckets_need_tls, {
      Resource = [local.app_bucket_arns["buckets.${each.key}"], local.app_bucket_arns["buckets.${each.key}.objects"]]
    })]
  })
}

resource "aws_s3_bucket_versioning" "app" {
  for_each = { for key, bucket in var.buckets : key => bucket if bucket.versioning != null }

  bucket = aws_s3_bucket.app[each.key].id

  versioning_configuration {
    status = each.value.versioning ? "Enabled" : "Suspended"
  }
}

output "buckets" {
  description = "An app's buckets, by key."
  value       = { for key, name in local.app_bucket_names : key => { name = name, arn = local.app_bucket_arns["buckets.${key}"] } }
}
