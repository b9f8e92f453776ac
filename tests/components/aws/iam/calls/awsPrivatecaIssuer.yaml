# Read from the source by a model.
# The commit whose chart is v1.9.1. The copy that was read has no such tag.
repository: cert-manager/aws-privateca-issuer
version: cc32c134687a
chartVersion: v1.9.1
needed:
  - what: issue a certificate
    files: [pkg/aws/pca.go]
    actions: &issuing [acm-pca:DescribeCertificateAuthority, acm-pca:GetCertificate, acm-pca:IssueCertificate]
    resources: &given ["arn:aws:acm-pca:us-west-2:111122223333:certificate-authority/given"]
forbidden:
  - what: another CA
    actions: *issuing
    resources: ["arn:aws:acm-pca:us-west-2:111122223333:certificate-authority/other"]
  - what: harm its CA
    actions: [acm-pca:DeleteCertificateAuthority, acm-pca:RevokeCertificate]
    resources: *given
withheld:
  - what: an issuer with a role of its own
    files: [pkg/aws/pca.go]
    actions: [sts:AssumeRole]
    resources: ["arn:aws:iam::444455556666:role/issuer"]
exposed:
  - what: issue from any template, even that of a subordinate CA, since a request may ask for one
    actions: [acm-pca:IssueCertificate]
    resources: *given
    context: {acm-pca:TemplateArn: "arn:aws:acm-pca:::template/SubordinateCACertificate_PathLen0/V1"}
