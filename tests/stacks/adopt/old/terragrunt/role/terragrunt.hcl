include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "${get_env("PUBLIC_MODULES")}/terraform-aws-iam//modules/iam-role-for-service-accounts"
}

inputs = {
  name                          = "dns"
  attach_external_dns_policy    = true
  external_dns_hosted_zone_arns = ["arn:aws:route53:::hostedzone/*"]

  oidc_providers = {
    this = { provider_arn = get_env("OIDC_PROVIDER"), namespace_service_accounts = ["kube-system:external-dns"] }
  }
}
