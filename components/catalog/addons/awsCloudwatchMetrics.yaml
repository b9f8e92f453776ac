description: Sends metrics to CloudWatch Container Insights.
repo: https://aws.github.io/eks-charts
chart: aws-cloudwatch-metrics
version: 0.0.11
namespace: amazon-cloudwatch
clouds: [aws]
# Its chart takes no annotations for its pods.
serviceAccounts: [{name: aws-cloudwatch-metrics}]
values:
  clusterName: <<aws.clusterName>>
  # It reads the instance's metadata, which nodes keep from other pods.
  hostNetwork: true
options:
  retentionDays:
    type: integer
    default: 90
    choices: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    description: How long CloudWatch keeps the logs.
aws:
  needsNodes: true
  replacesManagedAddon: amazon-cloudwatch-observability
  logGroup:
    name: /aws/containerinsights/<<aws.clusterName>>/performance
    retentionDays: <<options.retentionDays>>
  managedPolicies: [CloudWatchAgentServerPolicy]
