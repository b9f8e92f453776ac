description: Resizes managed node groups to fit the pods.
repo: https://kubernetes.github.io/autoscaler
chart: cluster-autoscaler
version: 9.59.0
namespace: kube-system
clouds: [aws]
wave: -3
serviceAccounts:
  - {name: cluster-autoscaler-aws-cluster-autoscaler, path: rbac.serviceAccount, podAnnotations: podAnnotations}
values:
  autoDiscovery: {clusterName: <<aws.clusterName>>}
  awsRegion: <<aws.region>>
  # It holds a copy of the scheduler, so its minor version must be the cluster's.
  image: {tag: v<<cluster.kubernetesVersion>>.0}
aws:
  needsNodes: true
  statements:
    - resources: ["*"]
      actions:
        - autoscaling:DescribeAutoScalingGroups
        - autoscaling:DescribeAutoScalingInstances
        - autoscaling:DescribeLaunchConfigurations
        - autoscaling:DescribeScalingActivities
        - autoscaling:DescribeTags
        - ec2:DescribeImages
        - ec2:DescribeInstanceTypes
        - ec2:DescribeLaunchTemplateVersions
        - ec2:GetInstanceTypesFromInstanceRequirements
    - actions: [eks:DescribeNodegroup]
      resources: ["arn:<<aws.partition>>:eks:<<aws.region>>:<<aws.accountId>>:nodegroup/<<aws.clusterName>>/*"]
    - actions: [autoscaling:SetDesiredCapacity, autoscaling:TerminateInstanceInAutoScalingGroup]
      resources: ["*"]
      conditions:
        StringEquals: {aws:ResourceTag/k8s.io/cluster-autoscaler/<<aws.clusterName>>: owned}
