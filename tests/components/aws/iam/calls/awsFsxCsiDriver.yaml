# Read from the source by a model.
repository: kubernetes-sigs/aws-fsx-csi-driver
version: v1.9.0
chartVersion: 1.17.0
values: {controller > extraTags > kubernetes.io/cluster/dev: owned}
needed:
  - what: find file systems
    files: &cloud [pkg/cloud/cloud.go]
    actions: [fsx:DescribeFileSystems]
  - what: make one
    files: [pkg/cloud/cloud.go, pkg/driver/controller.go]
    actions: [fsx:CreateFileSystem, fsx:TagResource]
    resources: &file-system ["arn:aws:fsx:us-west-2:111122223333:file-system/fs-1"]
    requestTags: &ours {CSIVolumeName: pvc-1, kubernetes.io/cluster/dev: owned}
  - what: the same, if FSx counts the new tags as the resource's already
    files: *cloud
    actions: [fsx:CreateFileSystem, fsx:TagResource]
    resources: *file-system
    requestTags: *ours
    resourceTags: *ours
  - what: grow and delete it
    files: *cloud
    actions: &changes [fsx:DeleteFileSystem, fsx:UpdateFileSystem]
    resources: *file-system
    resourceTags: *ours
  - what: FSx makes its role, as the caller
    files: &install [docs/install.md]
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/fsx.amazonaws.com/AWSServiceRoleForAmazonFSx"]
    context: {iam:AWSServiceName: fsx.amazonaws.com}
  - what: FSx makes a role for a linked bucket, as the caller
    files: *install
    actions: &on-roles [iam:AttachRolePolicy, iam:CreateServiceLinkedRole, iam:PutRolePolicy]
    resources:
      - "arn:aws:iam::111122223333:role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/AWSServiceRoleForFSxS3Access_fs-1"
  - what: FSx looks into that bucket, as the caller
    files: *install
    actions: [s3:ListBucket]
    resources: ["arn:aws:s3:::dev-data"]
forbidden:
  - what: another cluster's file system
    actions: *changes
    resources: *file-system
    resourceTags: &theirs {CSIVolumeName: pvc-2, kubernetes.io/cluster/other: owned}
  - what: an untagged file system
    actions: [fsx:CreateFileSystem, fsx:DeleteFileSystem, fsx:UpdateFileSystem]
    resources: *file-system
  - what: claim another cluster's file system, to delete it next
    actions: [fsx:TagResource]
    resources: *file-system
    requestTags: *ours
    resourceTags: *theirs
  - what: give itself rights
    actions: *on-roles
    resources: ["arn:aws:iam::111122223333:role/dev-aws-fsx-csi-driver"]
  - what: another bucket
    actions: [s3:ListBucket]
    resources: ["arn:aws:s3:::other-data"]
exposed:
  - what: claim a file system that no driver made, which FSx does not tell from a new one
    actions: [fsx:TagResource]
    resources: *file-system
    requestTags: *ours
