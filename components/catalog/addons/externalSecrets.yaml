description: Copies secrets from an outside store into Kubernetes Secrets.
repo: https://charts.external-secrets.io
chart: external-secrets
version: 2.9.0
namespace: external-secrets
wave: -2
serviceAccounts: [{name: external-secrets, podAnnotations: podAnnotations}]
options:
  secretArns:
    type: list
    clouds: [aws]
    pattern: arn:.+
    default: ["arn:<<aws.partition>>:secretsmanager:<<aws.region>>:<<aws.accountId>>:secret:<<aws.clusterName>>/*"]
    description: The ARNs of the Secrets Manager secrets that it may read.
  parameterArns:
    type: list
    clouds: [aws]
    pattern: arn:.+
    default: ["arn:<<aws.partition>>:ssm:<<aws.region>>:<<aws.accountId>>:parameter/<<aws.clusterName>>/*"]
    description: The ARNs of the Parameter Store parameters that it may read.
  kmsKeyArns:
    type: list
    clouds: [aws]
    pattern: arn:.+
    description: The ARNs of your own keys that encrypt them.
  pushSecretArns:
    type: list
    clouds: [aws]
    pattern: arn:.+
    description: The ARNs of the secrets that a PushSecret may write and delete.
azure:
  # Key Vault Secrets User
  roles: [{id: 4633458b-17de-408a-b874-0445c86b69e6, scope: <<azure.keyVaultId>>}]
  identitySecret: external-secrets-azure-identity
cases:
  # On Fargate the kubelet has the chart's port, 10250.
  - {when: [fargate], values: {webhook: {port: 9443}}}
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - {when: [aro], values: {global: {compatibility: {openshift: {adaptSecurityContext: force}}}}}
aws:
  statements:
    - actions: [secretsmanager:BatchGetSecretValue, secretsmanager:ListSecrets]
      resources: ["*"]
    - when: [secretArns, pushSecretArns]
      resources: [<<options.secretArns>>, <<options.pushSecretArns>>]
      actions:
        - secretsmanager:DescribeSecret
        - secretsmanager:GetResourcePolicy
        - secretsmanager:GetSecretValue
        - secretsmanager:ListSecretVersionIds
    - when: [parameterArns]
      actions: [ssm:GetParameter*, ssm:ListTagsForResource]
      resources: [<<options.parameterArns>>]
    - when: [parameterArns]
      actions: [ssm:DescribeParameters]
      resources: ["*"]
    - when: [kmsKeyArns]
      actions: [kms:Decrypt]
      resources: [<<options.kmsKeyArns>>]
    # For a PushSecret.
    - when: [kmsKeyArns]
      actions: [kms:GenerateDataKey]
      resources: [<<options.kmsKeyArns>>]
      conditions:
        StringLike: {kms:ViaService: secretsmanager.*}
    - when: [pushSecretArns]
      resources: [<<options.pushSecretArns>>]
      actions:
        - secretsmanager:CreateSecret
        - secretsmanager:DeleteResourcePolicy
        - secretsmanager:DeleteSecret
        - secretsmanager:PutResourcePolicy
        - secretsmanager:PutSecretValue
        - secretsmanager:RemoveRegionsFromReplication
        - secretsmanager:ReplicateSecretToRegions
        - secretsmanager:TagResource
        - secretsmanager:UntagResource
