# Written by `stacks up` and `stacks values`. To change it, change stacks.yaml.
# checksum: 2dd780f154e8412b
addons: {}
apps: {}
cluster:
  environment: test
  name: dev
custom:
  pet: old-moving-starfish
gitops:
  clusterId: dev
  destination:
    server: https://kubernetes.default.svc
  enabled: []
  namespace: argocd
  project: default
schemaVersion: 1
