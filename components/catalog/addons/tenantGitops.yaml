description: A second Argo CD for teams, which reaches only their approved namespaces and repositories.
clouds: [aro]
chart: tenant-gitops
packaged: true
namespace: tenant-gitops
values:
  teams: <<options.teams>>
  adminGroups: <<options.adminGroups>>
options:
  teams:
    type: map
    description: "By name: `namespaces`, `repositories`, and the OpenShift `groups` that may deploy."
  adminGroups:
    type: list
    pattern: '[^,"\n]+'
    description: OpenShift groups that administer it, by names with no comma. By default `cluster-admins`.
