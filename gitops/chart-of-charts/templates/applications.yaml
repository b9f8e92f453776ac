{{- range $release, $app := .Values.apps }}
{{- if has $release $.Values.gitops.enabled }}
---
# No finalizer, and Prune=false: only a teardown deletes an app's workloads.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ quote $app.application }}
  namespace: {{ quote $.Values.gitops.namespace }}
  labels:
    gitops-bridge/cluster: {{ quote $.Values.gitops.clusterId }}
    gitops-bridge/release: {{ quote $release }}
  annotations:
    argocd.argoproj.io/sync-wave: {{ $app.wave | int | quote }}
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  project: {{ $app.project | default $.Values.gitops.project | quote }}
  source:
    {{- $repo := required (printf "apps.%s.repo is missing: set gitops.repo" $release) $app.repo }}
    targetRevision: {{ quote $app.version }}
    {{- if $app.path }}
    repoURL: {{ quote $repo }}
    path: {{ quote $app.path }}
    {{- else }}
    repoURL: {{ $repo | trimPrefix "oci://" | quote }}
    chart: {{ required (printf "apps.%s has neither chart nor path" $release) $app.chart | quote }}
    {{- end }}
    {{- /* Each type is told, so that a folder that has yet to become one fails to render and stays as it is.
    Argo CD drops an empty block, so these hold a setting that changes nothing. */}}
    {{- if eq (toString $app.type) "kustomize" }}
    {{- with $app.kustomize }}
    kustomize: {{ toJson . }}
    {{- else }}
    kustomize:
      patches:
        - target: {kind: NoSuchKind}
          patch: '[{"op": "test", "path": "/kind", "value": "NoSuchKind"}]'
    {{- end }}
    {{- else if eq (toString $app.type) "directory" }}
    directory:
      include: "*"
    {{- else }}
    helm:
      releaseName: {{ quote $release }}
      {{- /* Text, because the API server would drop the nulls of a valuesObject. */}}
      values: {{ printf "%s\n" (toYaml $app.values) | quote }}
    {{- end }}
  destination:
    namespace: {{ quote $app.namespace }}
    {{- range $key, $value := $.Values.gitops.destination }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
  {{- with $app.ignoreDifferences }}
  ignoreDifferences: {{ toJson . }}
  {{- end }}
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
      - SkipDryRunOnMissingResource=true
      {{- if $app.ignoreDifferences }}
      - RespectIgnoreDifferences=true
      {{- end }}
    # An app may need a CRD or a webhook that an earlier wave is still starting.
    retry:
      limit: 20
      backoff:
        duration: 5s
        factor: 2
        maxDuration: 1m
{{- end }}
{{- end }}
