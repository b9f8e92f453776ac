description: Backups of the cluster's objects to a bucket, and of its volumes to snapshots.
repo: https://vmware-tanzu.github.io/helm-charts/
chart: velero
version: 12.1.0
namespace: velero
clouds: [aws, aks]
serviceAccounts: [{name: velero-server, path: serviceAccount.server, podAnnotations: podAnnotations}]
options:
  bucket:
    pattern: "[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"
    description: The name of a bucket to use, in place of a new one.
  prefix:
    default: <<aws.clusterName>>
    description: The folder of the bucket that holds the backups.
  forceDestroy:
    type: boolean
    clouds: [aws]
    description: Lets a bucket that was made here be deleted while it holds backups.
  pluginImage:
    default: velero/velero-plugin-for-aws:v1.13.2
    description: Velero's plugin for AWS.
handoff:
  bucketPrefix: <<options.prefix>>
flatKeys: {bucketName: backup_s3_bucket_name, bucketPrefix: backup_s3_bucket_prefix}
cases:
  # Restored volumes then get this cluster's tag, without which its EBS driver may not attach them.
  - when: [aws]
    since: 10.0.0
    values:
      configuration:
        extraEnvVars: [{name: AWS_CLUSTER_NAME, value: <<aws.clusterName>>}]
aws:
  bucket: {existing: <<options.bucket>>, forceDestroy: <<options.forceDestroy>>}
  values:
    credentials: {useSecret: false}
    initContainers:
      - name: velero-plugin-for-aws
        image: <<options.pluginImage>>
        volumeMounts: [{name: plugins, mountPath: /target}]
    configuration:
      backupStorageLocation:
        - name: default
          provider: aws
          bucket: <<addon.bucketName>>
          prefix: <<options.prefix>>
          config: {region: <<aws.region>>}
      volumeSnapshotLocation:
        - name: default
          provider: aws
          config: {region: <<aws.region>>}
  statements:
    - actions: [s3:ListBucket]
      resources: [bucket]
    - resources: [objects]
      actions:
        - s3:AbortMultipartUpload
        - s3:DeleteObject
        - s3:GetObject
        - s3:ListMultipartUploadParts
        - s3:PutObject
        - s3:PutObjectTagging
    - actions: [ec2:DescribeSnapshots, ec2:DescribeVolumes]
      resources: ["*"]
    # A restore starts from a snapshot of another cluster's, so these cannot be limited to this one's tag.
    - actions: [ec2:CreateSnapshot, ec2:CreateVolume]
      resources: &storage
        - &snapshots "arn:<<aws.partition>>:ec2:<<aws.region>>:*:snapshot/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:volume/*"
    - actions: [ec2:CreateTags]
      resources: *storage
      conditions:
        StringEquals: {ec2:CreateAction: [CreateSnapshot, CreateVolume]}
    # A snapshot has its volume's tags: this cluster's, or no cluster's if the volume was made by hand.
    - actions: [ec2:DeleteSnapshot]
      resources: [*snapshots]
      conditions:
        "Null": &backups {aws:ResourceTag/velero.io/backup: "false"}
        StringEquals: {aws:ResourceTag/kubernetes.io/cluster/<<aws.clusterName>>: owned}
    - actions: [ec2:DeleteSnapshot]
      resources: [*snapshots]
      conditions:
        "Null": *backups
        StringEqualsIfExists: {aws:ResourceTag/KubernetesCluster: <<aws.clusterName>>}
    # A given bucket may hold an earlier cluster's backups, which this one then expires.
    - when: [bucket]
      actions: [ec2:DeleteSnapshot]
      resources: [*snapshots]
      conditions:
        "Null": *backups
aks:
  options:
    storageAccount:
      pattern: "[a-z0-9]{3,24}"
      description: The name of a storage account that exists, in the cluster's subscription.
    storageResourceGroup:
      pattern: '[\w().-]{0,89}[\w()-]'
      default: <<azure.resourceGroup>>
      description: The resource group of the storage account.
    bucket:
      pattern: "[a-z0-9][a-z0-9-]{1,61}[a-z0-9]"
      default: velero
      description: The name of a blob container that exists in it.
    prefix:
      default: <<azure.resourceGroup>>-<<azure.clusterName>>
      description: The folder of the container that holds the backups.
    pluginImage:
      default: velero/velero-plugin-for-microsoft-azure:v1.14.4
      description: Velero's plugin for Azure.
  needsOneOf: [storageAccount]
  roles:
    - id: ba92f5b4-2d11-453d-a403-e96b0029c9fe # Storage Blob Data Contributor
      scope: &account /subscriptions/<<azure.subscriptionId>>/resourceGroups/<<options.storageResourceGroup>>/providers/Microsoft.Storage/storageAccounts/<<options.storageAccount>>
    - id: acdd72a7-3385-48ef-bd42-f606fba81ae7 # Reader
      scope: *account
    - id: 7efff54f-a5b4-42b5-a1c5-5411624893ce # Disk Snapshot Contributor
      scope: &nodes /subscriptions/<<azure.subscriptionId>>/resourceGroups/<<azure.nodeResourceGroup>>
    - id: b50d9833-a0cb-478e-945f-707fcc997c13 # Disk Restore Operator
      scope: *nodes
  values:
    podLabels: {azure.workload.identity/use: "true"}
    nodeAgent:
      podLabels: {azure.workload.identity/use: "true"}
    credentials:
      secretContents:
        # It holds no secret. The group is the one with the disks.
        cloud: |
          AZURE_SUBSCRIPTION_ID=<<azure.subscriptionId>>
          AZURE_RESOURCE_GROUP=<<azure.nodeResourceGroup>>
          AZURE_CLOUD_NAME=<<azure.cloudName>>
    initContainers:
      - name: velero-plugin-for-microsoft-azure
        image: <<options.pluginImage>>
        volumeMounts: [{name: plugins, mountPath: /target}]
    configuration:
      backupStorageLocation:
        - name: default
          provider: azure
          bucket: <<options.bucket>>
          prefix: <<options.prefix>>
          config:
            useAAD: "true"
            subscriptionId: <<azure.subscriptionId>>
            resourceGroup: <<options.storageResourceGroup>>
            storageAccount: <<options.storageAccount>>
      volumeSnapshotLocation:
        - name: default
          provider: azure
          config: {incremental: "true"}
