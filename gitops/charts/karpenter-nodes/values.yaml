name: default

# From the handoff.
role: ""
instanceProfile: ""
# Without a route to IAM, Karpenter cannot make a profile for the role.
isolatedVPC: false
subnetIds: []
securityGroupIds: []

# Pinned, because a new image makes Karpenter replace every node. Raise it when you choose to.
amiAlias: al2023@v20260714
diskSize: 50Gi
tags: {}

# By node label. Set one to false to drop it.
requirements:
  kubernetes.io/arch: {operator: In, values: [amd64]}
  karpenter.sh/capacity-type: {operator: In, values: [on-demand]}
  karpenter.k8s.aws/instance-category: {operator: In, values: [c, m, r]}
  karpenter.k8s.aws/instance-generation: {operator: Gt, values: ["4"]}
labels: {}
taints: []
expireAfter: 720h
limits:
  cpu: 100
disruption:
  consolidationPolicy: WhenEmptyOrUnderutilized
  consolidateAfter: 5m

# Any other fields of the two specs. They win over the above.
nodeClass: {}
nodePool: {}
