# Read from the source by a model.
# The chart runs AWS's build 3.2.1, which holds this release.
repository: fluent/fluent-bit
version: v4.2.2
chartVersion: 0.2.0
values: {cloudWatchLogs > autoCreateGroup: false}
needed:
  - what: send logs
    files: [plugins/out_cloudwatch_logs/cloudwatch_api.c]
    actions: [logs:CreateLogStream, logs:PutLogEvents]
    resources: ["arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/dev/containers:log-stream:fluentbit-kube.one"]
  - what: write to a given bucket, whole or in parts
    files: [plugins/out_s3/s3.c]
    only: options
    actions: [s3:PutObject]
    resources: &given ["arn:aws:s3:::given/logs/one"]
forbidden:
  - what: other groups
    actions: [logs:CreateLogStream, logs:PutLogEvents, logs:PutRetentionPolicy]
    resources:
      - "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/dev/cluster:log-stream:one"
      - "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/dev/containers-2:log-stream:one"
      - "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/other/containers:log-stream:one"
  - what: other objects
    actions: [s3:PutObject]
    resources: ["arn:aws:s3:::given/state/one", "arn:aws:s3:::other/logs/one"]
  - what: a bucket that was not given
    only: defaults
    actions: [s3:PutObject]
    resources: *given
