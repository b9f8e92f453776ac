description: CPU and memory figures, for autoscalers and `kubectl top`.
repo: https://kubernetes-sigs.github.io/metrics-server/
chart: metrics-server
version: 3.13.1
namespace: kube-system
unfitFor:
  azure: the cluster comes with a metrics API, which it would take over.
cases:
  # On Fargate the kubelet has the chart's port, 10250.
  - {when: [fargate], values: {containerPort: 10251}}
aws:
  replacesManagedAddon: metrics-server
