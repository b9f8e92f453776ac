data "external" "certificate" {
  program = concat(["stacks-aro", "expiry", "--cluster-id=${var.cluster_id}"], var.sign_in)
  query   = { api_url = var.api_url } # Unknown until the cluster is made, so that the read waits for it.
}

# The certificate lasts a year, and the service renews it.
resource "terraform_data" "certificate" {
  input = data.external.certificate.result
}

# The command moves the credentials from Resource Manager to Key Vault, so no plan or state ever holds them.
# Writing them again is a replacement, which the cluster's own module would refuse if it is protected.
resource "terraform_data" "details" {
  triggers_replace = [var.cluster_id, var.vault_id, var.ca_data]

  provisioner "local-exec" {
    interpreter = concat(["stacks-aro", "store", "--cluster-id=${var.cluster_id}", "--ca-data=${var.ca_data}"], var.sign_in)
    command     = "--vault-id=${var.vault_id}"
    quiet       = true
  }

  lifecycle {
    replace_triggered_by = [terraform_data.certificate]
  }
}
