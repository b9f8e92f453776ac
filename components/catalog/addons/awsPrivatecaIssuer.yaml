description: Certificates from AWS Private CA, for cert-manager.
repo: https://cert-manager.github.io/aws-privateca-issuer
chart: aws-privateca-issuer
version: v1.9.1
namespace: cert-manager
clouds: [aws]
wave: -2
requires: [certManager]
serviceAccounts: [{name: aws-privateca-issuer, podAnnotations: podAnnotations}]
options:
  certificateAuthorityArns:
    type: list
    pattern: arn:.+
    description: The ARNs of the CAs that may issue certificates.
needsOneOf: [certificateAuthorityArns]
aws:
  replacesManagedAddon: aws-privateca-connector-for-kubernetes
  statements:
    - when: [certificateAuthorityArns]
      actions: [acm-pca:DescribeCertificateAuthority, acm-pca:GetCertificate, acm-pca:IssueCertificate]
      resources: [<<options.certificateAuthorityArns>>]
