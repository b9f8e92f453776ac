variable "password" { sensitive = true }
variable "sizes" { type = map(number) }

module "label" { source = "../label" }

resource "random_pet" "this" { prefix = module.label.text }
resource "terraform_data" "settings" { input = [var.password, var.sizes] }

output "name" { value = random_pet.this.id }
output "login" {
  value     = "${random_pet.this.id}:${var.password}"
  sensitive = true
}
