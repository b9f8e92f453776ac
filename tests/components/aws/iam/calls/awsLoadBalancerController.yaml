# Read from the source by a model.
repository: kubernetes-sigs/aws-load-balancer-controller
version: v3.5.0
chartVersion: 3.5.0
values: {clusterName: dev, vpcId: vpc-00000000000000000}
needed:
  - what: look at the network
    files: [pkg/aws/services/ec2.go]
    actions:
      - ec2:DescribeAvailabilityZones
      - ec2:DescribeInstances
      - ec2:DescribeNetworkInterfaces
      - ec2:DescribeRouteTables
      - ec2:DescribeSecurityGroups
      - ec2:DescribeSubnets
      - ec2:DescribeVpcs
  - what: look at load balancers
    files: [pkg/aws/services/elbv2.go]
    actions:
      - elasticloadbalancing:DescribeCapacityReservation
      - elasticloadbalancing:DescribeListenerAttributes
      - elasticloadbalancing:DescribeListenerCertificates
      - elasticloadbalancing:DescribeListeners
      - elasticloadbalancing:DescribeLoadBalancerAttributes
      - elasticloadbalancing:DescribeLoadBalancers
      - elasticloadbalancing:DescribeRules
      - elasticloadbalancing:DescribeTags
      - elasticloadbalancing:DescribeTargetGroupAttributes
      - elasticloadbalancing:DescribeTargetGroups
      - elasticloadbalancing:DescribeTargetHealth
      - elasticloadbalancing:DescribeTrustStores
  - what: find certificates
    files: [pkg/certs/cert_discovery.go]
    actions: [acm:ListCertificates]
  - what: read one
    files: [pkg/certs/cert_discovery.go]
    actions: [acm:DescribeCertificate]
    resources: &certificate ["arn:aws:acm:us-west-2:111122223333:certificate/1"]

  - what: make a security group
    files: &groups [pkg/deploy/ec2/security_group_manager.go, pkg/networking/backend_sg_provider.go]
    actions: [ec2:CreateSecurityGroup]
    resources: &group ["arn:aws:ec2:us-west-2:111122223333:security-group/sg-1"]
    requestTags: &backend {elbv2.k8s.aws/cluster: dev, elbv2.k8s.aws/resource: backend-sg}
  - what: in its VPC
    files: *groups
    actions: [ec2:CreateSecurityGroup]
    resources: [&vpc "arn:aws:ec2:us-west-2:111122223333:vpc/vpc-00000000000000000"]
  - what: tag it as it is made
    files: *groups
    actions: [ec2:CreateTags]
    resources: *group
    requestTags: *backend
    context: {ec2:CreateAction: CreateSecurityGroup}
  - what: retag and delete it
    files: *groups
    actions: &on-groups [ec2:CreateTags, ec2:DeleteSecurityGroup, ec2:DeleteTags]
    resources: *group
    resourceTags: *backend
  - what: open the nodes' group
    files: [pkg/networking/security_group_manager.go]
    actions: &on-rules [ec2:AuthorizeSecurityGroupIngress, ec2:RevokeSecurityGroupIngress]
    resources: *group
    resourceTags: {kubernetes.io/cluster/dev: owned}
    context: {ec2:Vpc: *vpc}

  - what: Elastic Load Balancing makes its role, as the caller
    files: [docs/install/iam_policy.json]
    actions: [iam:CreateServiceLinkedRole]
    resources:
      - "arn:aws:iam::111122223333:role/aws-service-role/elasticloadbalancing.amazonaws.com/AWSServiceRoleForElasticLoadBalancing"
    context: {iam:AWSServiceName: elasticloadbalancing.amazonaws.com}
  - what: make a load balancer
    files: &balancer-files [pkg/deploy/elbv2/load_balancer_manager.go, pkg/deploy/tracking/provider.go]
    actions: [elasticloadbalancing:CreateLoadBalancer]
    resources: &balancer ["arn:aws:elasticloadbalancing:us-west-2:111122223333:loadbalancer/app/k8s-shop/1"]
    requestTags: &ours {elbv2.k8s.aws/cluster: dev, ingress.k8s.aws/stack: shop/web, ingress.k8s.aws/resource: one}
  - what: tag it as it is made
    files: *balancer-files
    actions: [elasticloadbalancing:AddTags]
    resources: *balancer
    requestTags: *ours
    context: {elasticloadbalancing:CreateAction: CreateLoadBalancer}
  - what: change and delete it
    files: [pkg/deploy/elbv2]
    actions: &on-balancers
      - elasticloadbalancing:AddTags
      - elasticloadbalancing:CreateListener
      - elasticloadbalancing:DeleteLoadBalancer
      - elasticloadbalancing:ModifyCapacityReservation
      - elasticloadbalancing:ModifyIpPools
      - elasticloadbalancing:ModifyLoadBalancerAttributes
      - elasticloadbalancing:RemoveTags
      - elasticloadbalancing:SetIpAddressType
      - elasticloadbalancing:SetSecurityGroups
      - elasticloadbalancing:SetSubnets
    resources: *balancer
    resourceTags: *ours
  - what: make a target group
    files: &target-files [pkg/deploy/elbv2/target_group_manager.go]
    actions: [elasticloadbalancing:CreateTargetGroup]
    resources: &targets ["arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/k8s-shop/1"]
    requestTags: *ours
  - what: tag it as it is made
    files: *target-files
    actions: [elasticloadbalancing:AddTags]
    resources: *targets
    requestTags: *ours
    context: {elasticloadbalancing:CreateAction: CreateTargetGroup}
  - what: change and delete it
    files: [pkg/deploy/elbv2]
    actions: &on-targets
      - elasticloadbalancing:AddTags
      - elasticloadbalancing:DeleteTargetGroup
      - elasticloadbalancing:ModifyTargetGroup
      - elasticloadbalancing:ModifyTargetGroupAttributes
      - elasticloadbalancing:RemoveTags
    resources: *targets
    resourceTags: *ours
  - what: fill a group that a TargetGroupBinding names
    files: [pkg/targetgroupbinding/targets_manager.go]
    actions: &registering [elasticloadbalancing:DeregisterTargets, elasticloadbalancing:RegisterTargets]
    resources: *targets
  - what: tag a listener as it is made
    files: &listener-files [pkg/deploy/elbv2/listener_manager.go, pkg/deploy/elbv2/listener_rule_manager.go]
    actions: [elasticloadbalancing:AddTags]
    resources: &listener ["arn:aws:elasticloadbalancing:us-west-2:111122223333:listener/app/k8s-shop/1/2"]
    requestTags: *ours
    context: {elasticloadbalancing:CreateAction: CreateListener}
  - what: change and delete it
    files: *listener-files
    actions: &on-listeners
      - elasticloadbalancing:AddListenerCertificates
      - elasticloadbalancing:AddTags
      - elasticloadbalancing:CreateRule
      - elasticloadbalancing:DeleteListener
      - elasticloadbalancing:ModifyListener
      - elasticloadbalancing:ModifyListenerAttributes
      - elasticloadbalancing:RemoveListenerCertificates
      - elasticloadbalancing:RemoveTags
    resources: *listener
    resourceTags: *ours
  - what: the same, with the gate ListenerRulesTagging off
    files: [pkg/deploy/elbv2/listener_manager.go, pkg/deploy/elbv2/listener_attributes_reconciler.go]
    actions: *on-listeners
    resources: *listener
  - what: tag a rule as it is made
    files: *listener-files
    actions: [elasticloadbalancing:AddTags]
    resources: &rule ["arn:aws:elasticloadbalancing:us-west-2:111122223333:listener-rule/app/k8s-shop/1/2/3"]
    requestTags: *ours
    context: {elasticloadbalancing:CreateAction: CreateRule}
  - what: change and delete it
    files: *listener-files
    actions: [elasticloadbalancing:DeleteRule, elasticloadbalancing:ModifyRule]
    resources: *rule
    resourceTags: *ours
  - what: order rules
    files: *listener-files
    actions: [elasticloadbalancing:SetRulePriorities]
    resources: *rule

  - what: find a firewall by name, for the annotation wafv2-acl-name
    files: [pkg/ingress/model_builder.go]
    actions: [wafv2:ListWebACLs]
  - what: put a firewall in front
    files: [pkg/deploy/wafv2/web_acl_association_manager.go]
    actions: [wafv2:AssociateWebACL, wafv2:DisassociateWebACL, wafv2:GetWebACLForResource]
    resources: *balancer
  - what: or a classic one
    files: [pkg/deploy/wafregional/web_acl_association_manager.go]
    actions: [waf-regional:AssociateWebACL, waf-regional:DisassociateWebACL, waf-regional:GetWebACLForResource]
    resources: *balancer
  - what: protect with Shield
    files: &shield [pkg/deploy/shield/protection_manager.go]
    actions: [shield:CreateProtection, shield:GetSubscriptionState]
    region: us-east-1
  - what: end that
    files: *shield
    actions: [shield:DeleteProtection, shield:DescribeProtection]
    resources: ["arn:aws:shield::111122223333:protection/1"]
    region: us-east-1

  - what: Global Accelerator makes its role, as the caller
    files: [docs/install/aga_controller_iam_policy.json]
    only: options
    actions: [iam:CreateServiceLinkedRole]
    resources:
      - "arn:aws:iam::111122223333:role/aws-service-role/globalaccelerator.amazonaws.com/AWSServiceRoleForGlobalAccelerator"
    context: {iam:AWSServiceName: globalaccelerator.amazonaws.com}
  - what: find accelerators
    files: &accelerators [pkg/deploy/aga]
    only: options
    actions: [tag:GetResources]
  - what: make one
    files: *accelerators
    only: options
    actions: [globalaccelerator:CreateAccelerator]
    requestTags: &our-accelerator
      aga.k8s.aws/resource: GlobalAccelerator
      aga.k8s.aws/stack: shop/web
      elbv2.k8s.aws/cluster: dev
      elbv2.k8s.aws/cluster-region: us-west-2
  - what: tag it as it is made
    files: *accelerators
    only: options
    actions: [globalaccelerator:TagResource]
    resources: &accelerator ["arn:aws:globalaccelerator::111122223333:accelerator/1"]
    requestTags: *our-accelerator
  - what: read it
    files: *accelerators
    only: options
    actions: [globalaccelerator:DescribeAccelerator, globalaccelerator:ListListeners, globalaccelerator:ListTagsForResource]
    resources: *accelerator
  - what: change and delete it
    files: *accelerators
    only: options
    actions: &on-accelerators
      - globalaccelerator:CreateListener
      - globalaccelerator:DeleteAccelerator
      - globalaccelerator:TagResource
      - globalaccelerator:UntagResource
      - globalaccelerator:UpdateAccelerator
    resources: *accelerator
    resourceTags: *our-accelerator
  - what: its listener, which the project's own policy also takes to have the accelerator's tags
    files: *accelerators
    only: options
    actions:
      - globalaccelerator:CreateEndpointGroup
      - globalaccelerator:DeleteListener
      - globalaccelerator:ListEndpointGroups
      - globalaccelerator:UpdateListener
    resources: ["arn:aws:globalaccelerator::111122223333:accelerator/1/listener/2"]
    resourceTags: *our-accelerator
  - what: its endpoint group, likewise
    files: *accelerators
    only: options
    actions:
      - globalaccelerator:AddEndpoints
      - globalaccelerator:DeleteEndpointGroup
      - globalaccelerator:RemoveEndpoints
      - globalaccelerator:UpdateEndpointGroup
    resources: ["arn:aws:globalaccelerator::111122223333:accelerator/1/listener/2/endpoint-group/3"]
    resourceTags: *our-accelerator

  - what: request a certificate
    files: &certificates [pkg/deploy/acm/certificate_manager.go]
    only: options
    actions: [acm:RequestCertificate]
    requestTags: *ours
  - what: tag it as it is made
    files: *certificates
    only: options
    actions: [acm:AddTagsToCertificate]
    resources: *certificate
    requestTags: *ours
  - what: find and delete it
    files: [pkg/deploy/acm/certificate_manager.go, pkg/aws/services/acm.go]
    only: options
    actions: [acm:DeleteCertificate, acm:ListTagsForCertificate]
    resources: *certificate
    resourceTags: *ours
  - what: find its zone
    files: [pkg/aws/services/route53.go]
    only: options
    actions: [route53:ListHostedZones]
  - what: write the record that validates it
    files: *certificates
    only: options
    actions: [route53:ChangeResourceRecordSets]
    resources: &zone ["arn:aws:route53:::hostedzone/ZGIVEN"]
    context: &validation
      route53:ChangeResourceRecordSetsNormalizedRecordNames: [_0a1b.shop.given.example.com]
      route53:ChangeResourceRecordSetsRecordTypes: [CNAME]
  - what: ACM has a private CA issue it, as the caller
    files: [docs/install/iam_policy_acm_certs.json]
    only: options
    actions: [acm-pca:GetCertificate, acm-pca:IssueCertificate]
    resources: ["arn:aws:acm-pca:us-west-2:111122223333:certificate-authority/given"]

