"""`stacks-aro` and `stacks-aks`: what Terraform and kubectl call, so that no credential is ever stored."""
