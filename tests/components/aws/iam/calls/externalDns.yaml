# Read from the source by a model.
repository: kubernetes-sigs/external-dns
version: v0.21.0
chartVersion: 1.21.1
values: {provider > name: aws}
needed:
  - what: find zones
    files: &provider [provider/aws/aws.go]
    actions: [route53:ListHostedZones]
  - what: keep a zone that was made for it
    files: *provider
    only: defaults
    actions: &keeping [route53:ChangeResourceRecordSets, route53:ListResourceRecordSets, route53:ListTagsForResources]
    resources: ["arn:aws:route53:::hostedzone/ZNEW"]
  - what: keep a zone that was given
    files: *provider
    only: options
    actions: *keeping
    resources: ["arn:aws:route53:::hostedzone/ZGIVEN"]
forbidden:
  - what: another zone
    actions: *keeping
    resources: ["arn:aws:route53:::hostedzone/ZOTHER"]
  - what: delete its zone
    actions: [route53:DeleteHostedZone]
    resources: ["arn:aws:route53:::hostedzone/ZGIVEN", "arn:aws:route53:::hostedzone/ZNEW"]
