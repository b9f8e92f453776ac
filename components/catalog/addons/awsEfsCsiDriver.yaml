description: EFS file systems as volumes.
repo: https://kubernetes-sigs.github.io/aws-efs-csi-driver/
chart: aws-efs-csi-driver
version: 4.4.1
namespace: kube-system
clouds: [aws]
wave: -3
serviceAccounts:
  - {name: efs-csi-controller-sa, path: controller.serviceAccount, podAnnotations: controller.podAnnotations}
  - {name: efs-csi-node-sa, path: node.serviceAccount, field: nodeServiceAccount, podAnnotations: node.podAnnotations}
values:
  controller:
    tags: {kubernetes.io/cluster/<<aws.clusterName>>: owned}
flatKeys: {serviceAccount: controller_service_account}
aws:
  needsNodes: true
  replacesManagedAddon: aws-efs-csi-driver
  statements:
    - resources: ["*"]
      actions:
        - ec2:DescribeAvailabilityZones
        - elasticfilesystem:DescribeAccessPoints
        - elasticfilesystem:DescribeFileSystems
        - elasticfilesystem:DescribeMountTargets
        - s3files:ListAccessPoints
        - s3files:ListFileSystems
    - actions: [elasticfilesystem:CreateAccessPoint, s3files:CreateAccessPoint]
      resources: ["*"]
      conditions:
        StringEquals: {aws:RequestTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    - actions: [elasticfilesystem:TagResource]
      resources: ["*"]
      conditions:
        StringEquals: {elasticfilesystem:CreateAction: CreateAccessPoint}
    - actions: [s3files:TagResource]
      resources: ["*"]
      conditions:
        StringEquals: {s3files:CreateAction: CreateAccessPoint}
    - resources: ["*"]
      conditions:
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
      actions:
        - elasticfilesystem:DeleteAccessPoint
        - elasticfilesystem:TagResource
        - s3files:DeleteAccessPoint
        - s3files:TagResource
