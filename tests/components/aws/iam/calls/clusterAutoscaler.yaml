# Read from the source by a model.
# The image follows the cluster's version, which is 1.34 here.
repository: kubernetes/autoscaler
version: cluster-autoscaler-1.34.0
chartVersion: 9.59.0
values: {autoDiscovery > clusterName: dev, image > tag: v1.34.0}
needed:
  - what: find groups, and what their nodes would be
    files:
      - cluster-autoscaler/cloudprovider/aws/auto_scaling_groups.go
      - cluster-autoscaler/cloudprovider/aws/aws_util.go
      - cluster-autoscaler/cloudprovider/aws/aws_wrapper.go
    actions:
      - autoscaling:DescribeAutoScalingGroups
      - autoscaling:DescribeLaunchConfigurations
      - autoscaling:DescribeScalingActivities
      - ec2:DescribeImages
      - ec2:DescribeInstanceTypes
      - ec2:DescribeLaunchTemplateVersions
      - ec2:GetInstanceTypesFromInstanceRequirements
  - what: read an empty group's labels and taints
    files: [cluster-autoscaler/cloudprovider/aws/aws_wrapper.go]
    actions: [eks:DescribeNodegroup]
    resources: ["arn:aws:eks:us-west-2:111122223333:nodegroup/dev/default-1/2"]
  - what: resize a group, which EKS has tagged
    files: [cluster-autoscaler/cloudprovider/aws/auto_scaling_groups.go]
    actions: &resizing [autoscaling:SetDesiredCapacity, autoscaling:TerminateInstanceInAutoScalingGroup]
    resources: &group ["arn:aws:autoscaling:us-west-2:111122223333:autoScalingGroup:1:autoScalingGroupName/eks-default"]
    resourceTags: {k8s.io/cluster-autoscaler/dev: owned, k8s.io/cluster-autoscaler/enabled: "true"}
forbidden:
  - what: another cluster's group
    actions: *resizing
    resources: *group
    resourceTags: {k8s.io/cluster-autoscaler/other: owned, k8s.io/cluster-autoscaler/enabled: "true"}
  - what: an untagged group
    actions: *resizing
    resources: *group
  - what: another cluster's node group
    actions: [eks:DescribeNodegroup]
    resources: ["arn:aws:eks:us-west-2:111122223333:nodegroup/dev-2/default-1/2"]
