description: FSx for Lustre file systems as volumes.
repo: https://kubernetes-sigs.github.io/aws-fsx-csi-driver/
chart: aws-fsx-csi-driver
version: 1.17.0
namespace: kube-system
clouds: [aws]
wave: -3
serviceAccounts:
  - {name: fsx-csi-controller-sa, path: controller.serviceAccount, podAnnotations: controller.podAnnotations}
  - {name: fsx-csi-node-sa, path: node.serviceAccount, field: nodeServiceAccount, podAnnotations: node.podAnnotations}
values:
  controller:
    region: <<aws.region>>
    extraTags: {kubernetes.io/cluster/<<aws.clusterName>>: owned}
options:
  bucketArns:
    type: list
    pattern: arn:.+
    default: ["arn:<<aws.partition>>:s3:::<<aws.clusterName>>-*"]
    description: The ARNs of the buckets that file systems may be linked to.
flatKeys: {serviceAccount: controller_service_account}
aws:
  needsNodes: true
  replacesManagedAddon: aws-fsx-csi-driver
  statements:
    - actions: [fsx:DescribeFileSystems]
      resources: ["*"]
    - actions: [fsx:CreateFileSystem]
      resources: ["*"]
      conditions: &tagged-as-ours
        StringEquals: {aws:RequestTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    # Not on one that a driver has made, or it could tag another cluster's as its own.
    - actions: [fsx:TagResource]
      resources: ["*"]
      conditions:
        <<: *tagged-as-ours
        "Null": {aws:ResourceTag/CSIVolumeName: "true"}
    - actions: [fsx:DeleteFileSystem, fsx:TagResource, fsx:UpdateFileSystem]
      resources: ["*"]
      conditions:
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    - actions: [iam:CreateServiceLinkedRole]
      resources: ["*"]
      conditions:
        StringEquals: {iam:AWSServiceName: fsx.amazonaws.com}
    - when: [bucketArns]
      actions: [iam:AttachRolePolicy, iam:CreateServiceLinkedRole, iam:PutRolePolicy]
      resources:
        - "arn:<<aws.partition>>:iam::<<aws.accountId>>:role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*"
    - when: [bucketArns]
      actions: [s3:ListBucket]
      resources: [<<options.bucketArns>>]
