# Read from the source by a model.
repository: cert-manager/cert-manager
version: v1.21.1
chartVersion: v1.21.1
needed:
  - what: find the zone
    files: &solver [pkg/issuer/acme/dns/route53/route53.go]
    only: options
    actions: [route53:ListHostedZonesByName]
  - what: write and delete a challenge's record
    files: *solver
    only: options
    actions: &changing [route53:ChangeResourceRecordSets]
    resources: &zone ["arn:aws:route53:::hostedzone/ZGIVEN"]
    context: &text {route53:ChangeResourceRecordSetsRecordTypes: [TXT]}
  - what: wait for it
    files: *solver
    only: options
    actions: [route53:GetChange]
    resources: ["arn:aws:route53:::change/C1"]
forbidden:
  - what: another zone
    actions: *changing
    resources: ["arn:aws:route53:::hostedzone/ZOTHER"]
    context: *text
  - what: an address, alongside the challenge
    actions: *changing
    resources: *zone
    context: {route53:ChangeResourceRecordSetsRecordTypes: [TXT, A]}
  - what: any zone, when none was given
    only: defaults
    actions: *changing
    resources: *zone
    context: *text
