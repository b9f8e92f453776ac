description: DNS records for Ingresses and Services.
repo: https://kubernetes-sigs.github.io/external-dns/
chart: external-dns
version: 1.21.1
namespace: external-dns
wave: -2
serviceAccounts: [{name: external-dns, podAnnotations: podAnnotations}]
values:
  # The chart's default, which its next version drops. It deletes no record.
  policy: upsert-only
unfitFor:
  aro: it gets no provider or identity there, and its chart would try Route 53.
cases:
  # Otherwise it tries every zone that has one of the domains, such as a private twin, and its role is refused.
  - {when: [catalogPolicy], since: 1.17.0, values: {extraArgs: {zone-id-filter: <<addon.zoneIds>>}}}
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - {when: [aro], values: {podSecurityContext: {fsGroup: null}, securityContext: {runAsUser: null}}}
options:
  zones:
    type: list
    clouds: [aws, aks]
    pattern: ([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z0-9-]{2,63}
    description: Public zones to make, by domain name in lower case, with no dot at the end.
  zoneIds:
    type: list
    clouds: [aws]
    pattern: Z[A-Z0-9]+
    description: Hosted zones that exist, by id.
  forceDestroy:
    type: boolean
    clouds: [aws]
    description: Lets a zone that was made here be deleted while it holds records.
needsOneOf: [zones, zoneIds]
aws:
  replacesManagedAddon: external-dns
  zones: {names: <<options.zones>>, ids: <<options.zoneIds>>, forceDestroy: <<options.forceDestroy>>}
  values:
    provider: {name: aws}
    txtOwnerId: <<aws.clusterName>>
    domainFilters: <<addon.domainFilters>>
    env: [{name: AWS_DEFAULT_REGION, value: <<aws.region>>}]
  statements:
    - actions: [route53:ListHostedZones]
      resources: ["*"]
    - actions: [route53:ChangeResourceRecordSets, route53:ListResourceRecordSets, route53:ListTagsForResources]
      resources: [zones]
aks:
  options:
    zoneIds:
      type: list
      pattern: (?i)/subscriptions/[0-9a-f-]{36}/resourceGroups/[^/]+/providers/Microsoft\.Network/dnsZones/[^/]+
      description: Public zones that exist, by resource id. All zones must be in one resource group.
  zones: {names: <<options.zones>>, ids: <<options.zoneIds>>, listsThem: true}
  values:
    provider: {name: azure}
    txtOwnerId: <<azure.resourceGroup>>-<<azure.clusterName>>
    domainFilters: <<addon.domainFilters>>
    podLabels: {azure.workload.identity/use: "true"}
    # The file holds no secret. The chart has deprecated this key, but has no other way to bring a file.
    secretConfiguration:
      enabled: true
      mountPath: /etc/kubernetes
      data:
        azure.json: >-
          {"cloud": "<<azure.cloudName>>", "tenantId": "<<azure.tenantId>>",
          "subscriptionId": "<<addon.zoneSubscriptionId>>", "resourceGroup": "<<addon.zoneResourceGroup>>",
          "useWorkloadIdentityExtension": true}
