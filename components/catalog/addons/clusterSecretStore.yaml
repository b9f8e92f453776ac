description: >-
  The ClusterSecretStore `default`, which reads Secrets Manager or the cluster's key vault as External Secrets'
  identity. On AWS a second one, `parameters`, reads Parameter Store.
clouds: [aws, azure]
chart: cluster-secret-store
packaged: true
namespace: openshift-config
wave: -1
requires: [externalSecrets]
values:
  namespaces: <<options.namespaces>>
options:
  namespaces:
    type: list
    description: The namespaces that may use it. By default any may, and so read all that External Secrets can.
aws:
  namespace: external-secrets
  values:
    region: <<aws.region>>
azure:
  values: &vault
    vaultUrl: <<azure.keyVaultUrl>>
    environment: <<azure.environment>>
    identity: <<azure.externalSecrets>>
aks:
  namespace: external-secrets
  values: *vault
