# Read from the source by a model.
repository: kubernetes-sigs/aws-ebs-csi-driver
version: v1.64.0
chartVersion: 2.64.0
values: {controller > k8sTagClusterId: dev}
needed:
  - what: look things up
    files: &cloud [pkg/cloud/cloud.go]
    actions:
      - ec2:DescribeAvailabilityZones
      - ec2:DescribeInstanceTypes
      - ec2:DescribeInstances
      - ec2:DescribeSnapshots
      - ec2:DescribeVolumeStatus
      - ec2:DescribeVolumes
      - ec2:DescribeVolumesModifications
  - what: ask for the most IOPS in a dry run; if that is denied, it caps gp3 at 16,000
    files: *cloud
    actions: [ec2:CreateVolume]
    resources: &volume ["arn:aws:ec2:us-west-2:111122223333:volume/vol-1"]
    requestTags: &probe {CSIVolumeName: IopsLimitDryRun}
  - what: tag that dry run
    files: *cloud
    actions: [ec2:CreateTags]
    resources: *volume
    requestTags: *probe
    context: {ec2:CreateAction: CreateVolume}
  - what: make or clone a volume
    files: &tagging [pkg/cloud/cloud.go, pkg/driver/controller.go]
    actions: [ec2:CopyVolumes, ec2:CreateVolume]
    resources: *volume
    requestTags: &ours
      CSIVolumeName: pvc-1
      KubernetesCluster: dev
      Name: dev-dynamic-pvc-1
      ebs.csi.aws.com/cluster: "true"
      ebs.csi.aws.com/cluster-name: dev
      kubernetes.io/cluster/dev: owned
  - what: tag a new volume
    files: *tagging
    actions: [ec2:CreateTags]
    resources: *volume
    requestTags: *ours
    context: {ec2:CreateAction: CreateVolume}
  - what: tag a clone
    files: *tagging
    actions: [ec2:CreateTags]
    resources: *volume
    requestTags: *ours
    context: {ec2:CreateAction: CopyVolumes}
  - what: use its volume
    files: *cloud
    actions: &on-volumes
      - ec2:AttachVolume
      - ec2:CopyVolumes
      - ec2:CreateSnapshot
      - ec2:CreateTags
      - ec2:DeleteTags
      - ec2:DeleteVolume
      - ec2:DetachVolume
      - ec2:ModifyVolume
    resources: *volume
    resourceTags: *ours
  - what: attach to a node
    files: *cloud
    actions: [ec2:AttachVolume, ec2:DetachVolume]
    resources: &instance ["arn:aws:ec2:us-west-2:111122223333:instance/i-1"]
  - what: make a snapshot
    files: *tagging
    actions: [ec2:CreateSnapshot]
    resources: &snapshot ["arn:aws:ec2:us-west-2::snapshot/snap-1"]
    requestTags: &our-snapshot
      CSIVolumeSnapshotName: snapshot-1
      Name: dev-dynamic-snapshot-1
      ebs.csi.aws.com/cluster: "true"
      ebs.csi.aws.com/cluster-name: dev
      kubernetes.io/cluster/dev: owned
  - what: tag a new snapshot
    files: *tagging
    actions: [ec2:CreateTags]
    resources: *snapshot
    requestTags: *our-snapshot
    context: {ec2:CreateAction: CreateSnapshot}
  - what: use its snapshot
    files: *cloud
    actions: &on-snapshots
      [ec2:CreateVolume, ec2:DeleteSnapshot, ec2:EnableFastSnapshotRestores, ec2:LockSnapshot]
    resources: *snapshot
    resourceTags: *our-snapshot
forbidden:
  - what: another cluster's volume
    actions: *on-volumes
    resources: *volume
    resourceTags: &theirs {ebs.csi.aws.com/cluster: "true", kubernetes.io/cluster/other: owned}
  - what: an untagged volume
    actions: *on-volumes
    resources: *volume
  - what: another cluster's snapshot
    actions: *on-snapshots
    resources: *snapshot
    resourceTags: *theirs
  - what: claim another cluster's volume
    actions: [ec2:CreateTags]
    resources: *volume
    requestTags: *ours
    resourceTags: *theirs
  - what: make a volume for another cluster
    actions: [ec2:CreateVolume]
    resources: *volume
    requestTags: *theirs
  - what: the same, passed off as the dry run
    actions: [ec2:CreateVolume]
    resources: *volume
    requestTags: {<<: [*probe, *theirs]}
  - what: an instance in another region
    actions: [ec2:AttachVolume]
    resources: ["arn:aws:ec2:eu-west-1:111122223333:instance/i-1"]
    region: eu-west-1
withheld:
  - what: a StorageClass with a key of your own
    files: *cloud
    actions: [kms:CreateGrant, kms:GenerateDataKeyWithoutPlaintext]
    resources: ["arn:aws:kms:us-west-2:111122223333:key/own"]
exposed:
  - what: attach its own volume to any instance, since self-managed nodes may have no tag
    actions: [ec2:AttachVolume]
    resources: *instance
    resourceTags: {kubernetes.io/cluster/other: owned}
