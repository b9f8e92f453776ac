description: Runs workflows of containers.
repo: https://argoproj.github.io/argo-helm
chart: argo-workflows
version: 1.0.18
namespace: argo-workflows
cases:
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - {when: [aro], values: {crds: {upgradeJob: {securityContext: {runAsUser: null}}}}}
