description: Drains a node before EC2 takes it away.
repo: oci://public.ecr.aws/aws-ec2/helm
chart: aws-node-termination-handler
version: 0.27.6
namespace: kube-system
clouds: [aws]
wave: -1
serviceAccounts: [{name: aws-node-termination-handler, podAnnotations: podAnnotations}]
values:
  enableSqsTerminationDraining: true
  queueURL: <<addon.queueUrl>>
  awsRegion: <<aws.region>>
options:
  autoScalingGroups:
    type: list
    description: Self-managed groups to tag for it and give a lifecycle hook, by name. Managed node groups drain themselves.
flatKeys: {queueUrl: sqs_queue_url}
aws:
  needsNodes: true
  lifecycleHooks: {groups: <<options.autoScalingGroups>>, tag: aws-node-termination-handler/managed}
  queue:
    events:
      health: {source: aws.health, detailType: AWS Health Event}
      spot: {source: aws.ec2, detailType: EC2 Spot Instance Interruption Warning}
      rebalance: {source: aws.ec2, detailType: EC2 Instance Rebalance Recommendation}
      state: {source: aws.ec2, detailType: EC2 Instance State-change Notification}
      lifecycle: {source: aws.autoscaling, detailType: EC2 Instance-terminate Lifecycle Action}
  statements:
    - resources: ["*"]
      actions:
        - autoscaling:DescribeAutoScalingInstances
        - autoscaling:DescribeLifecycleHooks
        - autoscaling:DescribeTags
        - ec2:DescribeInstances
    - actions: [sqs:DeleteMessage, sqs:ReceiveMessage]
      resources: [queue]
    - actions: &on-hooks [autoscaling:CompleteLifecycleAction, autoscaling:RecordLifecycleActionHeartbeat]
      resources: ["*"]
      conditions:
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    - when: [autoScalingGroups]
      actions: *on-hooks
      resources: ["*"]
      conditions:
        StringEquals: {aws:ResourceTag/aws-node-termination-handler/managed: "true"}
