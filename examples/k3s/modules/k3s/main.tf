terraform {
  required_providers {
    external = { source = "hashicorp/external" }
  }
}

variable "host" {
  description = "A Linux machine that `ssh` reaches without a prompt, as a user who may use sudo."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9.-]*$", var.host))
    error_message = "Give a host name or an IPv4 address."
  }
}

variable "port" {
  description = "The port of the Kubernetes API."
  type        = number
  default     = 6443
}

resource "terraform_data" "k3s" {
  input            = var.host
  triggers_replace = [var.host, var.port]

  provisioner "local-exec" {
    interpreter = ["ssh", var.host]
    command     = "curl -sfL https://get.k3s.io | sh -s - --tls-san ${var.host} --https-listen-port ${var.port}"
  }

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["ssh", self.input]
    command     = "k3s-uninstall.sh"
  }
}

# A data source is read at every plan, so this follows k3s when it renews its certificates.
data "external" "kubeconfig" {
  program = [
    "ssh",
    terraform_data.k3s.output,
    "printf '{\"base64\": \"%s\"}' \"$(sudo base64 -w0 /etc/rancher/k3s/k3s.yaml)\"",
  ]
}

output "endpoint" {
  value = "https://${terraform_data.k3s.output}:${var.port}"
}

output "kubeconfig" {
  value     = base64decode(data.external.kubeconfig.result.base64)
  sensitive = true
}
