# yaml-language-server: $schema=./stacks.schema.json
version: 1
project: $project
# state: s3://my-bucket/platform      # Default: .stacks/state, on this machine only.

defaults:
  gitops:
    engine: $engine
    # repo: https://git.example.com/platform.git   # Where you push this folder.

clusters:
  dev:
    sandbox: true     # A local AWS emulator, Kubernetes and Argo CD. Remove it to use a real account.
    approvePlan: auto # Remove it to be asked first.
    environment: dev
    aws:
      region: us-west-2
      # accountId: "012345678901"     # Refuse the credentials of any other account.
      network: {cidr: 10.0.0.0/16}
      eks:
        version: "1.34"
        # publicAccessCidrs: [203.0.113.0/24]      # Without any, the API's endpoint is private.
    addons:
      awsLoadBalancerController: true
      karpenter: true
    # modules:                        # Any Terraform module.
    #   orders: {source: ./modules/queue, vars: {name: "${{ cluster.name }}-orders"}}
    # handoff:                        # More values for your apps.
    #   ordersQueueUrl: ${{ modules.orders.queue_url }}
