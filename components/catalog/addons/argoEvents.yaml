description: Triggers workflows and other resources from events.
repo: https://argoproj.github.io/argo-helm
chart: argo-events
version: 2.4.22
namespace: argo-events
cases:
  - {when: [aro], values: {openshift: true}}
