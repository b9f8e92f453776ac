# Like a virtual machine: each create makes another, and only the state knows its id.
variable "cloud" { type = string }
variable "name" { type = string }
variable "size" { type = number }
variable "generation" { type = number }
variable "password" {
  type      = string
  sensitive = true
}

resource "terraform_data" "this" {
  count            = var.size
  input            = "${var.cloud}/${var.name}-${count.index}-${var.generation}"
  triggers_replace = var.generation

  provisioner "local-exec" {
    command = "touch ${self.input}.${self.id}; echo made ${var.name} ${self.id} >> ${var.cloud}.journal"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "rm -f ${dirname(self.input)}/*.${self.id}"
  }
}

resource "terraform_data" "login" {
  input = var.password
}
