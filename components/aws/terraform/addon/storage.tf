locals {
  buckets = var.new_bucket == null ? 0 : 1

  # Bucket names are shared by all accounts.
  bucket_suffix = substr(sha256(local.place), 0, 8)
  bucket_name   = var.new_bucket == null ? var.bucket_name : "${var.new_bucket.name_prefix}-${local.bucket_suffix}"

  buckets_need_tls = {
    Sid       = "TlsOnly"
    Effect    = "Deny"
    Action    = "s3:*"
    Principal = "*"
    Condition = { Bool = { "aws:SecureTransport" = "false" } }
  }
}

resource "aws_s3_bucket" "this" {
  count = local.buckets

  bucket        = local.bucket_name
  force_destroy = var.new_bucket.force_destroy
  tags          = var.tags
}

resource "aws_s3_bucket_public_access_block" "this" {
  count = local.buckets

  bucket                  = aws_s3_bucket.this[0].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true

  # It goes with the bucket, which may refuse to go.
  skip_destroy = true
}

resource "aws_s3_bucket_policy" "this" {
  count = local.buckets

  bucket = aws_s3_bucket_public_access_block.this[0].bucket

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [merge(local.buckets_need_tls, { Resource = concat(local.named_resources.bucket, local.named_resources.objects) })]
  })
}

resource "aws_cloudwatch_log_group" "this" {
  count = var.log_group == null ? 0 : 1

  name              = var.log_group.name
  retention_in_days = var.log_group.retention_days
  kms_key_id        = var.log_group.kms_key_id
  tags              = merge(var.tags, var.log_group.tags)
}
