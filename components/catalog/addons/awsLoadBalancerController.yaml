description: Application and Network Load Balancers for Ingresses, Services and Gateways.
clouds: [aws]
repo: https://aws.github.io/eks-charts
chart: aws-load-balancer-controller
version: 3.5.0
namespace: kube-system
wave: -4
serviceAccounts: [{name: aws-load-balancer-controller, podAnnotations: podAnnotations}]
values:
  clusterName: <<aws.clusterName>>
  region: <<aws.region>>
  vpcId: <<aws.vpcId>>
# Its chart makes a new CA at each render.
ignoreDifferences:
  - {kind: Secret, name: aws-load-balancer-tls, jsonPointers: [/data], unless: webhookTLS.caCert}
  - group: admissionregistration.k8s.io
    kind: MutatingWebhookConfiguration
    jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]
    unless: webhookTLS.caCert
  - group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
    jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]
    unless: webhookTLS.caCert
options:
  globalAccelerator:
    type: boolean
    description: Lets it manage Global Accelerator.
  certificateZoneIds:
    type: list
    pattern: Z[A-Z0-9]+
    description: Lets it request ACM certificates, and validate them in the hosted zones with these ids.
  certificateAuthorityArns:
    type: list
    pattern: arn:.+
    description: Lets it request ACM certificates from the private CAs with these ARNs.
