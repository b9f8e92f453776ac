# Read from the source by a model.
# Which release Fargate's log router runs was not confirmed.
repository: fluent/fluent-bit
version: v4.2.2
values: {logStreamPrefix: fargate-}
needed:
  - what: send logs
    files: [plugins/out_cloudwatch_logs/cloudwatch_api.c]
    actions: &sending [logs:CreateLogStream, logs:PutLogEvents]
    resources: ["arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/dev/fargate:log-stream:fargate-kube.one"]
forbidden:
  - what: other groups
    actions: *sending
    resources:
      - "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/dev/cluster:log-stream:one"
      - "arn:aws:logs:us-west-2:111122223333:log-group:/aws/eks/other/fargate:log-stream:one"
