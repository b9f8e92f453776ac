description: "Argo CD as an app, where the bootstrap does not own its release (`gitops.install: false`)."
repo: https://argoproj.github.io/argo-helm
chart: argo-cd
version: 10.1.1
namespace: argocd
cases:
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - {when: [aro], values: {openshift: {enabled: true}, redis: {securityContext: {runAsUser: null}}}}
