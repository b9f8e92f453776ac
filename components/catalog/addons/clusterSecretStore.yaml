description: The ClusterSecretStore `default`, which reads the cluster's key vault as External Secrets' identity.
clouds: [azure]
chart: cluster-secret-store
packaged: true
namespace: openshift-config
wave: -1
requires: [externalSecrets]
values:
  vaultUrl: <<azure.keyVaultUrl>>
  environment: <<azure.environment>>
  identity: <<azure.externalSecrets>>
  namespaces: <<options.namespaces>>
options:
  namespaces:
    type: list
    description: The namespaces that may use it. By default any may, and so read the whole vault.
aks:
  namespace: external-secrets
