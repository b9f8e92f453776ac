description: Configures the operator's Argo CD. Addons then run in its project `platform`, and apps in `workloads`.
clouds: [aro]
chart: openshift-gitops
packaged: true
namespace: openshift-gitops
wave: -10
values:
  adminGroups: <<options.adminGroups>>
  workloadRepositories: <<options.workloadRepositories>>
  workloadNamespaces: <<options.workloadNamespaces>>
options:
  adminGroups:
    type: list
    pattern: '[^,"\n]+'
    description: OpenShift groups that administer it, by names with no comma. By default `cluster-admins`.
  workloadRepositories:
    type: list
    description: What apps may be deployed from. By default anything.
  workloadNamespaces:
    type: list
    description: Where apps may be deployed. By default anywhere but in OpenShift's own namespaces.
