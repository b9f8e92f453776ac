# It lives in the account that the credentials lead to.
variable "name" { type = string }
variable "size" { type = number }
variable "generation" { type = number }

resource "aws_ssm_parameter" "this" {
  count     = var.size
  name      = "${var.name}-${count.index}-${var.generation}"
  type      = "String"
  value     = "value"
  overwrite = true
}
