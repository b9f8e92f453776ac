# Read from the source by a model.
# The agent v1.300032.2 makes its calls through this fork, at the commit in its go.mod.
repository: amazon-contributing/opentelemetry-collector-contrib
version: ef547b1781c7
chartVersion: 0.0.11
values: {clusterName: dev}
needed:
  - what: describe the node
    files:
      - receiver/awscontainerinsightreceiver/internal/host/ebsvolume.go
      - receiver/awscontainerinsightreceiver/internal/host/ec2tags.go
    actions: [ec2:DescribeTags, ec2:DescribeVolumes]
  - what: send metrics as log events
    files: [internal/aws/cwlogs/cwlog_client.go]
    actions: [logs:CreateLogStream, logs:PutLogEvents]
    resources: ["arn:aws:logs:us-west-2:111122223333:log-group:/aws/containerinsights/dev/performance:log-stream:node"]
  - what: make the group again if it is gone
    files: [internal/aws/cwlogs/cwlog_client.go]
    actions: [logs:CreateLogGroup, logs:PutRetentionPolicy]
    resources: ["arn:aws:logs:us-west-2:111122223333:log-group:/aws/containerinsights/dev/performance:log-stream:"]
forbidden:
  - what: read or delete logs
    actions: [logs:DeleteLogGroup, logs:FilterLogEvents]
    resources: [&audit "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/other/cluster:log-stream:"]
exposed:
  - what: AWS's managed policy lets it write to any group, and shorten its retention
    actions: [logs:PutLogEvents, logs:PutRetentionPolicy]
    resources: [*audit]
