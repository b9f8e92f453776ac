description: Canary and blue-green deployments.
repo: https://argoproj.github.io/argo-helm
chart: argo-rollouts
version: 2.41.0
namespace: argo-rollouts
serviceAccounts: [{name: argo-rollouts, podAnnotations: controller.podAnnotations}]
