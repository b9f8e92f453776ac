variable "name" {
  type = string
}

variable "upstream_id" {
  type = string
}

resource "aws_ssm_parameter" "this" {
  provider = aws.global
  name     = "/${var.name}/role"
  type     = "String"
  value    = var.upstream_id
}

resource "aws_s3_bucket" "this" {
  bucket = var.name
}

resource "aws_s3_object" "this" {
  bucket = aws_s3_bucket.this.id
  key    = "settings.json"
  source = "${path.module}/settings.json"
}

output "id" {
  value = aws_ssm_parameter.this.arn
}
