version: 1
project: demo

clusters:
  dev:
    sandbox: true # A local AWS emulator, Kubernetes and Argo CD. No cloud account is used.
    approvePlan: auto
    environment: dev
    aws:
      region: us-west-2
      network: {cidr: 10.0.0.0/16}
      eks: {version: "1.34", publicAccessCidrs: [203.0.113.0/24]}
    addons:
      awsLoadBalancerController: true
      karpenter: true
