description: Admission policies, with Open Policy Agent.
repo: https://open-policy-agent.github.io/gatekeeper/charts
chart: gatekeeper
version: 3.23.0
namespace: gatekeeper-system
cases:
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - when: [aro]
    values:
      crds: &any-user {securityContext: {runAsUser: null}}
      postInstall: *any-user
      audit: &any-group {<<: *any-user, podSecurityContext: {fsGroup: null, supplementalGroups: null}}
      controllerManager: *any-group
