# Read from the source by a model.
repository: external-secrets/external-secrets
version: v2.9.0
chartVersion: 2.9.0
needed:
  - what: find secrets
    files: &secrets [providers/v1/aws/secretsmanager/secretsmanager.go]
    actions: [secretsmanager:BatchGetSecretValue, secretsmanager:ListSecrets]
  - what: read one
    files: *secrets
    actions: &reading [secretsmanager:DescribeSecret, secretsmanager:GetSecretValue]
    resources: &own ["arn:aws:secretsmanager:us-west-2:111122223333:secret:dev/db-AbCdEf"]
  - what: read a parameter, its tags, or all under a path
    files: &parameters [providers/v1/aws/parameterstore/parameterstore.go]
    actions: &on-parameters [ssm:GetParameter, ssm:GetParametersByPath, ssm:ListTagsForResource]
    resources: &parameter ["arn:aws:ssm:us-west-2:111122223333:parameter/dev/db"]
  - what: find parameters by tag, or by name when it may not read the whole path
    files: *parameters
    actions: [ssm:DescribeParameters]
  - what: push a secret
    files: *secrets
    only: options
    actions: &pushing
      - secretsmanager:CreateSecret
      - secretsmanager:DeleteResourcePolicy
      - secretsmanager:DeleteSecret
      - secretsmanager:PutResourcePolicy
      - secretsmanager:PutSecretValue
      - secretsmanager:RemoveRegionsFromReplication
      - secretsmanager:ReplicateSecretToRegions
      - secretsmanager:TagResource
      - secretsmanager:UntagResource
    resources: &pushed ["arn:aws:secretsmanager:us-west-2:111122223333:secret:pushed/db-AbCdEf"]
  - what: compare it first
    files: *secrets
    only: options
    actions: [secretsmanager:DescribeSecret, secretsmanager:GetResourcePolicy, secretsmanager:GetSecretValue]
    resources: *pushed
  - what: Secrets Manager uses a given key, as the caller, to read and to write
    files: *secrets
    only: options
    actions: &on-keys [kms:Decrypt, kms:GenerateDataKey]
    resources: &key ["arn:aws:kms:us-west-2:111122223333:key/given"]
    context: &via {kms:ViaService: secretsmanager.us-west-2.amazonaws.com}
forbidden:
  - what: other clusters' secrets
    actions: *reading
    resources:
      - "arn:aws:secretsmanager:us-west-2:111122223333:secret:dev-2/db-AbCdEf"
      - "arn:aws:secretsmanager:us-west-2:111122223333:secret:other/db-AbCdEf"
  - what: other clusters' parameters
    actions: *on-parameters
    resources: ["arn:aws:ssm:us-west-2:111122223333:parameter/", "arn:aws:ssm:us-west-2:111122223333:parameter/other/db"]
  - what: write a secret that it only reads
    actions: *pushing
    resources: *own
  - what: push without the option
    only: defaults
    actions: *pushing
    resources: *pushed
  - what: another key
    actions: *on-keys
    resources: ["arn:aws:kms:us-west-2:111122223333:key/other"]
    context: *via
  - what: make data keys of its own
    actions: [kms:GenerateDataKey]
    resources: *key
withheld:
  - what: push to Parameter Store
    files: *parameters
    actions: [ssm:AddTagsToResource, ssm:DeleteParameter, ssm:PutParameter, ssm:RemoveTagsFromResource]
    resources: *parameter
  - what: a store on Certificate Manager
    files: [providers/v1/aws/certificatemanager/certificatemanager.go]
    actions: [acm:ExportCertificate, acm:ImportCertificate]
    resources: ["arn:aws:acm:us-west-2:111122223333:certificate/1"]
