# Read from the source by a model.
repository: aws/aws-node-termination-handler
version: v1.25.6
chartVersion: 0.27.6
values: {enableSqsTerminationDraining: true}
needed:
  - what: read its queue
    files: &monitor [pkg/monitor/sqsevent/sqs-monitor.go]
    actions: &on-queues [sqs:DeleteMessage, sqs:ReceiveMessage]
    resources: ["arn:aws:sqs:us-west-2:111122223333:dev-aws-node-termination-handler"]
  - what: find an event's node
    files: *monitor
    actions: [ec2:DescribeInstances]
  - what: read a hook's timeout, with heartbeatInterval set
    files: [pkg/monitor/sqsevent/asg-lifecycle-event.go]
    actions: [autoscaling:DescribeLifecycleHooks]
  - what: hold an instance of the cluster's while it drains, and let it go
    files: &hooks [pkg/monitor/sqsevent/asg-lifecycle-event.go, pkg/monitor/sqsevent/sqs-monitor.go]
    actions: &on-groups [autoscaling:CompleteLifecycleAction, autoscaling:RecordLifecycleActionHeartbeat]
    resources: &group ["arn:aws:autoscaling:us-west-2:111122223333:autoScalingGroup:1:autoScalingGroupName/given"]
    resourceTags: {kubernetes.io/cluster/dev: owned}
  - what: the same, in a group that was given
    files: *hooks
    only: options
    actions: *on-groups
    resources: *group
    resourceTags: &managed {aws-node-termination-handler/managed: "true"}
forbidden:
  - what: other queues
    actions: *on-queues
    resources:
      - "arn:aws:sqs:us-west-2:111122223333:dev-karpenter"
      - "arn:aws:sqs:us-west-2:111122223333:other-aws-node-termination-handler"
  - what: another cluster's group
    actions: *on-groups
    resources: &other ["arn:aws:autoscaling:us-west-2:111122223333:autoScalingGroup:2:autoScalingGroupName/other"]
    resourceTags: {kubernetes.io/cluster/other: owned}
  - what: a tagged group, when none was given
    only: defaults
    actions: *on-groups
    resources: *other
    resourceTags: *managed
exposed:
  - what: a group that was given to another cluster's handler, since the tag names no cluster
    only: options
    actions: [autoscaling:CompleteLifecycleAction]
    resources: *other
    resourceTags: *managed
