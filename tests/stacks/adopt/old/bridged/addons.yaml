apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: addons-external-dns, namespace: argocd}
spec:
  generators:
    - clusters: {selector: {matchLabels: {enable_external_dns: "true"}}}
  template:
    metadata: {name: "addon-{{name}}-external-dns"}
    spec:
      project: default
      destination: {name: "{{name}}", namespace: "{{metadata.annotations.external_dns_namespace}}"}
      syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
      source:
        repoURL: ${charts}
        chart: external-dns
        targetRevision: 1.21.1
        helm:
          releaseName: external-dns
          values: |
            txtOwnerId: "{{metadata.annotations.cost_center}}"
            serviceAccount:
              name: {{metadata.annotations.external_dns_service_account}}
              annotations: {eks.amazonaws.com/role-arn: "{{metadata.annotations.external_dns_iam_role_arn}}"}
