"""What the module's variables are called here, and the module's defaults where ours differ."""

from typing import Any

SETTINGS = {
    "chart_version": ("version",),
    "repository": ("repo",),
    "namespace": ("namespace",),
    "name": ("release",),
    "service_account_name": ("serviceAccount",),
    "controller_service_account_name": ("serviceAccount",),
    "node_service_account_name": ("values", "node", "serviceAccount", "name"),
    "role_permissions_boundary_arn": ("role", "permissionsBoundary"),
    "tags": ("tags",),
}
"""Keys of an addon's own map, such as `karpenter = {...}`."""

VARIABLES = {
    "cert_manager_route53_hosted_zone_arns": ("certManager", "zoneIds"),
    "external_dns_route53_zone_arns": ("externalDns", "zoneIds"),
    "external_secrets_kms_key_arns": ("externalSecrets", "kmsKeyArns"),
    "external_secrets_secrets_manager_arns": ("externalSecrets", "secretArns"),
    "external_secrets_ssm_parameter_arns": ("externalSecrets", "parameterArns"),
    "karpenter_sqs.queue_name": ("karpenter", "queueName"),
    "karpenter_node.iam_role_name": ("karpenter", "nodeRoleName"),
    "aws_node_termination_handler_sqs.queue_name": ("awsNodeTerminationHandler", "queueName"),
    "aws_privateca_issuer.acmca_arn": ("awsPrivatecaIssuer", "certificateAuthorityArns"),
    "aws_cloudwatch_metrics_cw_log_group.retention": ("awsCloudwatchMetrics", "retentionDays"),
    "aws_for_fluentbit_cw_log_group.retention": ("awsForFluentbit", "retentionDays"),
    "fargate_fluentbit_cw_log_group.retention": ("fargateFluentbit", "retentionDays"),
}
"""Other variables, and the addon and key that each becomes."""

NOT_NEEDED = {
    *("source", "version", "providers", "depends_on", "create_delay_dependencies", "create_delay_duration"),
    *("cluster_endpoint", "cluster_version", "oidc_provider_arn", "region"),
}

DEFAULTS: dict[str, dict[str, Any]] = {
    "awsForFluentbit": {"serviceAccount": "aws-for-fluent-bit-sa"},
    "awsFsxCsiDriver": {
        "serviceAccount": "aws-fsx-csi-controller-sa",
        "values": {"node": {"serviceAccount": {"name": "aws-fsx-csi-node-sa"}}},
    },
    "awsGatewayApiController": {"release": "aws-gateway-api-controller"},
    "awsLoadBalancerController": {"serviceAccount": "aws-load-balancer-controller-sa"},
    "awsNodeTerminationHandler": {
        "namespace": "aws-node-termination-handler",
        "serviceAccount": "aws-node-termination-handler-sa",
    },
    "awsPrivatecaIssuer": {"serviceAccount": "aws-privateca-issuer-sa"},
    "bottlerocketUpdateOperator": {"release": "brupop-operator"},
    "clusterAutoscaler": {"serviceAccount": "cluster-autoscaler-sa"},
    # Under another owner, external-dns would disown every record that it has made.
    "externalDns": {"serviceAccount": "external-dns-sa", "values": {"txtOwnerId": "default"}},
    "externalSecrets": {
        "serviceAccount": "external-secrets-sa",
        "secretArns": ["arn:aws:secretsmanager:*:*:secret:*"],
        "parameterArns": ["arn:aws:ssm:*:*:parameter/*"],
        "kmsKeyArns": ["arn:aws:kms:*:*:key/*"],
    },
    "karpenter": {"namespace": "karpenter", "defaultNodePool": False},
}

OTHER_DEFAULTS = {
    "awsForFluentbit": "it logs to a new log group of ours",
    "bottlerocketUpdateOperator": "its CRDs' release, brupop-crds, is named bottlerocket-shadow here",
    "fargateFluentbit": "it logs to a new log group of ours",
    "karpenter": "it gets a node role of ours, which your EC2NodeClasses must name",
}
"""Where ours differ, and no setting brings the module's back."""

UNLESS_SET = {
    "certManager": ("zoneIds", "the module lets it change every hosted zone. List yours under zoneIds"),
    "velero": ("bucket", "it gets a new bucket, unless you set `bucket`"),
}
