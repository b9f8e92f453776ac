description: Prometheus, Alertmanager and Grafana.
repo: https://prometheus-community.github.io/helm-charts
chart: kube-prometheus-stack
version: 88.5.3
namespace: kube-prometheus-stack
wave: 1
# Grafana's chart makes a new password at each render.
ignoreDifferences:
  - {kind: Secret, jsonPointers: [/data/admin-password], unless: grafana.adminPassword}
  - group: apps
    kind: Deployment
    jsonPointers: [/spec/template/metadata/annotations/checksum~1secret]
    unless: grafana.adminPassword
unfitFor:
  aro: OpenShift has a Prometheus operator, whose CRDs it would replace. Use `openshiftMonitoring`.
cases:
  # On Fargate the kubelet has the chart's port, 10250.
  - {when: [fargate], values: {prometheusOperator: {tls: {internalPort: 10251}}}}
aws:
  # EKS does not expose these, so their alerts would fire for ever.
  values:
    kubeControllerManager: {enabled: false}
    kubeEtcd: {enabled: false}
    kubeScheduler: {enabled: false}
