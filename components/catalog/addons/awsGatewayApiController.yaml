description: VPC Lattice for the Gateway API, whose CRDs you install yourself.
repo: oci://public.ecr.aws/aws-application-networking-k8s
chart: aws-gateway-controller-chart
version: v2.1.3
namespace: aws-application-networking-system
clouds: [aws]
wave: -2
serviceAccounts: [{name: gateway-api-controller, podAnnotations: deployment.annotations}]
values:
  awsRegion: <<aws.region>>
  awsAccountId: <<aws.accountId>>
  clusterName: <<aws.clusterName>>
  clusterVpcId: <<aws.vpcId>>
# Its chart makes a new CA at each render.
ignoreDifferences:
  - {kind: Secret, name: webhook-cert, jsonPointers: [/data], unless: webhookTLS.caCert}
  - group: admissionregistration.k8s.io
    kind: MutatingWebhookConfiguration
    jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]
    unless: webhookTLS.caCert
options:
  accessLogBucketArns:
    type: list
    pattern: arn:.+
    default: ["arn:<<aws.partition>>:s3:::<<aws.clusterName>>-access-logs*"]
    description: The ARNs of the buckets whose policy it may change, to have access logs delivered there.
  admitLattice:
    type: boolean
    default: <<aws.fromScratch>>
    description: Adds a rule to the nodes' security groups that lets VPC Lattice reach the pods, over TCP and IPv4.
aws:
  nodeIngress: {service: vpc-lattice, enabled: <<options.admitLattice>>}
  statements:
    # Service networks are shared between clusters and accounts, so no tag can limit these.
    - resources: ["*"]
      conditions:
        StringEquals: {aws:RequestedRegion: <<aws.region>>}
      actions:
        - acm:ListCertificates
        - ec2:DescribeSecurityGroups
        - ec2:DescribeSubnets
        - ec2:DescribeTags
        - ec2:DescribeVpcs
        - firehose:TagDeliveryStream
        - logs:CreateLogDelivery
        - logs:DeleteLogDelivery
        - logs:DescribeLogGroups
        - logs:DescribeResourcePolicies
        - logs:GetLogDelivery
        - logs:ListLogDeliveries
        - logs:PutResourcePolicy
        - logs:UpdateLogDelivery
        - tag:GetResources
        - tag:TagResources
        - tag:UntagResources
        - vpc-lattice:*
    - actions: [iam:CreateServiceLinkedRole]
      resources: ["*"]
      conditions:
        StringEquals: {iam:AWSServiceName: [delivery.logs.amazonaws.com, vpc-lattice.amazonaws.com]}
    - when: [accessLogBucketArns]
      actions: [s3:GetBucketPolicy, s3:PutBucketPolicy]
      resources: [<<options.accessLogBucketArns>>]
