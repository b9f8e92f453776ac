description: Sends containers' logs to CloudWatch.
repo: https://aws.github.io/eks-charts
chart: aws-for-fluent-bit
version: 0.2.0
namespace: kube-system
clouds: [aws]
wave: -1
serviceAccounts: [{name: aws-for-fluent-bit, podAnnotations: annotations}]
values:
  cloudWatchLogs:
    region: <<aws.region>>
    logGroupName: <<addon.logGroupName>>
    autoCreateGroup: false
options:
  retentionDays:
    type: integer
    default: 90
    choices: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    description: How long CloudWatch keeps the logs.
  objectArns:
    type: list
    pattern: arn:.+
    description: The ARNs of S3 objects that it may write, if your values add that output.
aws:
  needsNodes: true
  logGroup: {name: /aws/eks/<<aws.clusterName>>/containers, retentionDays: <<options.retentionDays>>}
  statements:
    - actions: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents, logs:PutRetentionPolicy]
      resources: [logGroup]
    - when: [objectArns]
      actions: [s3:PutObject]
      resources: [<<options.objectArns>>]
