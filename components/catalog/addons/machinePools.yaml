description: More workers, as a MachineSet in each zone, with MachineAutoscalers and the ClusterAutoscaler.
clouds: [aro]
chart: machine-pools
packaged: true
namespace: openshift-machine-api
wave: -5
values:
  pools: <<options.pools>>
options:
  pools:
    type: map
    description: >-
      By name: `vmSize`; `replicas`, or `minReplicas` and `maxReplicas`, each for one zone; `zones`,
      `diskSize`, `spot`, `labels` and `taints`.
needsOneOf: [pools]
azure:
  readsWorkers: true