aws:
  holds: load-balancers
  zones: {ids: <<options.certificateZoneIds>>}
  statements:
    - resources: ["*"]
      actions:
        - acm:DescribeCertificate
        - acm:ListCertificates
        - cognito-idp:DescribeUserPoolClient
        - ec2:DescribeAccountAttributes
        - ec2:DescribeAddresses
        - ec2:DescribeAvailabilityZones
        - ec2:DescribeCoipPools
        - ec2:DescribeInstances
        - ec2:DescribeInternetGateways
        - ec2:DescribeIpamPools
        - ec2:DescribeNetworkInterfaces
        - ec2:DescribeRouteTables
        - ec2:DescribeSecurityGroups
        - ec2:DescribeSubnets
        - ec2:DescribeTags
        - ec2:DescribeVpcPeeringConnections
        - ec2:DescribeVpcs
        - ec2:GetCoipPoolUsage
        - ec2:GetSecurityGroupsForVpc
        - elasticloadbalancing:DescribeCapacityReservation
        - elasticloadbalancing:DescribeListenerAttributes
        - elasticloadbalancing:DescribeListenerCertificates
        - elasticloadbalancing:DescribeListeners
        - elasticloadbalancing:DescribeLoadBalancerAttributes
        - elasticloadbalancing:DescribeLoadBalancers
        - elasticloadbalancing:DescribeRules
        - elasticloadbalancing:DescribeSSLPolicies
        - elasticloadbalancing:DescribeTags
        - elasticloadbalancing:DescribeTargetGroupAttributes
        - elasticloadbalancing:DescribeTargetGroups
        - elasticloadbalancing:DescribeTargetHealth
        - elasticloadbalancing:DescribeTrustStores
        - iam:GetServerCertificate
        - iam:ListServerCertificates
    # Firewalls and Shield are made by others, and carry no tag of the cluster's.
    - resources: ["*"]
      actions:
        - elasticloadbalancing:SetWebAcl
        - shield:CreateProtection
        - shield:DeleteProtection
        - shield:DescribeProtection
        - shield:GetSubscriptionState
        - waf-regional:AssociateWebACL
        - waf-regional:DisassociateWebACL
        - waf-regional:GetWebACL
        - waf-regional:GetWebACLForResource
        - wafv2:AssociateWebACL
        - wafv2:DisassociateWebACL
        - wafv2:GetWebACL
        - wafv2:GetWebACLForResource
        - wafv2:ListWebACLs
    - actions: [iam:CreateServiceLinkedRole]
      resources: ["*"]
      conditions:
        StringEquals: {iam:AWSServiceName: elasticloadbalancing.amazonaws.com}
    # It opens the nodes' groups to its load balancers, so these are limited to the VPC, not to its tag.
    - actions: [ec2:AuthorizeSecurityGroupIngress, ec2:RevokeSecurityGroupIngress]
      resources: ["*"]
      conditions:
        ArnLikeIfExists: {ec2:Vpc: "arn:<<aws.partition>>:ec2:<<aws.region>>:*:vpc/<<aws.vpcId>>"}
    - actions: [ec2:CreateSecurityGroup]
      resources:
        - &groups "arn:<<aws.partition>>:ec2:<<aws.region>>:*:security-group/*"
        - "arn:<<aws.partition>>:ec2:<<aws.region>>:*:vpc/<<aws.vpcId>>"
    - actions: [ec2:CreateTags]
      resources: [*groups]
      conditions:
        StringEquals:
          ec2:CreateAction: CreateSecurityGroup
          aws:RequestTag/elbv2.k8s.aws/cluster: <<aws.clusterName>>
    - actions: [elasticloadbalancing:CreateLoadBalancer, elasticloadbalancing:CreateTargetGroup]
      resources: ["*"]
      conditions: &tagged-as-ours
        StringEquals: {aws:RequestTag/elbv2.k8s.aws/cluster: <<aws.clusterName>>}
    - actions: [elasticloadbalancing:AddTags]
      resources: ["*"]
      conditions:
        StringEquals:
          elasticloadbalancing:CreateAction: [CreateListener, CreateLoadBalancer, CreateRule, CreateTargetGroup]
          aws:RequestTag/elbv2.k8s.aws/cluster: <<aws.clusterName>>
    - resources: ["*"]
      conditions: &ours
        StringEquals: {aws:ResourceTag/elbv2.k8s.aws/cluster: <<aws.clusterName>>}
      actions:
        - ec2:CreateTags
        - ec2:DeleteSecurityGroup
        - ec2:DeleteTags
        - elasticloadbalancing:AddTags
        - elasticloadbalancing:CreateListener
        - elasticloadbalancing:DeleteLoadBalancer
        - elasticloadbalancing:DeleteTargetGroup
        - elasticloadbalancing:ModifyCapacityReservation
        - elasticloadbalancing:ModifyIpPools
        - elasticloadbalancing:ModifyLoadBalancerAttributes
        - elasticloadbalancing:ModifyTargetGroup
        - elasticloadbalancing:ModifyTargetGroupAttributes
        - elasticloadbalancing:RemoveTags
        - elasticloadbalancing:SetIpAddressType
        - elasticloadbalancing:SetSecurityGroups
        - elasticloadbalancing:SetSubnets
    # Tagging listeners and rules can be switched off, and a TargetGroupBinding may name anyone's group.
    - resources:
        - "arn:<<aws.partition>>:elasticloadbalancing:<<aws.region>>:<<aws.accountId>>:listener/*"
        - "arn:<<aws.partition>>:elasticloadbalancing:<<aws.region>>:<<aws.accountId>>:listener-rule/*"
      conditions: &no-other-clusters
        StringEqualsIfExists: {aws:ResourceTag/elbv2.k8s.aws/cluster: <<aws.clusterName>>}
      actions:
        - elasticloadbalancing:AddListenerCertificates
        - elasticloadbalancing:AddTags
        - elasticloadbalancing:CreateRule
        - elasticloadbalancing:DeleteListener
        - elasticloadbalancing:DeleteRule
        - elasticloadbalancing:ModifyListener
        - elasticloadbalancing:ModifyListenerAttributes
        - elasticloadbalancing:ModifyRule
        - elasticloadbalancing:RemoveListenerCertificates
        - elasticloadbalancing:RemoveTags
        - elasticloadbalancing:SetRulePriorities
    - actions: [elasticloadbalancing:DeregisterTargets, elasticloadbalancing:RegisterTargets]
      resources: ["arn:<<aws.partition>>:elasticloadbalancing:<<aws.region>>:<<aws.accountId>>:targetgroup/*"]

    - when: [globalAccelerator]
      actions: [iam:CreateServiceLinkedRole]
      resources: ["*"]
      conditions:
        StringEquals: {iam:AWSServiceName: globalaccelerator.amazonaws.com}
    - when: [globalAccelerator]
      actions: [ec2:DescribeRegions, globalaccelerator:Describe*, globalaccelerator:List*, tag:GetResources]
      resources: ["*"]
    - when: [globalAccelerator]
      actions: [globalaccelerator:CreateAccelerator]
      resources: ["*"]
      conditions: *tagged-as-ours
    # No key tells a new accelerator or certificate from an old one, but another cluster's has that one's tag.
    - when: [globalAccelerator]
      actions: [globalaccelerator:TagResource]
      resources: ["*"]
      conditions: &tagging-a-new-one
        <<: [*tagged-as-ours, *no-other-clusters]
    - when: [globalAccelerator]
      resources: ["*"]
      conditions: *ours
      actions:
        - globalaccelerator:AddEndpoints
        - globalaccelerator:CreateEndpointGroup
        - globalaccelerator:CreateListener
        - globalaccelerator:DeleteAccelerator
        - globalaccelerator:DeleteEndpointGroup
        - globalaccelerator:DeleteListener
        - globalaccelerator:RemoveEndpoints
        - globalaccelerator:TagResource
        - globalaccelerator:UntagResource
        - globalaccelerator:UpdateAccelerator
        - globalaccelerator:UpdateEndpointGroup
        - globalaccelerator:UpdateListener

    - when: [certificateZoneIds, certificateAuthorityArns]
      actions: [acm:ListTagsForCertificate, route53:ListHostedZones, route53:ListHostedZonesByName]
      resources: ["*"]
    - when: [certificateZoneIds, certificateAuthorityArns]
      actions: [acm:RequestCertificate]
      resources: ["*"]
      conditions: *tagged-as-ours
    - when: [certificateZoneIds, certificateAuthorityArns]
      actions: [acm:AddTagsToCertificate]
      resources: ["*"]
      conditions: *tagging-a-new-one
    - when: [certificateZoneIds, certificateAuthorityArns]
      actions: [acm:AddTagsToCertificate, acm:DeleteCertificate]
      resources: ["*"]
      conditions: *ours
    - when: [certificateZoneIds]
      actions: [route53:ChangeResourceRecordSets]
      resources: [zones]
      conditions:
        ForAllValues:StringEquals: {route53:ChangeResourceRecordSetsRecordTypes: CNAME}
        ForAllValues:StringLike: {route53:ChangeResourceRecordSetsNormalizedRecordNames: _*}
    - when: [certificateAuthorityArns]
      actions: [acm-pca:GetCertificate, acm-pca:IssueCertificate, acm-pca:ListPermissions]
      resources: [<<options.certificateAuthorityArns>>]
