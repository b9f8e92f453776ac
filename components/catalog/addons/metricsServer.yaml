description: CPU and memory figures, for autoscalers and `kubectl top`.
repo: https://kubernetes-sigs.github.io/metrics-server/
chart: metrics-server
version: 3.13.1
namespace: kube-system
aws:
  # On Fargate the kubelet has the chart's port, 10250.
  fargateValues: {containerPort: 10251}
  replacesManagedAddon: metrics-server
