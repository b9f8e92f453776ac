# Like a topic: creating one that exists succeeds, and a refresh sees whether it is there.
variable "cloud" { type = string }
variable "name" { type = string }
variable "size" { type = number }
variable "generation" { type = number }

resource "local_file" "this" {
  count    = var.size
  filename = "${var.cloud}/${var.name}-${count.index}-${var.generation}"
  content  = "${var.name}-${count.index}-${var.generation}"
}