forbidden:
  - what: another cluster's load balancer
    actions: *on-balancers
    resources: *balancer
    resourceTags: &theirs {elbv2.k8s.aws/cluster: other}
  - what: an untagged load balancer
    actions: *on-balancers
    resources: *balancer
  - what: make one for another cluster
    actions: [elasticloadbalancing:CreateLoadBalancer]
    resources: *balancer
    requestTags: *theirs
  - what: claim another cluster's load balancer or listener
    actions: [elasticloadbalancing:AddTags]
    resources: ["arn:aws:elasticloadbalancing:us-west-2:111122223333:loadbalancer/app/k8s-shop/1", "arn:aws:elasticloadbalancing:us-west-2:111122223333:listener/app/k8s-shop/1/2"]
    requestTags: *ours
    resourceTags: *theirs
  - what: another cluster's target group
    actions: *on-targets
    resources: *targets
    resourceTags: *theirs
  - what: a target group in another region
    actions: *registering
    resources: ["arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/k8s-shop/1"]
    region: eu-west-1
  - what: another cluster's listener
    actions: *on-listeners
    resources: *listener
    resourceTags: *theirs
  - what: another cluster's rule
    actions: [elasticloadbalancing:DeleteRule, elasticloadbalancing:ModifyRule]
    resources: *rule
    resourceTags: *theirs
  - what: another cluster's security group
    actions: *on-groups
    resources: *group
    resourceTags: *theirs
  - what: open a group in another VPC
    actions: *on-rules
    resources: *group
    context: {ec2:Vpc: &other-vpc "arn:aws:ec2:us-west-2:111122223333:vpc/vpc-2"}
  - what: make a group there
    actions: [ec2:CreateSecurityGroup]
    resources: [*other-vpc]
  - what: another service's role
    actions: [iam:CreateServiceLinkedRole]
    resources: ["arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS"]
    context: {iam:AWSServiceName: rds.amazonaws.com}
  - what: another cluster's accelerator
    actions: *on-accelerators
    resources: *accelerator
    resourceTags: *theirs
  - what: claim it
    actions: [globalaccelerator:TagResource]
    resources: *accelerator
    requestTags: *ours
    resourceTags: *theirs
  - what: another cluster's certificate
    actions: [acm:DeleteCertificate]
    resources: *certificate
    resourceTags: *theirs
  - what: claim it
    actions: [acm:AddTagsToCertificate]
    resources: *certificate
    requestTags: *ours
    resourceTags: *theirs
  - what: make accelerators or certificates without the options
    only: defaults
    actions: [acm:RequestCertificate, globalaccelerator:CreateAccelerator]
    requestTags: *ours
  - what: make untagged ones
    actions: [acm:RequestCertificate, globalaccelerator:CreateAccelerator]
  - what: another zone
    actions: [route53:ChangeResourceRecordSets]
    resources: ["arn:aws:route53:::hostedzone/ZOTHER"]
    context: *validation
  - what: point a site elsewhere
    actions: [route53:ChangeResourceRecordSets]
    resources: *zone
    context:
      route53:ChangeResourceRecordSetsNormalizedRecordNames: [shop.given.example.com]
      route53:ChangeResourceRecordSetsRecordTypes: [CNAME]
  - what: a record of another type
    actions: [route53:ChangeResourceRecordSets]
    resources: *zone
    context:
      route53:ChangeResourceRecordSetsNormalizedRecordNames: [_dmarc.given.example.com]
      route53:ChangeResourceRecordSetsRecordTypes: [TXT]
  - what: another CA
    actions: [acm-pca:IssueCertificate]
    resources: ["arn:aws:acm-pca:us-west-2:111122223333:certificate-authority/other"]

withheld:
  - what: find load balancers by tag, with the gate EnableRGTAPI on
    files: [pkg/deploy/elbv2/tagging_manager.go]
    only: defaults
    actions: [tag:GetResources]

exposed:
  - what: an untagged listener, since its own may be
    actions: [elasticloadbalancing:DeleteListener]
    resources: *listener
  - what: another cluster's targets, since clusters may share a group
    actions: *registering
    resources: *targets
    resourceTags: *theirs
  - what: take the firewall off any load balancer
    actions: [wafv2:DisassociateWebACL]
    resources: *balancer
  - what: open any security group in its VPC
    actions: [ec2:AuthorizeSecurityGroupIngress]
    resources: *group
    resourceTags: *theirs
    context: {ec2:Vpc: *vpc}
  - what: claim a certificate of no cluster's, which ACM does not tell from a new one
    only: options
    actions: [acm:AddTagsToCertificate]
    resources: *certificate
    requestTags: *ours
  - what: likewise an accelerator
    only: options
    actions: [globalaccelerator:TagResource]
    resources: *accelerator
    requestTags: *ours
