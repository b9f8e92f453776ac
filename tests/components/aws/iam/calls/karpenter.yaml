# Read from the source by a model.
repository: aws/karpenter-provider-aws
version: v1.14.1
chartVersion: 1.14.1
values: {settings > clusterName: dev}
needed:
  - what: look at EC2
    files: [pkg/providers]
    actions:
      - ec2:DescribeCapacityReservations
      - ec2:DescribeImages
      - ec2:DescribeInstanceStatus
      - ec2:DescribeInstanceTypeOfferings
      - ec2:DescribeInstanceTypes
      - ec2:DescribeInstances
      - ec2:DescribeLaunchTemplates
      - ec2:DescribePlacementGroups
      - ec2:DescribeSecurityGroups
      - ec2:DescribeSpotPriceHistory
      - ec2:DescribeSubnets
  - what: read prices and list profiles, which other regions serve
    files: [pkg/providers/pricing/pricing.go, pkg/providers/instanceprofile/instanceprofile.go]
    actions: [iam:ListInstanceProfiles, pricing:GetProducts]
    region: us-east-1
  - what: find the newest image
    files: [pkg/providers/ssm/provider.go]
    actions: [ssm:GetParameter]
    resources:
      - "arn:aws:ssm:us-west-2::parameter/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
  - what: read its cluster
    files: [pkg/operator/operator.go, pkg/providers/version/version.go]
    actions: [eks:DescribeCluster]
    resources: [&cluster "arn:aws:eks:us-west-2:111122223333:cluster/dev"]
  - what: learn of zonal shifts
    files: [pkg/providers/arczonalshift/arczonalshift.go]
    actions: [arc-zonal-shift:GetManagedResource]
    resources: [*cluster]
    context: {arc-zonal-shift:ResourceIdentifier: *cluster}
  - what: read its queue
    files: [pkg/providers/sqs/sqs.go]
    actions: &on-queues [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
    resources: ["arn:aws:sqs:us-west-2:111122223333:dev-karpenter"]

  - what: make a launch template
    files: &templates [pkg/providers/launchtemplate/launchtemplate.go, pkg/utils/utils.go]
    actions: [ec2:CreateLaunchTemplate]
    resources: &template ["arn:aws:ec2:us-west-2:111122223333:launch-template/lt-1"]
    requestTags: &ours
      eks:eks-cluster-name: dev
      karpenter.k8s.aws/ec2nodeclass: default
      karpenter.sh/nodepool: default
      kubernetes.io/cluster/dev: owned
  - what: tag it as it is made
    files: *templates
    actions: [ec2:CreateTags]
    resources: *template
    requestTags: *ours
    context: {ec2:CreateAction: CreateLaunchTemplate}
  - what: launch from it, and delete it
    files: *templates
    actions: &on-templates [ec2:CreateFleet, ec2:DeleteLaunchTemplate, ec2:RunInstances]
    resources: *template
    resourceTags: *ours
  - what: what a launch uses
    files: &launch [pkg/providers/instance/types.go, pkg/providers/launchtemplate/types.go]
    actions: [ec2:CreateFleet, ec2:RunInstances]
    resources:
      - "arn:aws:ec2:us-west-2::image/ami-1"
      - "arn:aws:ec2:us-west-2:111122223333:capacity-reservation/cr-1"
      - "arn:aws:ec2:us-west-2:111122223333:placement-group/one"
      - "arn:aws:ec2:us-west-2:111122223333:subnet/subnet-1"
  - what: and what only its instances use
    files: *launch
    actions: [ec2:RunInstances]
    resources: ["arn:aws:ec2:us-west-2::snapshot/snap-1", "arn:aws:ec2:us-west-2:111122223333:security-group/sg-1"]
  - what: make a fleet
    files: *launch
    actions: [ec2:CreateFleet]
    resources: &fleet
      - "arn:aws:ec2:us-west-2:111122223333:fleet/fleet-1"
      - &instance "arn:aws:ec2:us-west-2:111122223333:instance/i-1"
      - &volume "arn:aws:ec2:us-west-2:111122223333:volume/vol-1"
    requestTags: *ours
  - what: tag it as it is made
    files: *launch
    actions: [ec2:CreateTags]
    resources: *fleet
    requestTags: *ours
    context: {ec2:CreateAction: CreateFleet}
  - what: the fleet runs instances, as the caller
    files: *launch
    actions: [ec2:RunInstances]
    resources: &run
      - *instance
      - *volume
      - "arn:aws:ec2:us-west-2:111122223333:network-interface/eni-1"
      - "arn:aws:ec2:us-west-2:111122223333:spot-instances-request/sir-1"
    requestTags: *ours
  - what: and tags them
    files: *launch
    actions: [ec2:CreateTags]
    resources: *run
    requestTags: *ours
    context: {ec2:CreateAction: RunInstances}
  - what: EC2 makes its role for an account's first Spot instance, as the caller
    files: [pkg/providers/instance/instance.go, pkg/errors/errors.go]
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot"]
    context: {iam:AWSServiceName: spot.amazonaws.com}
  - what: try an EC2NodeClass in a dry run, which has no pool
    files: &validation [pkg/controllers/nodeclass/validation.go]
    actions: [ec2:CreateFleet, ec2:RunInstances]
    resources: [*instance, *volume]
    requestTags: &no-pool {<<: *ours, karpenter.sh/nodepool: ""}
  - what: that dry run's launch template
    files: *validation
    actions: *on-templates
    resources: *template
    resourceTags: *no-pool
  - what: name a node
    files: [pkg/controllers/nodeclaim/tagging/controller.go]
    actions: [ec2:CreateTags]
    resources: [*instance]
    requestTags: {Name: node, karpenter.sh/nodeclaim: default-1}
    resourceTags: *ours
  - what: end it
    files: [pkg/batcher/terminateinstances.go]
    actions: [ec2:TerminateInstances]
    resources: [*instance]
    resourceTags: *ours

  - what: make an instance profile
    files: &profiles [pkg/providers/instanceprofile/instanceprofile.go, pkg/apis/v1/ec2nodeclass.go]
    actions: [iam:CreateInstanceProfile]
    resources: &profile ["arn:aws:iam::111122223333:instance-profile/karpenter/us-west-2/dev/1/dev_2"]
    requestTags: &our-profile
      eks:eks-cluster-name: dev
      karpenter.k8s.aws/ec2nodeclass: default
      kubernetes.io/cluster/dev: owned
      topology.kubernetes.io/region: us-west-2
  - what: tag it as it is made; the project's own policy also takes the new tags for the resource's
    files: *profiles
    actions: [iam:TagInstanceProfile]
    resources: *profile
    requestTags: *our-profile
    resourceTags: *our-profile
  - what: read any profile
    files: *profiles
    actions: [iam:GetInstanceProfile]
    resources: *profile
  - what: fill and delete its own
    files: *profiles
    actions: &on-profiles [iam:AddRoleToInstanceProfile, iam:DeleteInstanceProfile, iam:RemoveRoleFromInstanceProfile]
    resources: *profile
    resourceTags: *our-profile
  - what: give nodes their role
    files: *profiles
    actions: [iam:PassRole]
    resources: &node-role ["arn:aws:iam::111122223333:role/dev-karpenter-node"]
    context: &to-ec2 {iam:PassedToService: ec2.amazonaws.com}

forbidden:
  - what: another cluster's node
    actions: &on-nodes [ec2:CreateTags, ec2:TerminateInstances]
    resources: [*instance]
    resourceTags: &theirs
      eks:eks-cluster-name: other
      karpenter.sh/nodepool: default
      kubernetes.io/cluster/other: owned
  - what: a node of a managed group, where Karpenter itself runs
    actions: *on-nodes
    resources: [*instance]
    resourceTags: {kubernetes.io/cluster/dev: owned}
  - what: claim an untagged instance
    actions: [ec2:CreateTags]
    resources: [*instance]
    requestTags: *ours
  - what: hand its node to another cluster
    actions: [ec2:CreateTags]
    resources: [*instance]
    requestTags: {kubernetes.io/cluster/other: owned}
    resourceTags: *ours
  - what: launch an untagged instance
    actions: [ec2:CreateFleet, ec2:RunInstances]
    resources: [*instance]
  - what: another cluster's launch template
    actions: *on-templates
    resources: *template
    resourceTags: *theirs
  - what: another cluster's profile
    actions: *on-profiles
    resources: *profile
    resourceTags: *theirs
  - what: the profile of a cluster of the same name in another region
    actions: *on-profiles
    resources: *profile
    resourceTags: {<<: *our-profile, topology.kubernetes.io/region: eu-west-1}
  - what: make or claim an untagged profile
    actions: [iam:CreateInstanceProfile, iam:TagInstanceProfile]
    resources: *profile
  - what: give nodes another role
    actions: [iam:PassRole]
    resources: ["arn:aws:iam::111122223333:role/admin"]
    context: *to-ec2
  - what: give their role to another service
    actions: [iam:PassRole]
    resources: *node-role
    context: {iam:PassedToService: lambda.amazonaws.com}
  - what: another service's role
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS"]
    context: {iam:AWSServiceName: rds.amazonaws.com}
  - what: another queue
    actions: *on-queues
    resources: ["arn:aws:sqs:us-west-2:111122223333:other-karpenter"]
  - what: another cluster
    actions: [eks:DescribeCluster]
    resources: [&other "arn:aws:eks:us-west-2:111122223333:cluster/other"]
  - what: its zonal shifts
    actions: [arc-zonal-shift:GetManagedResource]
    resources: [*other]
    context: {arc-zonal-shift:ResourceIdentifier: *other}
  - what: the account's own parameters
    actions: [ssm:GetParameter]
    resources: ["arn:aws:ssm:us-west-2:111122223333:parameter/dev/db"]
  - what: another region
    actions: [ec2:DescribeInstances]
    region: eu-west-1

exposed:
  - what: launch with any subnet, security group or snapshot of the region, since an EC2NodeClass may name any
    actions: [ec2:RunInstances]
    resources:
      - "arn:aws:ec2:us-west-2::snapshot/snap-2"
      - "arn:aws:ec2:us-west-2:111122223333:security-group/sg-2"
      - "arn:aws:ec2:us-west-2:111122223333:subnet/subnet-2"
    resourceTags: {kubernetes.io/cluster/other: owned}
