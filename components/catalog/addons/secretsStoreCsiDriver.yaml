description: Mounts secrets from an outside store as volumes.
repo: https://kubernetes-sigs.github.io/secrets-store-csi-driver/charts
chart: secrets-store-csi-driver
version: 1.6.0
namespace: kube-system
wave: -2
aws:
  needsNodes: true
  values:
    tokenRequests: [{audience: sts.amazonaws.com}, {audience: pods.eks.amazonaws.com}]
