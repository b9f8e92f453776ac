# Read from the source by a model.
repository: kubernetes-sigs/aws-efs-csi-driver
version: v3.4.1
chartVersion: 4.4.1
values: {controller > tags > kubernetes.io/cluster/dev: owned}
needed:
  - what: look at an EFS file system
    files: &cloud [pkg/cloud/cloud.go]
    actions:
      - elasticfilesystem:DescribeAccessPoints
      - elasticfilesystem:DescribeFileSystems
      - elasticfilesystem:DescribeMountTargets
    resources: &efs ["arn:aws:elasticfilesystem:us-west-2:111122223333:file-system/fs-1"]
  - what: find an S3 file system
    files: *cloud
    actions: [s3files:ListFileSystems]
  - what: list its access points
    files: *cloud
    actions: [s3files:ListAccessPoints]
    resources: ["arn:aws:s3files:us-west-2:111122223333:file-system/fs-1/access-point/*"]
  - what: make an EFS access point
    files: &tagging [pkg/cloud/cloud.go, pkg/driver/controller.go]
    actions: [elasticfilesystem:CreateAccessPoint]
    resources: *efs
    requestTags: &ours {efs.csi.aws.com/cluster: "true", kubernetes.io/cluster/dev: owned}
  - what: tag it as it is made
    files: *tagging
    actions: [elasticfilesystem:TagResource]
    resources: *efs
    requestTags: *ours
    context: {elasticfilesystem:CreateAction: CreateAccessPoint}
  - what: delete it
    files: *cloud
    actions: [elasticfilesystem:DeleteAccessPoint]
    resources: &efs-point ["arn:aws:elasticfilesystem:us-west-2:111122223333:access-point/fsap-1"]
    resourceTags: *ours
  - what: make an S3 Files access point
    files: *tagging
    actions: [s3files:CreateAccessPoint]
    resources: &s3 ["arn:aws:s3files:us-west-2:111122223333:file-system/fs-1"]
    requestTags: *ours
  - what: tag it as it is made
    files: *tagging
    actions: [s3files:TagResource]
    resources: *s3
    requestTags: *ours
    context: {s3files:CreateAction: CreateAccessPoint}
  - what: delete it
    files: *cloud
    actions: [s3files:DeleteAccessPoint]
    resources: &s3-point ["arn:aws:s3files:us-west-2:111122223333:file-system/fs-1/access-point/fsap-1"]
    resourceTags: *ours
forbidden:
  - what: another cluster's EFS access point
    actions: [elasticfilesystem:DeleteAccessPoint]
    resources: *efs-point
    resourceTags: &theirs {efs.csi.aws.com/cluster: "true", kubernetes.io/cluster/other: owned}
  - what: another cluster's S3 Files access point
    actions: [s3files:DeleteAccessPoint]
    resources: *s3-point
    resourceTags: *theirs
  - what: claim an untagged EFS access point
    actions: [elasticfilesystem:TagResource]
    resources: *efs-point
    requestTags: *ours
  - what: claim an untagged S3 Files access point
    actions: [s3files:TagResource]
    resources: *s3-point
    requestTags: *ours
  - what: make an untagged access point, or delete the file system
    actions: [elasticfilesystem:CreateAccessPoint, elasticfilesystem:DeleteFileSystem]
    resources: *efs
withheld:
  - what: mount an S3 file system
    files: [docs/iam-policy-create.md]
    actions: [s3files:ClientMount, s3files:ClientWrite]
    resources: *s3
  - what: mount an EFS file system whose own policy asks for IAM, as deleteAccessPointRootDir does
    files: [pkg/driver/controller.go]
    actions: [elasticfilesystem:ClientMount]
    resources: *efs
  - what: a file system in another account
    files: *cloud
    actions: [sts:AssumeRole]
    resources: ["arn:aws:iam::444455556666:role/efs"]
