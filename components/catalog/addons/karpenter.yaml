description: Starts and stops nodes to fit the pods, with a default EC2NodeClass and NodePool.
clouds: [aws]
repo: oci://public.ecr.aws/karpenter
chart: karpenter
version: 1.14.1
namespace: kube-system
wave: -5
serviceAccounts: [{name: karpenter, podAnnotations: podAnnotations}]
conflicts: [awsNodeTerminationHandler, clusterAutoscaler]
values:
  settings:
    clusterName: <<aws.clusterName>>
    clusterEndpoint: <<cluster.endpoint>>
    interruptionQueue: <<addon.queueName>>
    isolatedVPC: <<options.isolatedVpc>>
companions:
  - chart: karpenter-nodes
    when: defaultNodePool
    overrides: nodes
    values: &nodes
      role: <<addon.nodeRoleName>>
      instanceProfile: <<addon.instanceProfileName>>
      isolatedVPC: <<options.isolatedVpc>>
      subnetIds: <<aws.privateSubnetIds>>
      securityGroupIds: <<aws.nodeSecurityGroupIds>>
  - {chart: karpenter-nodes, each: nodePools, values: *nodes}
options:
  defaultNodePool:
    type: boolean
    default: true
    description: Installs an EC2NodeClass and a NodePool, both named `default`.
  nodes:
    type: map
    description: Values for their chart, `karpenter-nodes`.
  nodePools:
    type: map
    description: More NodePools by name, each with an EC2NodeClass of its own. An entry takes what `nodes` takes.
  isolatedVpc:
    type: boolean
    default: <<aws.isolated>>
    description: For a network with no route to IAM. Nodes get the instance profile that is made here. Changing it replaces them.
  nodeRoleName:
    pattern: "[A-Za-z0-9_+=,.@-]{1,64}"
    description: The name of the nodes' role, of up to 64 characters.
  nodePolicyArns:
    type: list
    pattern: arn:.+
    description: The ARNs of more managed policies for the nodes.
flatKeys:
  queueName: sqs_queue_name
  nodeRoleName: node_iam_role_name
  instanceProfileName: node_instance_profile_name
aws:
  holds: nodes
  nodeRole: {name: <<options.nodeRoleName>>, policyArns: <<options.nodePolicyArns>>}
  queue:
    events:
      health: {source: aws.health, detailType: AWS Health Event}
      spot: {source: aws.ec2, detailType: EC2 Spot Instance Interruption Warning}
      rebalance: {source: aws.ec2, detailType: EC2 Instance Rebalance Recommendation}
      state: {source: aws.ec2, detailType: EC2 Instance State-change Notification}
      reservation: {source: aws.ec2, detailType: EC2 Capacity Reservation Instance Interruption Warning}
  statements:
    - resources: ["*"]
      conditions:
        StringEquals: {aws:RequestedRegion: <<aws.region>>}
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
    - actions: [iam:GetInstanceProfile, iam:ListInstanceProfiles, pricing:GetProducts]
      resources: ["*"]
    - actions: [ssm:GetParameter]
      resources: ["arn:<<aws.partition>>:ssm:<<aws.region>>::parameter/aws/service/*"]
    - actions: [eks:DescribeCluster]
      resources: [<<aws.clusterArn>>]
    - actions: [arc-zonal-shift:GetManagedResource]
      resources: ["*"]
      conditions:
        StringEquals: {arc-zonal-shift:ResourceIdentifier: <<aws.clusterArn>>}
    - actions: [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
      resources: [queue]

    # A launch may use these, must tag what it makes, and can then touch only what is so tagged.
    - actions: [ec2:CreateFleet, ec2:RunInstances]
      resources:
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:capacity-reservation/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>::image/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:placement-group/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:security-group/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>::snapshot/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:subnet/*"
    - actions: [ec2:CreateFleet, ec2:CreateLaunchTemplate, ec2:RunInstances]
      resources: [&ec2 "arn:<<aws.partition>>:ec2:<<aws.region>>:*:*"]
      conditions:
        StringEquals: &tagged-as-ours
          aws:RequestTag/kubernetes.io/cluster/<<aws.clusterName>>: owned
          aws:RequestTag/eks:eks-cluster-name: <<aws.clusterName>>
        "Null": {aws:RequestTag/karpenter.sh/nodepool: "false"}
    - actions: [ec2:CreateTags]
      resources: [*ec2]
      conditions:
        StringEquals:
          <<: *tagged-as-ours
          ec2:CreateAction: [CreateFleet, CreateLaunchTemplate, RunInstances]
    - actions: [ec2:CreateFleet, ec2:DeleteLaunchTemplate, ec2:RunInstances]
      resources: ["arn:<<aws.partition>>:ec2:<<aws.region>>:*:launch-template/*"]
      conditions: &ours
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
        "Null": {aws:ResourceTag/karpenter.sh/nodepool: "false"}
    - actions: [ec2:TerminateInstances]
      resources: [&instances "arn:<<aws.partition>>:ec2:<<aws.region>>:*:instance/*"]
      conditions: *ours
    - actions: [ec2:CreateTags]
      resources: [*instances]
      conditions:
        <<: *ours
        StringEqualsIfExists: {aws:RequestTag/eks:eks-cluster-name: <<aws.clusterName>>}
        ForAllValues:StringEquals: {aws:TagKeys: [Name, eks:eks-cluster-name, karpenter.sh/nodeclaim]}

    # EC2 makes this role as the caller, for an account's first Spot instance.
    - actions: [iam:CreateServiceLinkedRole]
      resources: ["*"]
      conditions:
        StringEquals: {iam:AWSServiceName: spot.amazonaws.com}
    - actions: [iam:PassRole]
      resources: [nodeRole]
      conditions:
        StringEquals: {iam:PassedToService: [ec2.amazonaws.com, ec2.amazonaws.com.cn]}
    - actions: [iam:CreateInstanceProfile]
      resources: [&profiles "arn:<<aws.partition>>:iam::<<aws.accountId>>:instance-profile/*"]
      conditions:
        StringEquals:
          <<: *tagged-as-ours
          aws:RequestTag/topology.kubernetes.io/region: <<aws.region>>
    - resources: [*profiles]
      conditions:
        StringEquals:
          aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned
          aws:ResourceTag/topology.kubernetes.io/region: <<aws.region>>
      actions:
        - iam:AddRoleToInstanceProfile
        - iam:DeleteInstanceProfile
        - iam:RemoveRoleFromInstanceProfile
        - iam:TagInstanceProfile
