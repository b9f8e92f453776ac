# Read from the source by a model.
repository: aws/aws-application-networking-k8s
version: v2.1.3
chartVersion: v2.1.3
values: {clusterName: dev, awsRegion: us-west-2}
needed:
  - what: look things up
    files: [pkg/aws/services/acm.go, pkg/aws/services/tagging.go, pkg/aws/services/vpclattice.go]
    actions:
      - acm:ListCertificates
      - tag:GetResources
      - vpc-lattice:ListAccessLogSubscriptions
      - vpc-lattice:ListListeners
      - vpc-lattice:ListRules
      - vpc-lattice:ListServiceNetworkServiceAssociations
      - vpc-lattice:ListServiceNetworkVpcAssociations
      - vpc-lattice:ListServiceNetworks
      - vpc-lattice:ListTagsForResource
      - vpc-lattice:ListTargetGroups
  - what: change tags
    files: [pkg/aws/services/tagging.go]
    actions: [tag:TagResources, tag:UntagResources, vpc-lattice:TagResource, vpc-lattice:UntagResource]
  - what: a service network
    files: [pkg/deploy/lattice/service_network_manager.go, pkg/deploy/lattice/iamauthpolicy_manager.go]
    actions:
      - vpc-lattice:CreateServiceNetwork
      - vpc-lattice:CreateServiceNetworkServiceAssociation
      - vpc-lattice:CreateServiceNetworkVpcAssociation
      - vpc-lattice:DeleteServiceNetwork
      - vpc-lattice:UpdateServiceNetwork
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:servicenetwork/sn-1"]
  - what: its link to the VPC
    files: [pkg/deploy/lattice/service_network_manager.go]
    actions:
      - vpc-lattice:DeleteServiceNetworkVpcAssociation
      - vpc-lattice:GetServiceNetworkVpcAssociation
      - vpc-lattice:UpdateServiceNetworkVpcAssociation
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:servicenetworkvpcassociation/snva-1"]
  - what: a service
    files: [pkg/deploy/lattice/service_manager.go, pkg/deploy/lattice/iamauthpolicy_manager.go]
    actions:
      - vpc-lattice:CreateService
      - vpc-lattice:DeleteAuthPolicy
      - vpc-lattice:DeleteService
      - vpc-lattice:PutAuthPolicy
      - vpc-lattice:UpdateService
    resources: &service ["arn:aws:vpc-lattice:us-west-2:111122223333:service/svc-1"]
  - what: its link to a network
    files: [pkg/deploy/lattice/service_manager.go]
    actions: [vpc-lattice:DeleteServiceNetworkServiceAssociation]
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:servicenetworkserviceassociation/snsa-1"]
  - what: a listener
    files: [pkg/deploy/lattice/listener_manager.go]
    actions: [vpc-lattice:CreateListener, vpc-lattice:DeleteListener, vpc-lattice:GetListener, vpc-lattice:UpdateListener]
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:service/svc-1/listener/listener-1"]
  - what: a rule
    files: [pkg/deploy/lattice/rule_manager.go]
    actions: [vpc-lattice:CreateRule, vpc-lattice:DeleteRule, vpc-lattice:GetRule, vpc-lattice:UpdateRule]
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:service/svc-1/listener/listener-1/rule/rule-1"]
  - what: a target group
    files: [pkg/deploy/lattice/target_group_manager.go, pkg/deploy/lattice/targets_manager.go]
    actions:
      - vpc-lattice:CreateTargetGroup
      - vpc-lattice:DeleteTargetGroup
      - vpc-lattice:DeregisterTargets
      - vpc-lattice:GetTargetGroup
      - vpc-lattice:ListTargets
      - vpc-lattice:RegisterTargets
      - vpc-lattice:UpdateTargetGroup
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:targetgroup/tg-1"]
  - what: access logs
    files: [pkg/deploy/lattice/access_log_subscription_manager.go]
    actions:
      - vpc-lattice:CreateAccessLogSubscription
      - vpc-lattice:DeleteAccessLogSubscription
      - vpc-lattice:GetAccessLogSubscription
      - vpc-lattice:UpdateAccessLogSubscription
    resources: ["arn:aws:vpc-lattice:us-west-2:111122223333:accesslogsubscription/als-1"]
  - what: Lattice sets up their delivery, as the caller
    files: &recommended [files/controller-installation/recommended-inline-policy.json]
    actions: [logs:CreateLogDelivery, logs:DeleteLogDelivery, logs:GetLogDelivery, logs:UpdateLogDelivery]
  - what: and opens the bucket to it
    files: *recommended
    actions: &on-buckets [s3:GetBucketPolicy, s3:PutBucketPolicy]
    resources: ["arn:aws:s3:::dev-access-logs"]
  - what: Lattice makes its role, as the caller
    files: *recommended
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/vpc-lattice.amazonaws.com/AWSServiceRoleForVpcLattice"]
    context: {iam:AWSServiceName: vpc-lattice.amazonaws.com}
forbidden:
  - what: a service in another region
    actions: [vpc-lattice:DeleteService]
    resources: ["arn:aws:vpc-lattice:eu-west-1:111122223333:service/svc-1"]
    region: eu-west-1
  - what: other buckets
    actions: *on-buckets
    resources: ["arn:aws:s3:::dev-velero-755b22df", "arn:aws:s3:::other-access-logs"]
  - what: another service's role
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS"]
    context: {iam:AWSServiceName: rds.amazonaws.com}
exposed:
  - what: another cluster's service, since the controller can be told to take one over
    actions: [vpc-lattice:DeleteService, vpc-lattice:PutAuthPolicy]
    resources: *service
    resourceTags: {application-networking.k8s.aws/ManagedBy: 111122223333/other/vpc-2}
