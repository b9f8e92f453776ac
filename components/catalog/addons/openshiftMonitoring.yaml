description: Settings for OpenShift's own Prometheus, and monitoring of workloads.
clouds: [aro]
chart: openshift-monitoring
packaged: true
namespace: openshift-monitoring
values:
  clusterName: <<azure.clusterName>>
  location: <<azure.location>>
  userWorkloads: <<options.userWorkloads>>
  retention: <<options.retention>>
  storage: <<options.storage>>
options:
  userWorkloads:
    type: boolean
    default: true
    description: Runs a second Prometheus, for workloads' own metrics.
  retention:
    default: 15d
    pattern: '[0-9]+[hdwy]'
    description: How long metrics are kept, such as 24h or 15d.
  storage:
    pattern: '[0-9]+[GT]i'
    description: The size of each Prometheus' volume, such as 100Gi. By default it has none.
