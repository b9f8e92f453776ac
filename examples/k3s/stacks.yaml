version: 1
project: edge

clusters:
  shop-42:
    modules:
      k3s:
        source: ./modules/k3s
        vars: {host: shop-42.example.com}
    kubernetes:
      kubeconfigData: ${{ modules.k3s.kubeconfig }}
      # The file that k3s writes names 127.0.0.1.
      endpoint: ${{ modules.k3s.endpoint }}
    gitops:
      repo: https://git.example.com/edge.git
    apps:
      hello:
        path: apps/hello
        values: {cluster: "${{ cluster.name }}"}
