description: Scales a workload, by default CoreDNS, with the number of nodes.
repo: https://kubernetes-sigs.github.io/cluster-proportional-autoscaler
chart: cluster-proportional-autoscaler
version: 1.1.0
namespace: kube-system
values:
  options: {target: <<options.target>>}
  config: <<options.scaling>>
options:
  target:
    default: deployment/coredns
    description: What to scale, in the addon's namespace.
  scaling:
    type: map
    default:
      linear: {coresPerReplica: 256, nodesPerReplica: 16, min: 2, preventSinglePointFailure: true}
    description: A `linear` or a `ladder` rule.
unfitFor:
  azure: the cluster scales its own DNS. Give it another `target`.
