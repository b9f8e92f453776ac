description: The Vertical Pod Autoscaler. It reads the metrics API, which `metricsServer` provides.
repo: https://charts.fairwinds.com/stable
chart: vpa
version: 5.0.0
namespace: vpa
wave: 1
cases:
  # OpenShift chooses the user and the groups, and refuses a pod that names its own.
  - when: [aro]
    values:
      recommender: &any-user {podSecurityContext: {runAsUser: null}}
      updater: *any-user
      admissionController: {<<: *any-user, certGen: *any-user}
