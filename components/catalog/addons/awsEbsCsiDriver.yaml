description: EBS volumes. It may touch only those that carry this cluster's tag.
repo: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
chart: aws-ebs-csi-driver
version: 2.64.0
namespace: kube-system
clouds: [aws]
wave: -3
serviceAccounts:
  - {name: ebs-csi-controller-sa, path: controller.serviceAccount, podAnnotations: controller.podAnnotations}
values:
  controller: {k8sTagClusterId: <<aws.clusterName>>, region: <<aws.region>>}
  storageClasses:
    - name: ebs-encrypted
      annotations: {storageclass.kubernetes.io/is-default-class: <<options.defaultStorageClass | text>>}
      allowVolumeExpansion: true
      parameters: {type: gp3, encrypted: "true"}
# The chart sets it from Kubernetes 1.33, and an API server without its feature gate drops it.
ignoreDifferences:
  - group: storage.k8s.io
    kind: CSIDriver
    jsonPointers: [/spec/nodeAllocatableUpdatePeriodSeconds]
    unless: nodeAllocatableUpdatePeriodSeconds
options:
  defaultStorageClass:
    type: boolean
    default: <<aws.fromScratch>>
    description: Gives claims that name no class its StorageClass, `ebs-encrypted`. EKS has no default one.
aws:
  needsNodes: true
  replacesManagedAddon: aws-ebs-csi-driver
  statements:
    - resources: ["*"]
      actions:
        - ec2:DescribeAvailabilityZones
        - ec2:DescribeInstanceTypes
        - ec2:DescribeInstances
        - ec2:DescribeSnapshots
        - ec2:DescribeVolumeStatus
        - ec2:DescribeVolumes
        - ec2:DescribeVolumesModifications
    - actions: [ec2:CopyVolumes, ec2:CreateSnapshot, ec2:CreateVolume]
      resources: &storage
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:snapshot/*"
        - &volumes "arn:<<aws.partition>>:ec2:<<aws.region>>:*:volume/*"
      conditions:
        StringEquals: {aws:RequestTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    # It learns the most IOPS from a dry run that lacks the cluster's tag. Denied that, it caps gp3 at 16,000.
    - actions: [ec2:CreateVolume]
      resources: [*volumes]
      conditions:
        StringEquals: {aws:RequestTag/CSIVolumeName: IopsLimitDryRun}
        ForAllValues:StringEquals: {aws:TagKeys: CSIVolumeName}
    - actions: [ec2:CreateTags]
      resources: *storage
      conditions:
        StringEquals: {ec2:CreateAction: [CopyVolumes, CreateSnapshot, CreateVolume]}
    - resources: *storage
      conditions:
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
      actions:
        - ec2:AttachVolume
        - ec2:CopyVolumes
        - ec2:CreateSnapshot
        - ec2:CreateTags
        - ec2:CreateVolume
        - ec2:DeleteSnapshot
        - ec2:DeleteTags
        - ec2:DeleteVolume
        - ec2:DetachVolume
        - ec2:EnableFastSnapshotRestores
        - ec2:LockSnapshot
        - ec2:ModifyVolume
    - actions: [ec2:AttachVolume, ec2:DetachVolume]
      resources: ["arn:<<aws.partition>>:ec2:<<aws.region>>:<<aws.accountId>>:instance/*"]
