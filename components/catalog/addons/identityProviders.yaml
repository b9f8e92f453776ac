description: Who may sign in to OpenShift. It takes over the cluster's whole list of identity providers.
clouds: [aro]
chart: identity-providers
packaged: true
namespace: openshift-config
values:
  tenantId: <<azure.tenantId>>
  loginUrl: <<azure.loginUrl>>
  entraId: <<options.entraId>>
  providers: <<options.providers>>
  adminGroups: <<options.adminGroups>>
options:
  entraId:
    type: map
    description: "An app registration in the cluster's tenant: `clientId`, and `clientSecret`, a secret's name in Key Vault."
  providers:
    type: any
    description: A list of more providers, as OpenShift's OAuth spells them.
  adminGroups:
    type: list
    description: Groups whose members are cluster administrators.
needsOneOf: [entraId, providers]
