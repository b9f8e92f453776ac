# Read from the source by a model.
# The plugin makes the calls. This is the default of `pluginImage`.
repository: vmware-tanzu/velero-plugin-for-aws
version: v1.13.2
chartVersion: 12.1.0
values: {credentials > useSecret: false}
needed:
  - what: list the backups in a bucket that was made for it
    files: &store [velero-plugin-for-aws/object_store.go]
    only: defaults
    actions: [s3:ListBucket]
    resources: ["arn:aws:s3:::dev-velero-755b22df"]
  - what: write, read and delete them
    files: *store
    only: defaults
    actions: &on-objects [s3:AbortMultipartUpload, s3:DeleteObject, s3:GetObject, s3:PutObject, s3:PutObjectTagging]
    resources: ["arn:aws:s3:::dev-velero-755b22df/dev/backups/one/one.tar.gz"]
  - what: list the backups in a bucket that was given
    files: *store
    only: options
    actions: [s3:ListBucket]
    resources: ["arn:aws:s3:::given"]
  - what: write, read and delete them
    files: *store
    only: options
    actions: *on-objects
    resources: ["arn:aws:s3:::given/dev/backups/one/one.tar.gz"]
  - what: read tags, to copy them
    files: &snapshotter [velero-plugin-for-aws/volume_snapshotter.go]
    actions: [ec2:DescribeSnapshots, ec2:DescribeVolumes]
  - what: back a volume up, and restore it
    files: *snapshotter
    actions: [ec2:CreateSnapshot, ec2:CreateVolume]
    resources: [&snapshot "arn:aws:ec2:us-west-2::snapshot/snap-1", &volume "arn:aws:ec2:us-west-2:111122223333:volume/vol-1"]
  - what: give the snapshot its own tags and the volume's
    files: *snapshotter
    actions: [ec2:CreateTags]
    resources: [*snapshot]
    requestTags: &ours {KubernetesCluster: dev, kubernetes.io/cluster/dev: owned, velero.io/backup: one}
    context: {ec2:CreateAction: CreateSnapshot}
  - what: give the restored volume the snapshot's
    files: *snapshotter
    actions: [ec2:CreateTags]
    resources: [*volume]
    requestTags: *ours
    context: {ec2:CreateAction: CreateVolume}
  - what: expire a backup
    files: *snapshotter
    actions: &expiring [ec2:DeleteSnapshot]
    resources: [*snapshot]
    resourceTags: *ours
  - what: of a volume that was made by hand
    files: *snapshotter
    actions: *expiring
    resources: [*snapshot]
    resourceTags: {velero.io/backup: one}
  - what: of a volume that was taken over from another cluster, and tagged for this one
    files: *snapshotter
    actions: *expiring
    resources: [*snapshot]
    resourceTags: {<<: *ours, KubernetesCluster: other}
  - what: of an earlier cluster, whose bucket it was given
    files: *snapshotter
    only: options
    actions: *expiring
    resources: [*snapshot]
    resourceTags: &theirs {KubernetesCluster: other, kubernetes.io/cluster/other: owned, velero.io/backup: one}
forbidden:
  - what: another bucket
    actions: [s3:ListBucket]
    resources: ["arn:aws:s3:::other-velero-755b22df"]
  - what: its objects
    actions: *on-objects
    resources: ["arn:aws:s3:::other-velero-755b22df/other/backups/one/one.tar.gz"]
  - what: expire another cluster's backup
    only: defaults
    actions: *expiring
    resources: [*snapshot]
    resourceTags: *theirs
  - what: delete a snapshot that is no backup
    actions: *expiring
    resources: [*snapshot]
    resourceTags: {kubernetes.io/cluster/dev: owned}
  - what: mark one as a backup
    actions: [ec2:CreateTags]
    resources: [*snapshot]
    requestTags: *ours
  - what: delete a volume
    actions: [ec2:DeleteVolume]
    resources: [*volume]
    resourceTags: *ours
  - what: a volume in another region
    actions: [ec2:CreateSnapshot]
    resources: ["arn:aws:ec2:eu-west-1:111122223333:volume/vol-1"]
    region: eu-west-1
exposed:
  - what: copy any volume of the region, since volumes that were made by hand have no tag
    actions: [ec2:CreateSnapshot]
    resources: [*volume]
    resourceTags: {kubernetes.io/cluster/other: owned}
  - what: with a given bucket, delete other clusters' backups in it
    only: options
    actions: [s3:DeleteObject]
    resources: ["arn:aws:s3:::given/other/backups/one/one.tar.gz"]
  - what: and the snapshots of any cluster's backups
    only: options
    actions: *expiring
    resources: [*snapshot]
    resourceTags: *theirs
