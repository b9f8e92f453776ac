description: TLS certificates. It gets a role only for DNS challenges.
repo: https://charts.jetstack.io
chart: cert-manager
version: v1.21.1
namespace: cert-manager
wave: -3
serviceAccounts: [{name: cert-manager, podAnnotations: podAnnotations}]
values:
  crds: {enabled: true}
companions:
  - chart: cluster-issuer
    each: clusterIssuers
    values:
      zoneIds: <<addon.zoneIds | optional>>
      domains: <<addon.domainFilters | optional>>
      region: <<aws.region | optional>>
      clientId: <<addon.clientId | optional>>
      azureCloud: <<azure.cloudName | optional>>
options:
  clusterIssuers:
    type: map
    description: ClusterIssuers by name. An entry takes `email`, `server`, `ingressClass`, or a whole `spec`.
  zoneIds:
    type: list
    clouds: [aws]
    pattern: Z[A-Z0-9]+
    description: Hosted zones in which it may answer DNS challenges, by id.
cases:
  # On Fargate the kubelet has the chart's port, 10250.
  - {when: [fargate], values: {webhook: {securePort: 10260}}}
aws:
  replacesManagedAddon: cert-manager
  zones: {ids: <<options.zoneIds>>}
  statements:
    - when: [zoneIds]
      actions: [route53:ListHostedZonesByName]
      resources: ["*"]
    - when: [zoneIds]
      actions: [route53:GetChange]
      resources: ["arn:<<aws.partition>>:route53:::change/*"]
    - when: [zoneIds]
      actions: [route53:ChangeResourceRecordSets, route53:ListResourceRecordSets]
      resources: [zones]
      conditions:
        ForAllValues:StringEquals: {route53:ChangeResourceRecordSetsRecordTypes: TXT}
aks:
  options:
    zoneIds:
      type: list
      pattern: (?i)/subscriptions/[0-9a-f-]{36}/resourceGroups/[^/]+/providers/Microsoft\.Network/dnsZones/[^/]+
      description: Public zones in which it may answer DNS challenges, by resource id.
  zones: {ids: <<options.zoneIds>>}
  identityValues:
    podLabels: {azure.workload.identity/use: "true"}
