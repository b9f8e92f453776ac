version: 1
project: fleet

defaults:
  sandbox: true # For a real fleet: remove this, and set `state` and `gitops.repo`.
  approvePlan: auto
  aws:
    region: us-west-2
    eks: {version: "1.34", publicAccessCidrs: [203.0.113.0/24]}
  gitops:
    hub: hub # The hub names itself too, and is the only one that runs Argo CD.
    consumers: [appsets]

profiles:
  spoke:
    labels: {role: spoke}
    addons:
      awsLoadBalancerController: true
    modules:
      catalog:
        source: ./modules/catalog
        vars: {name: "${{ cluster.name }}-catalog"}
    handoff:
      catalogTableArn: "${{ modules.catalog.table_arn }}"
    gitops:
      customTypes: {catalogTableArn: arn}
    apps:
      shop:
        path: apps/shop
        values:
          table: "${{ custom.catalogTableArn }}"
        handoff: [aws.region, cluster.environment]

clusters:
  hub:
    environment: platform
    aws:
      accountId: "111111111111"
      network: {cidr: 10.0.0.0/16}
  staging:
    extends: [spoke]
    environment: staging
    aws:
      accountId: "222222222222"
      network: {cidr: 10.1.0.0/16}
  prod:
    extends: [spoke]
    environment: prod
    aws:
      accountId: "333333333333"
      network: {cidr: 10.2.0.0/16}
